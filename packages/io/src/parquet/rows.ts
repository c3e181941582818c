// Joins the pages of a column's leaves into rows, by their levels.
import { DamageError } from '../core/errors.js';
import type { Values } from './leaves.js';
import type { Page } from './pages.js';
import { leavesOf, type LeafPart, type Part } from './parts.js';
import { variantOf } from './variant.js';

/** A place in the pages of a leaf. Both levels are -1 at the end. */
class Cursor {
  definition = -1;
  repetition = -1;
  private page = 0;
  private entry = -1;
  private value = 0;

  constructor(
    private readonly pages: readonly Page[],
    private readonly defined: number,
  ) {
    this.advance();
  }

  /** The value here, or null. */
  take(): unknown {
    if (this.definition < 0) throw new DamageError('a field has too few values');
    const value = this.definition === this.defined ? this.pages[this.page].values[this.value++] : null;
    this.advance();
    return value;
  }

  private advance(): void {
    this.entry++;
    for (; this.page < this.pages.length && this.entry === this.pages[this.page].count; this.page++)
      this.entry = this.value = 0;
    const page = this.pages[this.page] as Page | undefined;
    this.definition = page ? (page.definitions?.[this.entry] ?? 0) : -1;
    this.repetition = page ? (page.repetitions?.[this.entry] ?? 0) : -1;
  }
}

function readerOf(part: Part, cursorOf: Map<LeafPart, Cursor>): () => unknown {
  const cursors = leavesOf(part).map((leaf) => cursorOf.get(leaf) as Cursor);
  const [first] = cursors;
  if (part.kind === 'leaf') return () => first.take();
  // A gap or an empty list has one entry in each leaf below it.
  const passOver = <T>(value: T): T => (cursors.forEach((cursor) => cursor.take()), value);
  if (part.kind === 'list') {
    const item = readerOf(part.item, cursorOf);
    return () => {
      if (first.definition <= part.defined) return passOver(first.definition < part.defined ? null : []);
      const items = [item()];
      while (first.repetition > part.repeats) items.push(item());
      return items;
    };
  }
  const fields = part.fields.map(([name, field]) => [name, readerOf(field, cursorOf)] as const);
  return () => {
    if (first.definition < part.defined) return passOver(null);
    const struct = new Map<string, unknown>();
    for (const [name, read] of fields) struct.set(name, read());
    return part.kind === 'variant' ? (variantOf(struct) ?? null) : struct;
  };
}

export function rowsOf(part: Part, pagesOf: (leaf: LeafPart) => Page[]): Values {
  const pages = new Map(leavesOf(part).map((leaf) => [leaf, pagesOf(leaf)]));
  if (part.kind === 'leaf') return flatRows(pages.get(part) as Page[]);
  const cursorOf = new Map([...pages].map(([leaf, own]) => [leaf, new Cursor(own, leaf.defined)]));
  const cursors = [...cursorOf.values()];
  const read = readerOf(part, cursorOf);
  const rows: unknown[] = [];
  while (cursors.every(({ repetition }) => repetition === 0)) rows.push(read());
  if (cursors.some(({ repetition }) => repetition >= 0))
    throw new DamageError('its fields disagree on where rows start');
  return rows;
}

function flatRows(pages: readonly Page[]): Values {
  if (pages.length === 1 && pages[0].values.length === pages[0].count) return pages[0].values;
  const rows = new Array<unknown>(pages.reduce((sum, { count }) => sum + count, 0));
  let row = 0;
  for (const { count, definitions, values } of pages)
    for (let i = 0, next = 0; i < count; i++) rows[row++] = definitions?.[i] === 0 ? null : values[next++];
  return rows;
}
