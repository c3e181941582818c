import { InputRangeError } from './errors.js';
import { showShape, sizeOf } from './shapes.js';

/** The typed array that holds each element type. The 16-bit floats are kept as their bits, and a bool is 0 or 1. */
export interface DataOf {
  bool: Uint8Array;
  uint8: Uint8Array;
  int8: Int8Array;
  uint16: Uint16Array;
  int16: Int16Array;
  uint32: Uint32Array;
  int32: Int32Array;
  uint64: BigUint64Array;
  int64: BigInt64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
}

export type HostDType = keyof DataOf;

/** A row-major array in a typed array. Checking `dtype` narrows `data`. */
export type HostArray<D extends HostDType = HostDType> = {
  [K in D]: { readonly dtype: K; readonly shape: readonly number[]; readonly data: DataOf[K] };
}[D];

const ARRAY_TYPES: Record<
  HostDType,
  { new (buffer: ArrayBufferLike, offset: number, length: number): DataOf[HostDType]; BYTES_PER_ELEMENT: number }
> = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

export function isHostDType(name: unknown): name is HostDType {
  return typeof name === 'string' && Object.hasOwn(ARRAY_TYPES, name);
}

/** True for a list of whole numbers, none negative. */
export function isShape(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);
}

export function byteLengthOf(dtype: HostDType, shape: readonly number[]): number {
  return sizeOf(shape) * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

/** The bytes of a typed array, not copied. */
export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** Little-endian bytes as an array. It shares their memory, unless they are not aligned for the type. */
export function hostArrayOf<D extends HostDType>(dtype: D, shape: readonly number[], bytes: Uint8Array): HostArray<D> {
  const expected = byteLengthOf(dtype, shape);
  if (bytes.length !== expected) {
    throw new InputRangeError(
      `${dtype} of shape ${showShape(shape)} takes ${expected} bytes, but got ${bytes.length}.`,
    );
  }
  const width = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  const aligned = bytes.byteOffset % width === 0 ? bytes : new Uint8Array(bytes);
  const data = new ARRAY_TYPES[dtype](aligned.buffer, aligned.byteOffset, expected / width);
  return { dtype, shape, data } as HostArray<D>;
}
