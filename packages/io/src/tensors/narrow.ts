// Which of tfjs's three dtypes each stored type becomes.
import { castArray, type HostArray } from '@tensorweave/host';
import { DataError, InputTypeError, nestValues } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { readArray } from '../stored/arrays.js';
import { integersOf } from '../stored/field-type.js';
import type { ArrayLeaf, ColumnLeaf, Key, Leaf } from '../stored/tree.js';

export interface NumberOptions {
  /** For integers that int32 cannot hold: `'float32'` rounds them, and `'string'` gives their digits as non-tensor data. */
  largeIntegers?: 'float32' | 'string';
  /** Keeps every type as it is stored, in buffers where tensors lack it. `toTypedArrays` gives those values. */
  exact?: boolean;
}

/** Numbers in memory, or the non-tensor data that stands for them. */
export type Narrowed = HostArray | Leaf;

export function checkNumberOptions({ largeIntegers }: NumberOptions): void {
  if (largeIntegers === undefined || largeIntegers === 'float32' || largeIntegers === 'string') return;
  throw new InputTypeError(`the option largeIntegers must be 'float32' or 'string', but is ${String(largeIntegers)}.`);
}

function tooLarge(key: Key): Error {
  return new DataError(
    `${showKey(key)} has integers that int32 cannot hold. Set the option largeIntegers to 'float32' to round them, ` +
      "or to 'string' for their digits; or set exact: true.",
  );
}

/** The integers as int32, if all of them fit. */
function toInt32({ dtype, shape, data }: HostArray): HostArray | undefined {
  if (dtype === 'int32') return { dtype, shape, data };
  const out = new Int32Array(data.length);
  if (dtype === 'int64' || dtype === 'uint64') {
    // Reading halves spares a bigint for each element.
    const halves = new Int32Array(data.buffer, data.byteOffset, 2 * data.length);
    for (let i = 0; i < out.length; i++) {
      out[i] = halves[2 * i];
      if (halves[2 * i + 1] !== out[i] >> 31 || (dtype === 'uint64' && out[i] < 0)) return undefined;
    }
  } else {
    out.set(data);
    for (let i = 0; i < out.length; i++) if (out[i] !== data[i]) return undefined;
  }
  return { dtype: 'int32', shape, data: out };
}

function narrowIntegers(array: HostArray, key: Key, { largeIntegers }: NumberOptions): Narrowed {
  const narrow = toInt32(array);
  if (narrow) return narrow;
  if (largeIntegers === 'float32') return castArray(array, 'float32');
  if (largeIntegers !== 'string') throw tooLarge(key);
  const digits = Array.from<unknown, string>(array.data, String);
  return array.shape.length === 0
    ? { kind: 'shared', value: digits[0] }
    : { kind: 'values', values: nestValues(digits, array.shape) };
}

function narrowColumn({ column, dtype }: ColumnLeaf, key: Key, options: NumberOptions): Narrowed {
  const { largeIntegers, exact } = options;
  const shape = [column.values.length];
  if (column.type === 'text') {
    const hasGaps = column.values.includes(null);
    if (!column.largeIntegers || largeIntegers === 'string' || (exact && hasGaps))
      return { kind: 'values', values: column.values };
    if (exact) return integersOf(column.values, dtype === 'uint64' ? dtype : 'int64');
    if (!largeIntegers && !hasGaps) throw tooLarge(key);
    return { dtype: 'float32', shape, data: Float32Array.from(column.values, (digits) => Number(digits ?? NaN)) };
  }
  const array: HostArray = { dtype: 'float64', shape, data: column.values };
  if (column.type === 'float') return castArray(array, exact ? (dtype ?? 'float64') : 'float32');
  if (!column.values.some(Number.isNaN)) {
    if (column.type === 'boolean') return castArray(array, 'bool');
    return exact ? castArray(array, dtype ?? 'int64') : narrowIntegers(array, key, options);
  }
  if (largeIntegers === 'string' && column.values.some((value) => value >= 2 ** 31 || value < -(2 ** 31)))
    return { kind: 'values', values: Array.from(column.values, (value) => (Number.isNaN(value) ? null : `${value}`)) };
  return exact ? array : castArray(array, 'float32');
}

/** Reads a leaf, and gives it a type that a tensor can have. */
export async function narrow(leaf: ArrayLeaf | ColumnLeaf, key: Key, options: NumberOptions): Promise<Narrowed> {
  if (leaf.kind === 'column') return narrowColumn(leaf, key, options);
  const array = await readArray(leaf, key);
  if (options.exact || array.dtype === 'bool') return array;
  return array.dtype.includes('float') ? castArray(array, 'float32') : narrowIntegers(array, key, options);
}
