import { byteLengthOf } from '@tensorweave/host';
import { DataError, nestValues, sameShape, sizeOf } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { stringifyJson } from '../json/values.js';
import { castLeaf, rowCount } from './arrays.js';
import { batchSizeOf } from './batch-size.js';
import { concatRows } from './batches.js';
import { group, type ArrayLeaf, type Container, type Group, type Key, type Stack, type Stored } from './tree.js';

/** Checks what a file says of a lazy stack. `what` names the metadata. */
export function stackOf(dim: unknown, members: readonly Stored[], what: string): Stack {
  const containers = members.filter((member) => member.kind === 'group' || member.kind === 'stack');
  const sizes = containers.map(batchSizeOf);
  const isEven =
    members.length > 0 && containers.length === members.length && sizes.every((size) => sameShape(size, sizes[0]));
  if (!isEven || typeof dim !== 'number' || !Number.isInteger(dim) || dim < 0 || dim > sizes[0].length) {
    throw new DataError(`${what} is damaged: the members of its lazy stack are missing or do not fit together.`);
  }
  return { kind: 'stack', dim, members: containers };
}

/** One value, once for each element of a batch. */
export function repeatValue(value: unknown, batchSize: readonly number[]): unknown {
  if (batchSize.length === 0) return value;
  const count = sizeOf(batchSize.map((size) => size || 1));
  checkLimit('groupRows', count, `a non-tensor value is repeated ${count} times`);
  return nestValues(new Array<unknown>(sizeOf(batchSize)).fill(value), batchSize);
}

/** Nested lists, stacked along a new dimension. */
export function stackValues(parts: readonly unknown[], dim: number): unknown[] {
  if (dim === 0) return [...parts];
  const lists = parts as unknown[][];
  return lists[0].map((_, i) =>
    stackValues(
      lists.map((list) => list[i]),
      dim - 1,
    ),
  );
}

/** The tree with each lazy stack replaced by its members, stacked. Arrays are read only when the result is. */
export function dense(node: Container, key: Key = []): Group {
  if (node.kind === 'stack')
    return stackNodes(
      node.members.map((member) => dense(member, key)),
      node.dim,
      [],
      key,
    ) as Group;
  const entries = new Map(node.entries);
  for (const [name, child] of entries) {
    if (child.kind === 'group' || child.kind === 'stack') entries.set(name, dense(child, [...key, name]));
  }
  return { ...node, entries };
}

function stackNodes(
  parts: readonly (Stored | undefined)[],
  dim: number,
  batchSize: readonly number[],
  key: Key,
): Stored {
  const [first] = parts;
  if (first?.kind === 'group' && parts.every((part) => part?.kind === 'group')) {
    const inner = batchSizeOf(first);
    const names = new Set(parts.flatMap((part) => [...part.entries.keys()]));
    const child = (name: string): Stored =>
      stackNodes(
        parts.map((part) => part.entries.get(name)),
        dim,
        inner,
        [...key, name],
      );
    const stacked = group(
      [...names].map((name) => [name, child(name)]),
      inner.toSpliced(dim, 0, parts.length),
    );
    return { ...stacked, names: first.names?.toSpliced(dim, 0, null) };
  }
  if (first?.kind === 'array' && parts.every((part) => part?.kind === 'array')) {
    const mixed = parts.some((part) => part.dtype !== first.dtype);
    const wide = parts.some((part) => part.dtype.includes('float')) ? 'float64' : 'int64';
    if (parts.every((part) => sameShape(part.shape, first.shape)))
      return stackArrays(mixed ? parts.map((part) => castLeaf(part, wide)) : parts, dim);
  }
  if (parts.every((part) => part?.kind === 'shared' || part?.kind === 'values')) {
    const texts = new Set(parts.map((part) => (part.kind === 'shared' ? stringifyJson(part.value) : undefined)));
    if (texts.size === 1 && !texts.has(undefined)) return parts[0];
    const lists = parts.map((part) => (part.kind === 'values' ? part.values : repeatValue(part.value, batchSize)));
    return { kind: 'values', values: stackValues(lists, dim) };
  }
  throw new DataError(
    `the members of a lazy stack differ in ${showKey(key)}. Keep them apart: load with lazy: true, and save as memmap.`,
  );
}

function stackArrays(parts: readonly ArrayLeaf[], dim: number): Stored {
  const [{ dtype, shape }] = parts;
  if (dim === 0)
    return concatRows(
      parts.map((part) => ({ ...part, shape: [1, ...shape], read: () => part.read(0, rowCount(part)) })),
    );
  const run = byteLengthOf(dtype, shape.slice(dim));
  const read = async (start: number, stop: number): Promise<Uint8Array> => {
    const out = new Uint8Array(parts.length * byteLengthOf(dtype, [stop - start, ...shape.slice(1)]));
    for (const [member, part] of parts.entries()) {
      const bytes = await part.read(start, stop);
      for (let at = 0; at < bytes.length; at += run)
        out.set(bytes.subarray(at, at + run), at * parts.length + member * run);
    }
    return out;
  };
  return { kind: 'array', dtype, shape: shape.toSpliced(dim, 0, parts.length), read };
}
