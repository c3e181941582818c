import { isShape } from '@tensorweave/host';
import { describe, ShapeError, showShape } from './errors.js';

export type Shape = readonly number[];

/** One name for each batch dim, `null` for a dim that has none. */
export type Names = readonly (string | null)[];

/** The number of elements in the dims from `from` up to `to`. */
export function sizeOf(shape: Shape, from = 0, to = shape.length): number {
  let size = 1;
  for (let dim = from; dim < to; dim++) size *= shape[dim];
  return size;
}

export function startsWith(shape: Shape, prefix: Shape): boolean {
  for (let dim = 0; dim < prefix.length; dim++) if (shape[dim] !== prefix[dim]) return false;
  return true;
}

export function sameShape(a: Shape, b: Shape): boolean {
  return a.length === b.length && startsWith(a, b);
}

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

export function range(count: number): number[] {
  const result: number[] = [];
  for (let i = 0; i < count; i++) result.push(i);
  return result;
}

/** A copy of a shape that a caller gave. */
export function checkShape(shape: unknown, what = 'A batch size'): Shape {
  if (isShape(shape)) return shape.slice();
  const got = Array.isArray(shape) ? showShape(shape) : describe(shape);
  throw new ShapeError(`${what} is an array of whole numbers, none negative, such as [32]; got ${got}.`);
}

export function checkInteger(value: unknown, what: string, least = -Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number;
  const bound = least > -Infinity ? ` of at least ${least}` : '';
  throw new RangeError(`${what} must be a whole number${bound}, but got ${describe(value)}.`);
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

/** The shape to which both broadcast, if there is one. */
export function broadcastShapes(a: Shape, b: Shape): Shape | undefined {
  if (a.length < b.length) return broadcastShapes(b, a);
  const lead = a.length - b.length;
  const result = a.map((size, dim) => (dim >= lead && size === 1 ? b[dim - lead] : size));
  return b.every((size, dim) => size === 1 || size === result[dim + lead]) ? result : undefined;
}

export function broadcastsTo(shape: Shape, target: Shape): boolean {
  const lead = target.length - shape.length;
  return lead >= 0 && shape.every((size, dim) => size === 1 || size === target[dim + lead]);
}

/** The leading dims that all the shapes share. */
export function commonPrefix(shapes: readonly Shape[]): Shape {
  const [first = []] = shapes;
  const end = first.findIndex((size, dim) => shapes.some((shape) => shape[dim] !== size));
  return end < 0 ? first : first.slice(0, end);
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
