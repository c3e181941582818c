// Changes cells of a workbook. Libraries write a workbook anew from what they understand of it, and so lose the rest;
// here only the cells' own XML is replaced.
import type { Cell } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { unzipSync, zipSync } from 'fflate';
import { colToLetter, dateToSerial, letterToCol } from 'hucre';
import { decodeUtf8, encodeUtf8, hasMagic, type ByteSource } from '../core/bytes.js';
import type { TextOptions } from '../core/options.js';
import { rowChanges, type Changes, type RowChange } from '../csv/changes.js';
import { dateOf } from './cells.js';
import { openSheet, type SheetGrid } from './read.js';

const [WORKBOOK, RELATIONS] = ['xl/workbook.xml', 'xl/_rels/workbook.xml.rels'];
const ROW = /<((?:\w+:)?)row\b([^>]*?)(?:\/>|>(.*?)<\/\1row>)/gs;
const CELL = /<((?:\w+:)?)c\b([^>]*?)(?:\/>|>.*?<\/\1c>)/gs;

const attribute = (tag: string, name: string): string | undefined =>
  new RegExp(String.raw`\s(?:\w+:)?${name}=["']([^"']*)`).exec(tag)?.[1];

/** Control characters, and text that looks like their escape, are written as `_x0007_`. */
const xmlText = (text: string): string =>
  text
    .replace(
      /(?![\t\n])\p{Cc}|_(?=x[\da-f]{4}_)/giu,
      (found) => `_x${found.charCodeAt(0).toString(16).padStart(4, '0')}_`,
    )
    .replace(/[&<>]/g, (found) => `&#${found.charCodeAt(0)};`);

export async function replaceInSheet(source: ByteSource, changes: Changes, options: TextOptions): Promise<Uint8Array> {
  const grid = await openSheet(source, options);
  const members: Record<string, Uint8Array> = hasMagic(source, 'PK') ? unzipSync(source.read(0, source.size)) : {};
  if (!members[WORKBOOK]) throw new DataError('only an .xlsx workbook can keep its format. Save it as one.');
  const workbook = decodeUtf8(members[WORKBOOK]);
  const path = sheetPath(workbook, decodeUtf8(members[RELATIONS]), grid);
  const byLine = new Map<number, RowChange>();
  for await (const rows of rowChanges(changes, grid.layout.names)) for (const row of rows) byLine.set(row.line, row);
  const xml = decodeUtf8(members[path]);
  const editor = new SheetEditor(grid, xml);
  let line = 0;
  const edited = xml.replace(ROW, (row, prefix: string, attributes: string, content = '') => {
    line = Number(attribute(attributes, 'r') ?? line + 1);
    const change = byLine.get(line);
    if (!change) return row;
    byLine.delete(line);
    // `spans` is a hint at the row's first and last cell.
    return `<${prefix}row${attributes.replace(/ spans="[^"]*"/, '')}>${editor.edit(content, change, prefix)}</${prefix}row>`;
  });
  for (const left of byLine.keys()) throw new DataError(`the sheet has no cells in row ${left}.`);
  members[path] = encodeUtf8(edited);
  // The stored results of formulas may rest on the old cells.
  const recalculated = workbook.replace(/<(\w+:)?calcPr\b(?![^>]*fullCalcOnLoad)/, '$& fullCalcOnLoad="1"');
  if (grid.workbook.sheets.some(({ cells }) => [...(cells?.values() ?? [])].some(({ formula }) => formula))) {
    members[WORKBOOK] = encodeUtf8(recalculated);
  }
  if (editor.formulas > 0) {
    const { onNotice = console.warn } = options;
    onNotice(`${source.name}: ${editor.formulas} of the cells hold formulas, and are left as they are.`);
  }
  return zipSync(members);
}

function sheetPath(workbook: string, relations: string, { sheet }: SheetGrid): string {
  const entities: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
  const nameOf = (tag: string): string | undefined =>
    /\sname="([^"]*)/
      .exec(tag)?.[1]
      .replace(/&#?(\w+);/g, (_, name: string) => entities[name] ?? String.fromCodePoint(Number(`0${name}`)));
  const entry = workbook.match(/<(\w+:)?sheet\s(?:"[^"]*"|[^>"])*>/g)?.find((tag) => nameOf(tag) === sheet.name);
  const id = attribute(entry ?? '', 'id');
  const relation = relations.match(/<(\w+:)?Relationship\s[^>]*>/g)?.find((tag) => attribute(tag, 'Id') === id);
  const target = attribute(relation ?? '', 'Target');
  if (!target) throw new DataError('its list of sheets is damaged. Save it again.');
  return target.startsWith('/') ? target.slice(1) : `xl/${target}`;
}

/** The cells of a row's XML, by column. */
function cellsOf(content: string): Map<number, string> {
  let column = -1;
  return new Map(
    Array.from(content.matchAll(CELL), ([cell, , attributes]) => {
      const letters = attribute(attributes, 'r')?.replace(/\d+/, '');
      return [(column = letters ? letterToCol(letters) : column + 1), cell];
    }),
  );
}

const styleOf = (cell = ''): string | undefined => attribute(cell.slice(0, cell.indexOf('>')), 's');

class SheetEditor {
  /** How many cells were left because they hold a formula. */
  formulas = 0;
  /** By column, a filled cell, whose type and style a new one takes. */
  private readonly examples = new Map<number, { value: unknown; style: string | undefined }>();

  constructor(
    private readonly grid: SheetGrid,
    xml: string,
  ) {
    let line = 0;
    for (const [, , attributes, content = ''] of xml.matchAll(ROW)) {
      line = Number(attribute(attributes, 'r') ?? line + 1);
      if (line < grid.layout.dataLine) continue;
      for (const [column, cell] of cellsOf(content)) {
        const value = grid.sheet.rows[line - 1]?.[column] ?? '';
        const known = this.examples.get(column)?.value;
        const isBetter = known === undefined || (typeof known === 'string' && typeof value !== 'string');
        if (value !== '' && isBetter) this.examples.set(column, { value, style: styleOf(cell) });
      }
    }
  }

  edit(content: string, { line, cells: changed }: RowChange, prefix: string): string {
    const cells = cellsOf(content);
    for (const [place, value] of changed) {
      const column = this.grid.firstColumn + place;
      if (/<(\w+:)?f[\s>/]/.test(cells.get(column) ?? '')) {
        this.formulas++;
        continue;
      }
      const example = this.examples.get(column);
      const typed = this.like(example?.value, value);
      const own = styleOf(cells.get(column));
      // A date is a number that only its style makes a date.
      const style = example?.value instanceof Date || !Number(own) ? (example?.style ?? own) : own;
      const [type, inner] =
        typeof typed === 'string'
          ? [' t="inlineStr"', `<is><t xml:space="preserve">${xmlText(typed)}</t></is>`]
          : [typeof typed === 'boolean' ? ' t="b"' : '', `<v>${Number(typed)}</v>`];
      const cell = `<c r="${colToLetter(column)}${line}"${style ? ` s="${style}"` : ''}${type}>${inner}</c>`;
      cells.set(column, cell.replace(/<\/?/g, `$&${prefix}`));
    }
    const placed = (column: number, cell: string): string =>
      /^[^>]*\sr=/.test(cell) ? cell : cell.replace(/^<[\w:]+/, `$& r="${colToLetter(column)}${line}"`);
    return [...cells]
      .sort((a, b) => a[0] - b[0])
      .map(([column, cell]) => placed(column, cell))
      .join('');
  }

  /** Text becomes a number, a date, a time or a boolean in a column of those. */
  private like(example: unknown, value: NonNullable<Cell>): NonNullable<Cell> {
    if (typeof value === 'number' && !Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
    if (typeof value !== 'string' || typeof example === 'string') return value;
    if (example instanceof Date) {
      const [date, time] = [dateOf(value), /^(\d+):(\d\d)(?::(\d\d))?$/.exec(value)];
      if (time) return (3600 * Number(time[1]) + 60 * Number(time[2]) + Number(time[3] ?? 0)) / 86_400;
      return date ? dateToSerial(date, this.grid.workbook.dateSystem === '1904') : value;
    }
    if (/^(true|false)$/.test(value)) return typeof example === 'number' ? value : value === 'true';
    const isNumber = example === undefined ? String(Number(value)) === value : /^-?[\d.]+(e[-+]?\d+)?$/.test(value);
    return isNumber && Number.isFinite(Number(value)) ? Number(value) : value;
  }
}
