// The moves of the shape methods.
import { checkInteger } from '@tensorweave/host/internal';
import { ShapeError, showShape } from '../core/errors.js';
import { checkDim, checkDims, checkShape, range, repeated, type Shape, sizeOf } from '../core/shapes.js';
import { type Axis, axesMove, changeAxes, type Move, newAxis, pickAxis, reshapeMove, wholeAxis } from './moves.js';

/** `shape` with its one -1, if any, replaced so that it has as many elements as `old`. */
function inferShape(shape: Shape, old: Shape): Shape {
  const free = Array.isArray(shape) ? shape.indexOf(-1) : -1;
  const known = checkShape(free < 0 ? shape : shape.with(free, 1), 'A shape, apart from one -1,');
  const result = free < 0 ? known : known.with(free, sizeOf(old) / sizeOf(known));
  if (sizeOf(result) === sizeOf(old) && result.every(Number.isInteger)) return result;
  throw new ShapeError(`Cannot reshape ${showShape(old)}, with ${sizeOf(old)} elements, to ${showShape(shape)}.`);
}

export function reshapeTo(batchSize: Shape, shape: Shape): Move {
  const result = inferShape(shape, batchSize);
  return reshapeMove(batchSize.length, result, repeated(-1, result.length));
}

/** Puts `shape` in place of `count` dims from `start`. */
function spliceDims(batchSize: Shape, start: number, count: number, shape: Shape, origins: Shape): Move {
  return reshapeMove(start + count, [...batchSize.slice(0, start), ...shape], [...range(start), ...origins]);
}

export function flattenMove(batchSize: Shape, startDim: number, endDim: number): Move {
  if (batchSize.length === 0) return unsqueezeMove(batchSize, 0);
  const [start, end] = [checkDim(startDim, batchSize), checkDim(endDim, batchSize)];
  if (start > end) throw new ShapeError(`Cannot flatten from dim ${startDim} to the earlier dim ${endDim}.`);
  return spliceDims(batchSize, start, end - start + 1, [sizeOf(batchSize, start, end + 1)], [start < end ? -1 : end]);
}

export function unflattenMove(batchSize: Shape, dim: number, sizes: Shape): Move {
  const at = checkDim(dim, batchSize);
  const shape = inferShape(sizes, [batchSize[at]]);
  const origins = shape.map((_, i) => (i === shape.length - 1 ? at : -1));
  return spliceDims(batchSize, at, 1, shape, origins);
}

export function unsqueezeMove(batchSize: Shape, dim: number): Move {
  return spliceDims(batchSize, checkDim(dim, batchSize, 1), 0, [1], [-1]);
}

export function squeezeMove(batchSize: Shape, dims?: number | Shape): Move {
  const chosen = dims === undefined ? undefined : checkDims(dims, batchSize);
  const kept = range(batchSize.length).filter((dim) => batchSize[dim] !== 1 || chosen?.includes(dim) === false);
  const shape = kept.map((dim) => batchSize[dim]);
  return reshapeMove(batchSize.length, shape, kept);
}

/** Adds dims of size 1 where NumPy's `atleast_2d` and its kin do. */
export function atLeastMove(batchSize: Shape, rank: 1 | 2 | 3): Move {
  const origins = range(batchSize.length);
  while (origins.length < Math.min(rank, 2)) origins.unshift(-1);
  if (origins.length < rank) origins.push(-1);
  const shape = origins.map((dim) => batchSize[dim] ?? 1);
  return reshapeMove(batchSize.length, shape, origins);
}

export function permuteMove(batchSize: Shape, dims: Shape): Move {
  const order = checkDims(dims, batchSize);
  if (order.length !== batchSize.length) {
    throw new ShapeError(`The order ${showShape(order)} must list every dim of ${showShape(batchSize)}.`);
  }
  return reorder(batchSize, order, []);
}

export function transposeMove(batchSize: Shape, dim0: number, dim1: number): Move {
  const [a, b] = [checkDim(dim0, batchSize), checkDim(dim1, batchSize)];
  return permuteMove(batchSize, range(batchSize.length).with(a, b).with(b, a));
}

export function movedimMove(batchSize: Shape, source: number | Shape, destination: number | Shape): Move {
  const [from, to] = [checkDims(source, batchSize), checkDims(destination, batchSize)];
  if (from.length !== to.length) throw new ShapeError(`Cannot move dims ${showShape(from)} to ${showShape(to)}.`);
  const rest = range(batchSize.length).filter((dim) => !from.includes(dim));
  const order = batchSize.map((_, dim) => from[to.indexOf(dim)] ?? rest.shift());
  return permuteMove(batchSize, order);
}

/** -1 keeps a dim's size. */
export function expandMove(batchSize: Shape, shape: Shape): Move {
  const lead = Array.isArray(shape) ? shape.length - batchSize.length : 0;
  const sizes = checkShape(
    shape.map?.((size, at) => (size === -1 ? (batchSize[at - lead] ?? size) : size)) ?? shape,
    'A shape',
  );
  if (lead < 0 || batchSize.some((size, dim) => size !== 1 && size !== sizes[dim + lead])) {
    throw new ShapeError(`Cannot expand ${showShape(batchSize)} to ${showShape(shape)}: only a dim of size 1 grows.`);
  }
  const axes = sizes.map((size, at) => {
    const dim = at - lead;
    if (dim < 0) return newAxis(size);
    return size === batchSize[dim] ? wholeAxis(batchSize, dim) : pickAxis(batchSize, dim, size, () => 0);
  });
  return axesMove(batchSize, axes);
}

/** Counts beyond the batch dims add leading dims. */
export function repeatMove(batchSize: Shape, repeats: Shape): Move {
  const lead = checkShape(repeats, 'A list of repeats').length - batchSize.length;
  if (lead < 0) {
    throw new ShapeError(`The repeats ${showShape(repeats)} need a count for each dim of ${showShape(batchSize)}.`);
  }
  const axes = repeats.map((count, at) => {
    const [dim, size] = [at - lead, batchSize[at - lead]];
    if (dim < 0) return newAxis(count);
    return count === 1 ? wholeAxis(batchSize, dim) : pickAxis(batchSize, dim, size * count, (i) => i % size);
  });
  return axesMove(batchSize, axes);
}

export function interleaveMove(batchSize: Shape, dim: number, counts: ArrayLike<number>): Move {
  if (counts.length !== 1 && counts.length !== batchSize[dim]) {
    throw new ShapeError(`Dim ${dim} of ${showShape(batchSize)} needs 1 or ${batchSize[dim]} counts of repeats.`);
  }
  const positions = range(batchSize[dim]).flatMap((i) =>
    repeated(i, checkInteger('A count of repeats', counts[counts.length === 1 ? 0 : i], 0)),
  );
  const axis = pickAxis(batchSize, dim, positions.length, (i) => positions[i]);
  return changeAxes(batchSize, (at) => (at === dim ? axis : undefined));
}

/** The dims in the given order, some of them reversed. */
function reorder(batchSize: Shape, order: Shape, flipped: Shape): Move {
  const reversed = (dim: number): Axis => pickAxis(batchSize, dim, batchSize[dim], (i) => batchSize[dim] - 1 - i);
  const axes = order.map((dim) => (flipped.includes(dim) ? reversed(dim) : wholeAxis(batchSize, dim)));
  return axesMove(batchSize, axes);
}

export function flipMove(batchSize: Shape, dims: number | Shape): Move {
  return reorder(batchSize, range(batchSize.length), checkDims(dims, batchSize));
}

/** Without dims, the flattened batch is rolled. */
export function rollMove(batchSize: Shape, shifts: number | Shape, dims?: number | Shape): Move {
  const amounts = [shifts].flat().map((shift) => checkInteger('A shift', shift));
  if (dims === undefined) {
    const { rows, keepsAll } = rollMove([sizeOf(batchSize)], shifts, 0);
    return { dims: batchSize.length, shape: batchSize, origins: range(batchSize.length), rows, keepsAll };
  }
  const rolled = [dims].flat().map((dim) => checkDim(dim, batchSize));
  if (rolled.length !== amounts.length) {
    throw new ShapeError(`The shifts ${showShape(amounts)} need one dim each, but got ${showShape(rolled)}.`);
  }
  return changeAxes(batchSize, (dim) => {
    if (!rolled.includes(dim)) return undefined;
    const size = batchSize[dim];
    const shift = amounts.reduce((sum, amount, i) => sum + (rolled[i] === dim ? amount : 0), 0) % size;
    return pickAxis(batchSize, dim, size, (i) => (i - shift + size) % size);
  });
}

export function rot90Move(batchSize: Shape, turns: number, dims: Shape): Move {
  const plane = checkDims(dims, batchSize);
  if (plane.length !== 2) throw new ShapeError(`rot90 turns in a plane of two dims, but got ${showShape(plane)}.`);
  const [a, b] = plane;
  const quarter = ((checkInteger('The number of turns', turns) % 4) + 4) % 4;
  const flipped = [[], [b], [a, b], [a]][quarter];
  const order = quarter % 2 ? range(batchSize.length).with(a, b).with(b, a) : range(batchSize.length);
  return reorder(batchSize, order, flipped);
}
