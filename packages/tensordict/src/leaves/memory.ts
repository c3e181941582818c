// Direct access to the memory of the cpu and wasm backends, where a tfjs operation would cost more than the copy.
import type { tf } from '@tensorweave/backend';
import { byteLengthOf, type HostArray, hostArrayOf, type HostDType } from '@tensorweave/host';
import { InputRangeError } from '@tensorweave/host/internal';
import { showShape } from '../core/errors.js';
import { engine, hasFlatMemory, isRecording } from '../core/ownership.js';
import { type Shape, sizeOf } from '../core/shapes.js';

/** The element types that both a tensor and a typed array can have. */
export type TensorDType = 'float32' | 'int32' | 'bool';

/** A typed array of any element type. The 16-bit floats are their bits, and a bool is 0 or 1. */
export type StoredArray = HostArray['data'];

/** Where elements lie. On wasm it is good until the next allocation, which may grow the heap and empty `data`. */
export interface Span {
  data: StoredArray;
  start: number;
}

interface WasmBackend {
  wasm: { HEAPF32: Float32Array; HEAP32: Int32Array; HEAPU8: Uint8Array };
  getMemoryOffset(dataId: object): number;
}

interface CpuBackend {
  data: { get(dataId: object): { values: StoredArray } };
}

export function isTensorDType(type: string): type is TensorDType {
  return type === 'float32' || type === 'int32' || type === 'bool';
}

export function zerosOf(type: HostDType, length: number): StoredArray {
  if (type === 'float32') return new Float32Array(length);
  return hostArrayOf(type, [length], new Uint8Array(byteLengthOf(type, [length]))).data;
}

/** Whether tensors of this dtype may now be read and made without tfjs operations. */
export function hasDirectMemory(dtype: tf.DataType): boolean {
  return hasFlatMemory() && dtype !== 'complex64' && !isRecording();
}

export function spanOf(x: tf.Tensor): Span {
  if (engine.backendName === 'cpu') {
    // Not dataSync, which gives a copy of a bool tensor.
    return { data: (engine.backend as unknown as CpuBackend).data.get(x.dataId).values, start: 0 };
  }
  const backend = engine.backend as unknown as WasmBackend;
  const offset = backend.getMemoryOffset(x.dataId);
  if (x.dtype === 'bool') return { data: backend.wasm.HEAPU8, start: offset };
  return { data: x.dtype === 'int32' ? backend.wasm.HEAP32 : backend.wasm.HEAPF32, start: offset >>> 2 };
}

/** From here on a size in bytes wraps around at 4 GiB. */
const MAX_WASM_ELEMENTS = 2 ** 30;

/** A tensor whose every element the caller must fill through `spanOf`. */
export function allocate(shape: Shape, dtype: tf.DataType): tf.Tensor {
  const { backend } = engine;
  const values = engine.backendName === 'wasm' ? null : zerosOf(dtype as TensorDType, sizeOf(shape));
  const dataId = backend.write(values as Float32Array, shape as number[], dtype);
  // A full heap gives address 0, and writing there would wreck every tensor.
  if (
    !values &&
    ((backend as unknown as WasmBackend).getMemoryOffset(dataId) === 0 || sizeOf(shape) >= MAX_WASM_ELEMENTS)
  ) {
    backend.disposeData(dataId);
    throw new InputRangeError(
      `WebAssembly memory has no room for a tensor of shape ${showShape(shape)}. Dispose of tensors, or use fewer rows.`,
    );
  }
  return engine.makeTensorFromTensorInfo({ dataId, shape: shape as number[], dtype }, backend);
}

/** A tensor that takes over `data`, which nobody may change afterwards. */
export function tensorOver(data: StoredArray, shape: Shape, dtype: TensorDType): tf.Tensor {
  return engine.makeTensor(data as Float32Array, shape as number[], dtype);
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
