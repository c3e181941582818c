import { InputTypeError } from '@tensorweave/host/internal';
import { tf } from '../tf.js';
import type { Shape } from '../shapes.js';

export type HostValues = Float32Array | Int32Array | Uint8Array;

/** Whether the active backend keeps its data in this process, so that reading it back is cheap. */
export function isOnHost(): boolean {
  const name = tf.getBackend();
  if (name === 'tensorflow') return !(tf.backend() as { isUsingGpuDevice?: boolean }).isUsingGpuDevice;
  return name === 'cpu' || name === 'wasm';
}

export const isOnWebgl = (): boolean => tf.getBackend() === 'webgl';
export const isOnWebgpu = (): boolean => tf.getBackend() === 'webgpu';

/** The webgpu backend reads synchronously by drawing on a canvas, which Node has not. */
export const canReadAtOnce = (): boolean => !isOnWebgpu() || typeof OffscreenCanvas !== 'undefined';

interface HostArrayType {
  new (source: number | ArrayLike<number>): HostValues;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): HostValues;
}

export function arrayTypeOf(dtype: string): HostArrayType {
  if (dtype === 'string' || dtype === 'complex64')
    throw new InputTypeError(`Expected real numbers, but got a ${dtype} tensor.`);
  return (dtype === 'float32' ? Float32Array : dtype === 'bool' ? Uint8Array : Int32Array) as HostArrayType;
}

/** The values of `x`. They may be the tensor's own memory, so they must not be written. */
export function valuesOf(x: tf.Tensor): HostValues {
  const values = x.dataSync() as HostValues;
  // A widening cast on the cpu backend keeps the narrower array.
  const View = arrayTypeOf(x.dtype);
  return values instanceof View ? values : new View(values);
}

/** A tensor that takes over `values`, without the checks and the copy of `tf.tensor`. */
export function tensorOf(values: HostValues, shape: Shape): tf.Tensor {
  const dtype = values instanceof Float32Array ? 'float32' : values instanceof Int32Array ? 'int32' : 'bool';
  return tf.engine().makeTensor(values, [...shape], dtype);
}
