import { InputError } from '@tensorweave/host/internal';
import { quote, showKey } from '../core/errors.js';
import { mayNeed, wantedNames, type ColumnName, type Selection } from '../core/options.js';
import { rowBytes } from './arrays.js';
import { sliceValues } from './lazy-values.js';
import { type Group, type Key, type Stack, type Stored } from './tree.js';

/** The parts of the tree that the names pick, in their order. A dotted name matches a nested key. */
export function selectColumns<T extends Group | Stack>(root: T, columns: readonly ColumnName[] | undefined): T {
  if (!columns) return root;
  const wanted = wantedNames(columns);
  const found = new Set<string>();
  const pick = (node: Stored, prefix: string): Stored => {
    if (node.kind === 'stack') return { ...node, members: node.members.map((member) => pick(member, prefix) as Group) };
    if (node.kind !== 'group') return node;
    const entries = new Map<string, Stored>();
    for (const name of wanted) {
      for (const [part, child] of node.entries) {
        const whole = `${prefix}${part}.`.startsWith(`${name}.`);
        if (whole) found.add(name);
        if (whole || (name.startsWith(`${prefix}${part}.`) && (child.kind === 'group' || child.kind === 'stack'))) {
          entries.set(part, pick(child, `${prefix}${part}.`));
        }
      }
    }
    return { ...node, entries: wanted.some((name) => prefix.startsWith(`${name}.`)) ? node.entries : entries };
  };
  const picked = pick(root, '') as T;
  const missing = wanted.find((name) => !found.has(name));
  if (missing !== undefined) throw noSuchColumn(missing, root.kind === 'group' ? [...root.entries.keys()] : []);
  return picked;
}

function noSuchColumn(name: string, known: readonly string[]): Error {
  const list = known.slice(0, 30).map(quote).join(', ') + (known.length > 30 ? ', …' : '');
  return new InputError(`there is no column ${quote(name)}.${list && ` It has: ${list}.`}`);
}

/** A range of the first dimension of everything in the tree. Arrays are not read. */
export function sliceRows<T extends Stored>(node: T, start: number, stop: number, key?: Key): T;
export function sliceRows(node: Stored, start: number, stop: number, key: Key = []): Stored {
  const cut = (shape: readonly number[]): number[] => {
    if (shape.length === 0 || shape[0] < stop)
      throw new InputError(`${showKey(key)} lacks the rows ${start} to ${stop}.`);
    return [stop - start, ...shape.slice(1)];
  };
  switch (node.kind) {
    case 'group': {
      const entries = new Map<string, Stored>();
      for (const [name, child] of node.entries) entries.set(name, sliceRows(child, start, stop, [...key, name]));
      return { ...node, entries, batchSize: node.batchSize && cut(node.batchSize) };
    }
    case 'stack':
      if (node.dim === 0) return { ...node, members: node.members.slice(start, stop) };
      return { ...node, members: node.members.map((member) => sliceRows(member, start, stop, key)) };
    case 'array':
      return {
        ...node,
        shape: cut(node.shape),
        read: (from, to) => node.read(start + from, start + to),
        write: undefined,
        place: node.place && { ...node.place, offset: node.place.offset + start * rowBytes(node) },
      };
    case 'column':
      return { ...node, column: { ...node.column, values: node.column.values.slice(start, stop) } } as Stored;
    case 'values':
      return sliceValues(node, start, stop);
    case 'shared':
      return node;
  }
}

/** The top-level columns that a selection may need, so that a reader can skip the others. */
export function neededColumns<T>(
  columns: readonly (readonly [string, T])[],
  selection: Selection,
): (readonly [string, T])[] {
  const names = columns.map(([name]) => name);
  if (new Set(names).size < names.length) {
    throw new InputError(
      `two columns are named ${quote(names.find((name, i) => names.lastIndexOf(name) > i) ?? '')}. Rename one.`,
    );
  }
  const unknown = wantedNames(selection.columns ?? []).find(
    (wanted) => !names.some((name) => mayNeed({ columns: [wanted] }, name)),
  );
  if (unknown !== undefined) throw noSuchColumn(unknown, names);
  return columns.filter(([name]) => mayNeed(selection, name));
}
