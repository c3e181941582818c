// Refuses operations that would change a whole number in silence.
import { tf } from '@tensorweave/backend';
import { showKey } from '../core/errors.js';
import type { Path } from '../core/paths.js';
import { type NumericLeaf, typeOf, valuesOf } from './numeric.js';

/** Throws for float64 storage of whole numbers, such as ids or timestamps, of which a tensor would round one. */
export function refuseRoundedIds(leaf: NumericLeaf, path: Path): void {
  if (typeOf(leaf) !== 'float64') return;
  const values = valuesOf(leaf, path).data as Float64Array;
  const rounded = values.find((value) => Number.isSafeInteger(value) && Math.fround(value) !== value);
  if (rounded === undefined || values.some((value) => Number.isFinite(value) && !Number.isInteger(value))) return;
  throw new RangeError(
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
  throw new RangeError(
    `A result for the ${type} entry ${showKey(path)} is beyond int32, in which tensors compute. Read the entry with ` +
      'toTypedArrays, or accept rounding with float().',
  );
}
