import { byteLengthOf, hostArrayOf, type HostDType } from '@tensorweave/host';
import { DataError, nestValues, sizeOf } from '@tensorweave/host/internal';
import { decodeUtf8, swapBytes } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { rowCount } from '../stored/arrays.js';
import { lazyValues } from '../stored/lazy-values.js';
import type { Leaf } from '../stored/tree.js';
import { durationLeaf, NOT_A_TIME, timeWriter } from './times.js';

/** NumPy's type codes, which zarr v2 uses too. */
export const TYPE_CODES: Record<Exclude<HostDType, 'bfloat16'>, string> = {
  bool: 'b1',
  uint8: 'u1',
  int8: 'i1',
  uint16: 'u2',
  int16: 'i2',
  uint32: 'u4',
  int32: 'i4',
  uint64: 'u8',
  int64: 'i8',
  float16: 'f2',
  float32: 'f4',
  float64: 'f8',
};

export const descrOf = (dtype: HostDType): string =>
  (byteLengthOf(dtype, []) === 1 ? '|' : '<') + TYPE_CODES[dtype as 'bool'];
export const dtypeOfCode = (code: string): HostDType | undefined =>
  (Object.keys(TYPE_CODES) as 'bool'[]).find((dtype) => TYPE_CODES[dtype] === code);

/** How elements of one NumPy type are read. */
export interface Element {
  readonly bytes: number;
  /** The leaf for an array of them, whose rows `read` gives. Text is read at once. */
  leaf(shape: readonly number[], read: (start: number, stop: number) => Uint8Array): Leaf;
}

/** Text values as a leaf: one for the whole batch if the shape is empty. */
export function textLeaf(values: readonly unknown[], shape: readonly number[]): Leaf {
  return shape.length === 0
    ? { kind: 'shared', value: values[0] }
    : { kind: 'values', values: nestValues(values, shape) };
}

export function checkTextSize(shape: readonly number[]): void {
  const count = sizeOf(shape.map((size) => size || 1));
  checkLimit('groupRows', count, `it has ${count} texts`);
}

/** An array of texts of which `read` gives a range of rows, flat. A long one stays on disk. */
export function storedTextLeaf(shape: readonly number[], read: (start: number, stop: number) => unknown[]): Leaf {
  checkTextSize(shape);
  if (sizeOf(shape) <= 2 ** 13) return textLeaf(read(0, rowCount({ shape })), shape);
  return lazyValues({ shape, read: (start, stop) => nestValues(read(start, stop), [stop - start, ...shape.slice(1)]) });
}

function textElement(bytes: number, decode: (element: Uint8Array) => string | null): Element {
  return {
    bytes,
    leaf: (shape, read) =>
      storedTextLeaf(shape, (start, stop) => {
        const all = read(start, stop);
        const length = (stop - start) * sizeOf(shape.slice(1));
        return Array.from({ length }, (_, i) => decode(all.subarray(i * bytes, (i + 1) * bytes)));
      }),
  };
}

/** The element that a description such as `<f4`, `<U8` or `<M8[ns]` stands for. */
export function elementOf(descr: string): Element {
  const [, order, code = '', unit] = /^([<>|=]?)([a-zA-Z]\d*)(?:\[(\w+)\])?$/.exec(descr) ?? [];
  const littleEndian = (bytes: Uint8Array, width: number): Uint8Array =>
    order === '>' ? swapBytes(bytes, width) : bytes;
  const dtype = dtypeOfCode(code);
  if (dtype) {
    const bytes = byteLengthOf(dtype, []);
    return {
      bytes,
      leaf: (shape, read) => ({
        kind: 'array',
        dtype,
        shape,
        read: (start, stop) => littleEndian(read(start, stop), bytes),
      }),
    };
  }
  const length = Number(code.slice(1));
  if (code[0] === 'S')
    return textElement(length, (bytes) => decodeUtf8(bytes.subarray(0, bytes.findLastIndex(Boolean) + 1)));
  if (code[0] === 'U') {
    return textElement(4 * length, (bytes) => {
      const points = hostArrayOf('uint32', [length], littleEndian(bytes, 4)).data;
      return Array.from(points.subarray(0, points.findLastIndex(Boolean) + 1), (point) =>
        String.fromCodePoint(point),
      ).join('');
    });
  }
  const ticksOf = (bytes: Uint8Array): BigInt64Array =>
    hostArrayOf('int64', [bytes.length / 8], littleEndian(bytes, 8)).data;
  const timeText = code === 'M8' && timeWriter(unit);
  if (timeText) {
    return textElement(8, (bytes) => {
      const [ticks] = ticksOf(bytes);
      return ticks === NOT_A_TIME ? null : timeText(ticks);
    });
  }
  if (code === 'm8')
    return { bytes: 8, leaf: (shape, read) => durationLeaf(ticksOf(read(0, rowCount({ shape }))), shape) };
  if (code[0] === 'O')
    throw new DataError('it holds Python objects as a pickle, which is never run. Save numbers or strings.');
  throw new DataError(`the dtype ${quote(descr)} is not supported. Convert it in Python to numbers or strings.`);
}

/** Reads one field out of records of `recordBytes` each. */
export function fieldReader(
  read: (start: number, stop: number) => Uint8Array,
  recordBytes: number,
  offset: number,
  bytes: number,
): typeof read {
  return (start, stop) => {
    const records = read(start, stop);
    const out = new Uint8Array(bytes && (records.length / recordBytes) * bytes);
    for (let i = 0; i < out.length; i++) out[i] = records[Math.floor(i / bytes) * recordBytes + offset + (i % bytes)];
    return out;
  };
}
