import { isShape } from '@tensorweave/host';
import { describe, ShapeError, showShape } from './errors.js';

export { broadcastShapes, commonPrefix, range, sameShape, sizeOf, startsWith } from '@tensorweave/host/internal';

export type Shape = readonly number[];

/** One name for each batch dim, `null` for a dim that has none. */
export type Names = readonly (string | null)[];

/** `head` in place of the first `count` items of `list`. */
export function replaceHead<T>(list: readonly T[], count: number, head: readonly T[]): T[] {
  const result = head.slice();
  for (let i = count; i < list.length; i++) result.push(list[i]);
  return result;
}

export function repeated<T>(value: T, count: number): T[] {
  const result: T[] = [];
  for (let i = 0; i < count; i++) result.push(value);
  return result;
}

/** A copy of a shape that a caller gave. */
export function checkShape(shape: unknown, what = 'A batch size'): Shape {
  if (isShape(shape)) return shape.slice();
  const got = Array.isArray(shape) ? showShape(shape) : describe(shape);
  throw new ShapeError(`${what} is an array of whole numbers, none negative, such as [32]; got ${got}.`);
}

/** The position of a dim that may be negative. `extra` counts dims that the call adds. */
export function checkDim(dim: number, shape: Shape, extra = 0, what = 'batch size'): number {
  const rank = shape.length + extra;
  if (Number.isInteger(dim) && dim >= -rank && dim < rank) return dim < 0 ? dim + rank : dim;
  const remedy = rank > 0 ? `Use one from ${-rank} to ${rank - 1}.` : 'It has no dims.';
  throw new ShapeError(`Dim ${describe(dim)} is out of range for the ${what} ${showShape(shape)}. ${remedy}`);
}

export function checkDims(dims: number | Shape, batchSize: Shape): number[] {
  const positions = [dims].flat().map((dim) => checkDim(dim, batchSize));
  if (new Set(positions).size === positions.length) return positions;
  throw new ShapeError(`The dims ${showShape([dims].flat())} name a dim of ${showShape(batchSize)} twice.`);
}

export function broadcastsTo(shape: Shape, target: Shape): boolean {
  const lead = target.length - shape.length;
  return lead >= 0 && shape.every((size, dim) => size === 1 || size === target[dim + lead]);
}

export function unnamed(rank: number): Names {
  return repeated(null, rank);
}

/** A copy of the names that a caller gave. */
export function checkNames(names: Names | null | undefined, batchSize: Shape): Names {
  if (names === undefined || names === null) return unnamed(batchSize.length);
  const isName = (name: unknown): boolean => name === null || typeof name === 'string';
  if (!Array.isArray(names) || names.length !== batchSize.length || !names.every(isName)) {
    throw new ShapeError(
      `The batch size ${showShape(batchSize)} needs ${batchSize.length} names, each a string or null, ` +
        `but got ${JSON.stringify(names)}.`,
    );
  }
  const twice = names.find((name, dim) => name !== null && names.indexOf(name) !== dim);
  if (twice !== undefined) throw new ShapeError(`The name "${twice}" is given to two dims. Names must differ.`);
  return names.slice();
}
