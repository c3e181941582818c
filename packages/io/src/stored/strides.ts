// Data that a file holds in another order than row-major.
import { sizeOf } from '@tensorweave/host/internal';

/** Elements of `width` bytes that lie at these strides, in row-major order. */
export function toRowMajor(
  bytes: Uint8Array,
  width: number,
  shape: readonly number[],
  strides: readonly number[],
): Uint8Array {
  if (strides.every((stride, dim) => shape[dim] === 1 || stride === sizeOf(shape.slice(dim + 1)))) return bytes;
  const out = new Uint8Array(bytes.length);
  let position = 0;
  const copy = (dim: number, element: number): void => {
    if (dim === shape.length) for (let byte = 0; byte < width; byte++) out[position++] = bytes[element * width + byte];
    else for (let i = 0; i < shape[dim]; i++) copy(dim + 1, element + i * strides[dim]);
  };
  if (out.length > 0) copy(0, 0);
  return out;
}

/** For each element in row-major order, its place in data that has these strides. */
export function rowMajorPlaces(shape: readonly number[], strides: readonly number[]): number[] {
  return shape.reduce(
    (places, size, dim) => places.flatMap((place) => Array.from({ length: size }, (_, i) => place + i * strides[dim])),
    [0],
  );
}
