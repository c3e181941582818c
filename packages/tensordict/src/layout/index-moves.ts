// PyTorch's indexing rules.
import type { tf } from '@tensorweave/backend';
import { describe, disposed, IndexError, showShape } from '../core/errors.js';
import { isTensor } from '../core/ownership.js';
import { broadcastShapes, repeated, sameShape, type Shape, sizeOf } from '../core/shapes.js';
import { leadingShape, unnest } from '../leaves/nested-lists.js';
import { type Axis, axesMove, deepen, type Move, newAxis, pickAxis, rowsMove, wholeAxis } from './moves.js';
import { expandMove } from './shape-moves.js';

type NestedArray<T> = readonly (T | NestedArray<T>)[];

/** Integers or booleans, in a tensor, nested arrays or a typed array. */
export type IndexArray = tf.Tensor | NestedArray<number> | NestedArray<boolean> | Int32Array | Uint32Array;

/** One part of an index: a position, a slice such as `'1:5:2'`, `'...'`, `null` for a new dim, or an array. */
export type Index = number | boolean | `${string}:${string}` | '...' | null | IndexArray;

export interface IndexValues {
  values: ArrayLike<number>;
  shape: Shape;
  isMask: boolean;
}

export function readIndexArray(index: unknown): IndexValues {
  if (isTensor(index)) {
    if (index.isDisposed) throw disposed(['index']);
    if (index.dtype === 'int32' || index.dtype === 'bool') {
      return { values: index.dataSync(), shape: index.shape, isMask: index.dtype === 'bool' };
    }
    throw new IndexError(`An index tensor is int32 or bool, but got ${index.dtype}. Use tf.cast(index, 'int32').`);
  }
  const shape = leadingShape(index);
  const values = unnest(index, shape);
  const isMask = values !== undefined && values.length > 0 && values.every((value) => typeof value === 'boolean');
  if (isMask || values?.every(Number.isInteger)) return { values: values as number[], shape, isMask };
  throw new IndexError(
    `Cannot index with ${describe(index)}. A part of an index is a whole number, a slice such as '1:5', '...', null, ` +
      'or a rectangular array of whole numbers or of booleans. To read an entry, use get.',
  );
}

function checkPosition(position: number, batchSize: Shape, dim: number): number {
  const size = batchSize[dim];
  if (position >= -size && position < size) return position < 0 ? position + size : position;
  throw new IndexError(`Index ${position} is out of range for dim ${dim} of the batch size ${showShape(batchSize)}.`);
}

/** A bound of a slice as a position from 0 to `size`. */
export function clampBound(bound: number, size: number): number {
  return Math.min(Math.max(bound < 0 ? bound + size : bound, 0), size);
}

const SLICE = /^\s*(-?\d+)?\s*:\s*(-?\d+)?\s*(?::\s*(-?\d+)?\s*)?$/;

function sliceAxis(text: string, batchSize: Shape, dim: number): Axis {
  const match = SLICE.exec(text);
  if (!match) throw new IndexError(`${describe(text)} is not a slice such as '1:5:2'. To read an entry, use get.`);
  const size = batchSize[dim];
  const [start, stop] = [clampBound(Number(match[1] ?? 0), size), clampBound(Number(match[2] ?? size), size)];
  const step = Number(match[3] ?? 1);
  if (step < 1) throw new IndexError(`The step of '${text}' must be positive. To reverse a dim, use flip.`);
  const length = Math.max(Math.ceil((stop - start) / step), 0);
  return length === size ? wholeAxis(batchSize, dim) : pickAxis(batchSize, dim, length, (i) => start + i * step);
}

function arrayAxis({ values, shape, isMask }: IndexValues, batchSize: Shape, dim: number): Axis {
  const offsets: number[] = [];
  const stride = sizeOf(batchSize, dim + (isMask ? shape.length : 1));
  if (!isMask) {
    for (let i = 0; i < values.length; i++) offsets.push(checkPosition(values[i], batchSize, dim) * stride);
    return { shape, origins: shape.length === 1 ? [dim] : repeated(-1, shape.length), offsets };
  }
  if (!sameShape(shape, batchSize.slice(dim, dim + shape.length))) {
    throw new IndexError(`A mask of shape ${showShape(shape)} does not fit ${showShape(batchSize)} at dim ${dim}.`);
  }
  for (let i = 0; i < values.length; i++) if (values[i]) offsets.push(i * stride);
  return { shape: [offsets.length], origins: [shape.length === 1 ? dim : -1], offsets };
}

/** Several index arrays broadcast together, and address one element for each of theirs. */
function jointAxis(axes: readonly Axis[]): Axis {
  if (axes.length === 1) return axes[0];
  const shape = axes.reduce<Shape | undefined>((joint, axis) => joint && broadcastShapes(joint, axis.shape), []);
  if (!shape) {
    const shapes = axes.map((axis) => showShape(axis.shape)).join(', ');
    throw new IndexError(`Index arrays of the shapes ${shapes} cannot be broadcast together.`);
  }
  const offsets = repeated(0, sizeOf(shape));
  for (const axis of axes) {
    const { rows } = deepen(expandMove(axis.shape, shape), axis.shape, axis.shape.length);
    rows.forEach((row, i) => (offsets[i] += axis.offsets![row]));
  }
  return { shape, origins: repeated(-1, shape.length), offsets };
}

type Part = number | string | null | IndexValues;

function toPart(index: unknown): Part {
  if (index === null || typeof index === 'string' || Number.isInteger(index)) return index as Part;
  const array = readIndexArray(index);
  return array.shape.length === 0 && !array.isMask ? array.values[0] : array;
}

function dimsTaken(part: Part): number {
  if (part === null || part === '...') return 0;
  return typeof part === 'object' && part.isMask ? part.shape.length : 1;
}

export function indexMove(batchSize: Shape, index: readonly unknown[]): Move {
  if (index.length === 1 && Number.isInteger(index[0]) && batchSize.length > 0) {
    const rows = new Int32Array(1);
    rows[0] = checkPosition(index[0] as number, batchSize, 0);
    return rowsMove(batchSize, 1, [], [], rows);
  }
  const parts = index.map(toPart);
  const [only] = parts;
  if (parts.length === 1 && typeof only === 'object' && only?.isMask === false && batchSize.length > 0) {
    const rows = new Int32Array(only.values.length);
    for (let i = 0; i < rows.length; i++) rows[i] = checkPosition(only.values[i], batchSize, 0);
    return rowsMove(batchSize, 1, only.shape, only.shape.length === 1 ? [0] : repeated(-1, only.shape.length), rows);
  }
  const taken = parts.reduce<number>((sum, part) => sum + dimsTaken(part), 0);
  if (taken > batchSize.length) {
    throw new IndexError(`The index addresses ${taken} dims, but the batch size is ${showShape(batchSize)}.`);
  }
  if (parts.indexOf('...') !== parts.lastIndexOf('...')) throw new IndexError("An index can have only one '...'.");
  if (!parts.includes('...')) parts.push('...');

  const [axes, arrays]: Axis[][] = [[], []];
  const arraySlots = new Set<number>();
  let [dim, base] = [0, 0];
  for (const part of parts) {
    if (part === '...') for (let i = taken; i < batchSize.length; i++) axes.push(wholeAxis(batchSize, dim++));
    else if (part === null) axes.push(newAxis(1));
    else if (typeof part === 'string') axes.push(sliceAxis(part, batchSize, dim));
    else if (typeof part === 'number') base += checkPosition(part, batchSize, dim) * sizeOf(batchSize, dim + 1);
    else {
      arrays.push(arrayAxis(part, batchSize, dim));
      arraySlots.add(axes.length);
    }
    dim += dimsTaken(part);
  }
  // Arrays side by side give their dims in place; with a slice between them, those dims come first.
  if (arrays.length > 0) axes.splice(arraySlots.size === 1 ? [...arraySlots][0] : 0, 0, jointAxis(arrays));
  return axesMove(batchSize, axes, base);
}

/** `out[i][j] = in[index[i][j]][j]` for dim 0, and likewise for the others. */
export function gatherMove(batchSize: Shape, dim: number, index: unknown): Move {
  const { values, shape, isMask } = readIndexArray(index);
  const fits = shape.length > dim && shape.every((size, at) => at === dim || size <= batchSize[at]);
  if (isMask || !fits || shape.length > batchSize.length) {
    throw new IndexError(
      `gather on dim ${dim} of ${showShape(batchSize)} needs integers in a shape that is no larger in the other dims, ` +
        `but got ${isMask ? 'booleans of ' : ''}${showShape(shape)}.`,
    );
  }
  const rows = Int32Array.from(values, (value, i) => {
    if (value < 0) throw new IndexError(`gather takes no negative index, but got ${value}.`);
    return shape.reduce((row, size, at) => {
      const position = at === dim ? checkPosition(value, batchSize, dim) : Math.floor(i / sizeOf(shape, at + 1)) % size;
      return row * batchSize[at] + position;
    }, 0);
  });
  return rowsMove(batchSize, shape.length, shape, [...shape.keys()], rows);
}
