// Between nested JavaScript arrays and flat values with a shape.
import { sizeOf } from './shapes.js';

export const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || ArrayBuffer.isView(value);

/** Row-major values as lists nested by `shape`. With one axis that is `flat` itself. */
export function nestValues(flat: readonly unknown[], shape: readonly number[]): unknown[] {
  let values = flat as unknown[];
  for (let axis = shape.length - 1; axis > 0; axis--) {
    const [inner, size] = [values, shape[axis]];
    values = Array.from({ length: sizeOf(shape, 0, axis) }, (_, i) => inner.slice(i * size, (i + 1) * size));
  }
  return values;
}

/** The length of the first list at each level, for at most `maxRank` levels. */
export function firstLengths(list: unknown, maxRank = Infinity): number[] {
  const shape: number[] = [];
  for (let level = list; isList(level) && shape.length < maxRank; level = level[0]) shape.push(level.length);
  return shape;
}
