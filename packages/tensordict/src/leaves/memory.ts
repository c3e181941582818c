// The values of tensors as typed arrays.
import type { tf } from '@tensorweave/backend';
import { hasDirectMemory, spanOf } from '@tensorweave/backend/internal';
import { byteLengthOf, type HostArray, hostArrayOf, type HostDType } from '@tensorweave/host';

export { allocate, hasDirectMemory, type Span, spanOf, tensorOver } from '@tensorweave/backend/internal';

/** The element types that both a tensor and a typed array can have. */
export type TensorDType = 'float32' | 'int32' | 'bool';

/** A typed array of any element type. The 16-bit floats are their bits, and a bool is 0 or 1. */
export type StoredArray = HostArray['data'];

export function isTensorDType(type: string): type is TensorDType {
  return type === 'float32' || type === 'int32' || type === 'bool';
}

export function zerosOf(type: HostDType, length: number): StoredArray {
  if (type === 'float32') return new Float32Array(length);
  return hostArrayOf(type, [length], new Uint8Array(byteLengthOf(type, [length]))).data;
}

/** The values of a tensor, perhaps not copied: only to be read, and before the next tensor is made. */
export function borrowValues(x: tf.Tensor): StoredArray {
  if (!hasDirectMemory(x.dtype)) return x.dataSync();
  const { data, start } = spanOf(x);
  // A widening cast on the cpu backend keeps the narrower array, which storage that writes bytes would garble.
  if (x.dtype === 'float32' && !(data instanceof Float32Array)) return new Float32Array(data as Int32Array);
  if (x.dtype === 'int32' && !(data instanceof Int32Array)) return new Int32Array(data as Uint8Array);
  return data.length === x.size ? data : data.subarray(start, start + x.size);
}

/** The values of a tensor, in a new array of the type that its dtype names. */
export function copyValues(x: tf.Tensor): StoredArray {
  const copy = x.dtype === 'complex64' ? new Float32Array(2 * x.size) : zerosOf(x.dtype as TensorDType, x.size);
  (copy as Float32Array).set(borrowValues(x) as Float32Array);
  return copy;
}
