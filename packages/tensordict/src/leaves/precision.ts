// Refuses operations that would change a whole number in silence.
import { isOnHost, isTracing, type tf } from '@tensorweave/backend';
import { InputRangeError } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { isTensor } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { borrowValues } from './memory.js';
import { type NumericLeaf, typeOf, valuesOf } from './numeric.js';

/** Throws for float64 storage of whole numbers, such as ids or timestamps, of which a tensor would round one. */
export function refuseRoundedIds(leaf: NumericLeaf, path: Path): void {
  if (typeOf(leaf) !== 'float64') return;
  const values = valuesOf(leaf, path).data as Float64Array;
  const rounded = values.find((value) => Number.isSafeInteger(value) && Math.fround(value) !== value);
  if (rounded === undefined || values.some((value) => Number.isFinite(value) && !Number.isInteger(value))) return;
  throw new InputRangeError(
    `This would round ${rounded} in ${showKey(path)} to float32. Exclude the entry, read it with toTypedArrays, or ` +
      'accept the rounding with float().',
  );
}

/** Throws if int32 arithmetic on a leaf of wider integers has wrapped around. `estimate` repeats it in float32. */
export function refuseOverflow(leaf: NumericLeaf, result: tf.Tensor, estimate: () => tf.Tensor, path: Path): void {
  const type = typeOf(leaf);
  if (result.dtype !== 'int32' || !['int64', 'uint64', 'uint32'].includes(type)) return;
  const [exact, rough] = [result.dataSync(), estimate().dataSync()];
  if (exact.every((value: number, i: number) => !(Math.abs(value - rough[i]) > 2 ** 30))) return;
  throw new InputRangeError(
    `A result for the ${type} entry ${showKey(path)} is beyond int32, in which tensors compute. Read the entry with ` +
      'toTypedArrays, or accept rounding with float().',
  );
}

/**
 * Throws if a cast to int32 would turn an element of a float tensor into an unrelated number, as NaN into 0. Values that
 * are being traced, or that lie on a GPU, are not read.
 */
export function refuseUncastable(
  value: NumericLeaf,
  dtype: tf.DataType,
  path: Path,
  remedy = 'Replace such values, or use set to give the entry another dtype.',
): void {
  if (dtype !== 'int32' || !isTensor(value) || value.dtype !== 'float32' || isTracing() || !isOnHost()) return;
  const misfit = (borrowValues(value) as Float32Array).find((item) => !(item >= -(2 ** 31) && item < 2 ** 31));
  if (misfit === undefined) return;
  throw new InputRangeError(`Cannot write ${misfit} into ${showKey(path)}: int32 cannot hold it. ${remedy}`);
}
