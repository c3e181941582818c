// Leaves that repeat one value.
import { tf } from '@tensorweave/backend';
import type { HostArray, HostDType } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import type { Path } from '../core/paths.js';
import { type Shape, sizeOf } from '../core/shapes.js';
import { zerosOf } from './memory.js';
import { asDType, castValues, leafOver, type NumericLeaf, typeOf } from './numeric.js';

/** An array that repeats the first element of `one`. */
export function repeatValue(one: HostArray, shape: Shape): HostArray {
  const data = zerosOf(one.dtype, sizeOf(shape));
  // New memory is zero already, and pages that are never written take no room.
  if (!Object.is(one.data[0], 0)) (data as Float64Array).fill(one.data[0] as number);
  return { dtype: one.dtype, shape, data } as HostArray;
}

export function checkScalar(value: unknown, what: string): number {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  throw new InputTypeError(`${what} must be a number or a boolean, but got ${value === null ? 'null' : typeof value}.`);
}

export function fullValues(shape: Shape, type: HostDType, value: number, path: Path): HostArray {
  return repeatValue(castValues({ dtype: 'float64', shape: [], data: Float64Array.of(value) }, type, path), shape);
}

/** A leaf of one value, with the element type of `like`. */
export function fullLike(like: NumericLeaf, shape: Shape, value: number, path: Path): NumericLeaf {
  const type = typeOf(like);
  if (type === 'complex64') return asDType(tf.fill(shape as number[], value, 'float32'), type);
  return leafOver(fullValues(shape, type, value, path));
}
