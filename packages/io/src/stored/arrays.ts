import {
  byteLengthOf,
  bytesOf,
  castArray,
  hostArrayOf,
  isShape,
  type HostArray,
  type HostDType,
} from '@tensorweave/host';
import { checkInteger, DataError, showShape } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { ArrayLeaf, Key } from './tree.js';
export const rowCount = (leaf: { shape: readonly number[] }): number => leaf.shape[0] ?? 1;
export const rowBytes = (leaf: Pick<ArrayLeaf, 'dtype' | 'shape'>): number =>
  byteLengthOf(leaf.dtype, leaf.shape.slice(1));

/** Checks a shape that a file declares for `what`. */
export function checkShape(shape: unknown, what: string): number[] {
  if (!isShape(shape)) throw new DataError(`${what} has no valid shape.`);
  checkLimit('rank', shape.length, `${what} has ${shape.length} dimensions`);
  if (shape.reduce((count, size) => count * (size || 1), 8) > Number.MAX_SAFE_INTEGER) {
    throw new DataError(`${what} claims the shape ${showShape(shape)}, which no file can hold.`);
  }
  return shape;
}

/** The array whose bytes start at `offset` of a source. */
export function sourceLeaf(source: ByteSource, offset: number, dtype: HostDType, shape: readonly number[]): ArrayLeaf {
  const width = rowBytes({ dtype, shape });
  const read = (start: number, stop: number): Uint8Array => source.read(offset + start * width, (stop - start) * width);
  const place = source.path === undefined ? undefined : { path: source.path, offset: (source.offset ?? 0) + offset };
  return { kind: 'array', dtype, shape, read, place };
}

/** An array that is converted as it is read. */
export function castLeaf(leaf: ArrayLeaf, dtype: HostDType): ArrayLeaf {
  if (leaf.dtype === dtype) return leaf;
  const read = async (start: number, stop: number): Promise<Uint8Array> => {
    const rows = hostArrayOf(leaf.dtype, [stop - start, ...leaf.shape.slice(1)], await leaf.read(start, stop));
    return bytesOf(castArray(rows, dtype).data);
  };
  return { kind: 'array', dtype, shape: leaf.shape, read };
}

/** For formats that lack bfloat16: float32 holds all of its values. */
export const withoutBfloat = (leaf: ArrayLeaf): ArrayLeaf =>
  leaf.dtype === 'bfloat16' ? castLeaf(leaf, 'float32') : leaf;

export function memoryLeaf({ dtype, shape, data }: HostArray): ArrayLeaf {
  const width = rowBytes({ dtype, shape });
  return { kind: 'array', dtype, shape, read: (start, stop) => bytesOf(data).subarray(start * width, stop * width) };
}

export function zerosLeaf(dtype: HostDType, shape: readonly number[]): ArrayLeaf {
  const read = (start: number, stop: number): Uint8Array =>
    new Uint8Array(byteLengthOf(dtype, [stop - start, ...shape.slice(1)]));
  return { kind: 'array', dtype, shape, read, isZeros: true };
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
  const step = Math.ceil(2 ** 21 / rowBytes(leaf));
  for (let row = 0; row < rowCount(leaf); row += step) yield leaf.read(row, Math.min(row + step, rowCount(leaf)));
}

/** Rows per chunk of a chunked format: what the user asked for, or else all rows if they are at most `wholeBytes`. */
export function chunkRowsOf(leaf: ArrayLeaf, wanted: number | undefined, wholeBytes = 2 ** 26): number {
  if (wanted !== undefined) checkInteger('chunkRows', wanted, 1);
  const isSmall = rowCount(leaf) * rowBytes(leaf) <= wholeBytes;
  return Math.max(Math.min(wanted ?? (isSmall ? Infinity : Math.floor(2 ** 23 / rowBytes(leaf))), rowCount(leaf)), 1);
}
