import { isShape } from '@tensorweave/host';
import { commonPrefix, DataError, InputTypeError, showShape, startsWith } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { leavesOf } from './keys.js';
import { sourceOfValues, valueCount } from './lazy-values.js';
import type { Container, Key, Stored } from './tree.js';

/** Whether nested lists have at least the dimensions of `shape`. */
export function fits(values: unknown, shape: readonly number[], dim = 0): boolean {
  if (dim === shape.length) return true;
  if (!Array.isArray(values) || values.length !== shape[dim]) return false;
  return dim + 1 === shape.length || values.every((item) => fits(item, shape, dim + 1));
}

/** The longest leading shape that all the tensors share; without any, the length that all the lists share. */
export function commonShape(root: Container): readonly number[] {
  const leaves = leavesOf(root).map(([, leaf]) => leaf);
  const arrays = leaves.flatMap((leaf) => (leaf.kind === 'array' ? [leaf.shape] : []));
  const shapes =
    arrays.length > 0 ? arrays : leaves.flatMap((leaf) => (leaf.kind === 'values' ? [[valueCount(leaf)]] : []));
  return commonPrefix(shapes);
}

/** The stored batch size, or else the common one. */
export function batchSizeOf(node: Container): readonly number[] {
  if (node.kind === 'group') return node.batchSize ?? commonShape(node);
  const inner = node.members.length > 0 ? batchSizeOf(node.members[0]) : [];
  return inner.toSpliced(node.dim, 0, node.members.length);
}

/** The tree with a batch size at every level, checked against every entry. A nested level keeps a longer one of its own. */
export function withBatchSize<T extends Stored>(
  node: T,
  batchSize: readonly number[],
  key?: Key,
  declared?: boolean,
): T;
export function withBatchSize(node: Stored, batchSize: readonly number[], key: Key = [], declared = false): Stored {
  if (key.length === 0 && !isShape(batchSize))
    throw new InputTypeError('the option batchSize must be a list of sizes, such as [32].');
  const mismatch = (has: string): Error =>
    new DataError(
      `${key.length > 0 ? showKey(key) : 'it'} has ${has}, which does not fit the batch size ${showShape(batchSize)}.`,
    );
  switch (node.kind) {
    case 'group': {
      const own =
        key.length > 0 && node.batchSize && startsWith(node.batchSize, batchSize) ? node.batchSize : batchSize;
      const entries = new Map<string, Stored>();
      for (const [name, child] of node.entries)
        entries.set(name, withBatchSize(child, own, [...key, name], node.batchSize !== undefined));
      const names =
        node.names && own.map((size, dim) => (node.batchSize?.[dim] === size ? (node.names?.[dim] ?? null) : null));
      return { kind: 'group', entries, batchSize: own, names };
    }
    case 'stack': {
      const own = batchSizeOf(node);
      if (!startsWith(own, batchSize)) throw mismatch(`the batch size ${showShape(own)}`);
      const inner = own.toSpliced(node.dim, 1);
      return { ...node, members: node.members.map((member, i) => withBatchSize(member, inner, [...key, String(i)])) };
    }
    case 'array':
      if (!startsWith(node.shape, batchSize)) throw mismatch(`the shape ${showShape(node.shape)}`);
      return node;
    case 'column':
      if (!startsWith([node.column.values.length], batchSize)) throw mismatch(`${node.column.values.length} rows`);
      return node;
    case 'values':
      if (
        batchSize.length > 0 &&
        (startsWith(sourceOfValues(node)?.shape ?? [], batchSize) || fits(node.values, batchSize))
      )
        return node;
      // Beside tensors of another length, a list such as class names belongs to the whole batch.
      if (batchSize.length === 0 || !declared) return { kind: 'shared', value: node.values };
      throw mismatch(`${node.values.length} values`);
    case 'shared':
      return node;
  }
}

/** The names of the batch dimensions, as a file gives them. */
export function parseNames(names: unknown, batchSize: readonly number[]): (string | null)[] | undefined {
  if (names === null || names === undefined) return undefined;
  if (
    Array.isArray(names) &&
    names.length === batchSize.length &&
    names.every((name) => name === null || typeof name === 'string')
  )
    return names;
  throw new DataError(`its dimension names do not match the batch size ${showShape(batchSize)}.`);
}

/** The number of rows, for the formats that hold a table. */
export function tableRows(root: Container): number {
  const batchSize = batchSizeOf(root);
  if (batchSize.length === 1) return batchSize[0];
  throw new DataError(
    `a table needs exactly one batch dimension, but the batch size is ${showShape(batchSize)}. Reshape it first.`,
  );
}
