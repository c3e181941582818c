import { byteLengthOf, bytesOf, hostArrayOf, type Column, type HostArray, type HostDType } from '@tensorweave/host';
import { quote, showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';

// What a file holds, without tfjs and with nothing rounded. Every format reads into this tree and writes from it.

export interface Group {
  readonly kind: 'group';
  readonly entries: Map<string, Stored>;
  /** Absent where the format stores none. */
  readonly batchSize?: readonly number[];
  readonly names?: readonly (string | null)[];
}

/** Python's lazy stack: groups that are to be stacked along `dim`. */
export interface Stack {
  readonly kind: 'stack';
  readonly dim: number;
  readonly members: readonly (Group | Stack)[];
}

/** An array, which may still be on disk. */
export interface ArrayLeaf {
  readonly kind: 'array';
  readonly dtype: HostDType;
  readonly shape: readonly number[];
  /** The little-endian bytes of a range of the first dimension. A scalar counts as one row. */
  read(start: number, stop: number): Uint8Array | Promise<Uint8Array>;
  /** Where its bytes lie in a file, if they lie there as `read` gives them. */
  readonly place?: { readonly path: string; readonly offset: number };
}

/** A column of a table, which may have gaps. `dtype` is the type that the file declares for its numbers. */
export interface ColumnLeaf {
  readonly kind: 'column';
  readonly column: Column;
  readonly dtype?: HostDType;
}

/** A JSON value per row, in lists nested as deep as the batch has dimensions. */
export interface ValuesLeaf {
  readonly kind: 'values';
  readonly values: readonly unknown[];
}

/** One JSON value for the whole batch. */
export interface SharedLeaf {
  readonly kind: 'shared';
  readonly value: unknown;
}

export type Leaf = ArrayLeaf | ColumnLeaf | ValuesLeaf | SharedLeaf;
export type Stored = Group | Stack | Leaf;
export type Key = readonly string[];

export function group(entries: Iterable<readonly [string, Stored]> = [], batchSize?: readonly number[]): Group {
  return { kind: 'group', entries: new Map(entries), batchSize };
}

export const rowCount = (leaf: { shape: readonly number[] }): number => leaf.shape[0] ?? 1;
export const rowBytes = (leaf: Pick<ArrayLeaf, 'dtype' | 'shape'>): number =>
  byteLengthOf(leaf.dtype, leaf.shape.slice(1));

export function memoryLeaf({ dtype, shape, data }: HostArray): ArrayLeaf {
  const width = rowBytes({ dtype, shape });
  return { kind: 'array', dtype, shape, read: (start, stop) => bytesOf(data).subarray(start * width, stop * width) };
}

/** The whole of an array, in memory. */
export async function readArray(leaf: ArrayLeaf, key: Key): Promise<HostArray> {
  const size = byteLengthOf(leaf.dtype, leaf.shape);
  checkLimit('memoryBytes', size, `${showKey(key)} has ${size} bytes`);
  return hostArrayOf(leaf.dtype, leaf.shape, size === 0 ? new Uint8Array() : await leaf.read(0, rowCount(leaf)));
}

/** The bytes of an array a few megabytes at a time, so that one larger than memory can be copied. */
export async function* blocksOf(leaf: ArrayLeaf): AsyncGenerator<Uint8Array> {
  if (rowBytes(leaf) === 0) return;
  const step = Math.ceil(2 ** 23 / rowBytes(leaf));
  for (let row = 0; row < rowCount(leaf); row += step) yield leaf.read(row, Math.min(row + step, rowCount(leaf)));
}

/** Every leaf with its key, in order. The members of a stack are keyed by their number. */
export function leavesOf(node: Stored, key: Key = []): [Key, Leaf][] {
  if (node.kind === 'stack') return node.members.flatMap((member, i) => leavesOf(member, [...key, String(i)]));
  if (node.kind !== 'group') return [[key, node]];
  return [...node.entries].flatMap(([name, child]) => leavesOf(child, [...key, name]));
}

/** The leaves by their keys joined with `separator`. Two keys that would get one name are refused. */
export function flatLeaves(root: Group, separator: string): Map<string, Leaf> {
  const flat = new Map<string, Leaf>();
  for (const [key, leaf] of leavesOf(root)) {
    const name = key.join(separator);
    if (flat.has(name)) throw new Error(`two keys would both be named ${quote(name)}. Rename one.`);
    flat.set(name, leaf);
  }
  return flat;
}

/** Puts `node` at `key`, making the groups above it. */
export function insert(root: Group, key: Key, node: Stored): void {
  checkLimit('depth', key.length, `the key ${showKey(key)} is nested ${key.length} deep`);
  let parent = root;
  for (const [depth, name] of key.entries()) {
    const last = depth === key.length - 1;
    const found = parent.entries.get(name);
    if (found && (last || found.kind !== 'group')) {
      throw new Error(`the key ${showKey(key.slice(0, depth + 1))} is taken by more than one entry. Rename one.`);
    }
    const child = found ?? (last ? node : group());
    parent.entries.set(name, child);
    if (!last) parent = child as Group;
  }
}

/** Nests entries by splitting their names. */
export function nest(entries: Iterable<readonly [string, Stored]>, separator: string): Group {
  const root = group();
  for (const [name, node] of entries) insert(root, name.split(separator), node);
  return root;
}
