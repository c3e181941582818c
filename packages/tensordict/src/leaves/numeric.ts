// Conversions between the two kinds of numeric leaf: tensors and storage.
import { ops, tf } from '@tensorweave/backend';
import { castArray, type HostArray, type HostDType } from '@tensorweave/host';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { isTensor } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { BufferStorage } from './buffer.js';
import { copyValues, isTensorDType, tensorOver } from './memory.js';
import type { LeafStorage } from './storage.js';

export type NumericLeaf = tf.Tensor | LeafStorage;

/** The exact element type of a leaf. */
export type LeafType = HostDType | 'complex64';

export function typeOf(leaf: NumericLeaf): LeafType {
  return isTensor(leaf) ? (leaf.dtype as LeafType) : leaf.storedType;
}

/** Whether a tensor would round or refuse some of the values that this leaf can hold. */
export function isExact(leaf: NumericLeaf): leaf is LeafStorage {
  return !isTensor(leaf) && !isTensorDType(leaf.storedType);
}

/** Values of which some differ, by identity, after any change to the leaves. */
export function stampsOf(leaves: readonly NumericLeaf[]): unknown[] {
  return leaves.flatMap((leaf) => [leaf, isTensor(leaf) ? leaf.dataId : leaf.version]);
}

const DTYPE_ORDER: readonly tf.DataType[] = ['bool', 'int32', 'float32', 'complex64'];

/** The dtype that can hold both, by PyTorch's rules. */
export function widerDType(a: tf.DataType, b: tf.DataType): tf.DataType {
  return a === b || DTYPE_ORDER.indexOf(a) > DTYPE_ORDER.indexOf(b) ? a : b;
}

/** `x` itself if it has the dtype already. */
export function asDType(x: tf.Tensor, dtype: tf.DataType): tf.Tensor {
  if (x.dtype === dtype) return x;
  if (dtype !== 'complex64') return ops.cast(x.dtype === 'complex64' ? tf.real(x) : x, dtype);
  return tf.complex(asDType(x, 'float32'), tf.zeros(x.shape));
}

/** Casts as a tensor is cast, dropping fractions, but refuses a value outside an integer type's range. */
export function castValues(array: HostArray, type: HostDType, path: Path): HostArray {
  if (array.dtype === type) return array;
  const truncates = type.includes('int') && array.dtype.includes('float');
  const source = truncates ? castArray(array, 'float64') : array;
  try {
    const data = truncates ? (source.data as Float64Array).map(Math.trunc) : source.data;
    return castArray({ ...source, data } as HostArray, type);
  } catch (cause) {
    const remedy = 'To hold such values, cast the entry with float(). toTypedArrays reads any entry exactly.';
    throw new InputRangeError(`In ${showKey(path)}, ${(cause as Error).message}. ${remedy}`, { cause });
  }
}

/** A copy of a leaf's elements in their exact type. */
export function valuesOf(leaf: NumericLeaf, path: Path): HostArray {
  if (!isTensor(leaf)) return leaf.readAll();
  if (leaf.dtype === 'complex64') throw new InputTypeError(`${showKey(path)} is complex. Store its two parts apart.`);
  return { dtype: leaf.dtype, shape: leaf.shape, data: copyValues(leaf) } as HostArray;
}

/** Like `valuesOf`, with 16-bit floats as the float32 values that they stand for, and complex numbers as pairs. */
export function readableValues(leaf: NumericLeaf, path: Path): HostArray {
  if (isTensor(leaf) && leaf.dtype === 'complex64') {
    return { dtype: 'float32', shape: [...leaf.shape, 2], data: copyValues(leaf) as Float32Array };
  }
  const values = valuesOf(leaf, path);
  return values.dtype.endsWith('float16') ? castArray(values, 'float32') : values;
}

/** The elements as JavaScript values. An integer is a bigint only if no number is equal to it. */
export function plainValues(leaf: NumericLeaf, path: Path): (number | boolean | bigint)[] {
  const { dtype, data } = readableValues(leaf, path);
  return Array.from(data as ArrayLike<number | bigint>, (value) => {
    if (dtype === 'bool') return value !== 0;
    return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  });
}

/** Takes over the array's data, as a tensor if one can hold it exactly. */
export function leafOver(array: HostArray): NumericLeaf {
  return isTensorDType(array.dtype) ? tensorOver(array.data, array.shape, array.dtype) : BufferStorage.over(array);
}

/** The leaf itself if it is a tensor of that dtype, and otherwise a new tensor. */
export function tensorOf(leaf: NumericLeaf, path: Path, dtype: tf.DataType = leaf.dtype): tf.Tensor {
  if (isTensor(leaf)) return asDType(leaf, dtype);
  const type = isTensorDType(dtype) ? dtype : 'float32';
  return asDType(tensorOver(castValues(leaf.readAll(), type, path).data, leaf.shape, type), dtype);
}
