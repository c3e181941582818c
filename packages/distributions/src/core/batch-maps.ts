import { ops, tf } from '@tensorweave/backend';
import { InputError, InputRangeError } from '@tensorweave/host/internal';
import { leading, ones, padShape, show, trailing } from './shapes.js';
import type { Shape } from './shapes.js';

/** A position, counted from the end if negative; a Python slice such as `'1:3'` or `'::-1'`; or `'...'`. */
export type BatchIndex = number | string;

/** A change to the batch axes of a parameter, which leaves its last `eventRank` axes alone. */
export interface BatchMap {
  shape(shape: Shape, eventRank: number): Shape;
  tensor(tensor: tf.Tensor, eventRank: number): tf.Tensor;
  /** Whether the map picks members, so that a batch without tensors to pick from is an error. */
  selects?: boolean;
}

/** Broadcasts to `batchShape`. */
export function expanding(batchShape: Shape): BatchMap {
  const shape = (from: Shape, rank: number): number[] => [...batchShape, ...padShape(trailing(from, rank), rank)];
  return { shape, tensor: (tensor, rank) => ops.broadcastTo(tensor, shape(tensor.shape, rank)) };
}

/** Lines up a first axis that `vmap` has given to parameters of unequal rank: `[B]` beside `[B, 3]` becomes `[B, 1]`. */
export function aligning(batchRank: number): BatchMap {
  const shape = (from: Shape, rank: number): number[] => from.toSpliced(1, 0, ...ones(batchRank + rank - from.length));
  return { shape, tensor: (tensor, rank) => tf.reshape(tensor, shape(tensor.shape, rank)) };
}

function slicePositions(label: string, slice: string, length: number): number[] {
  const match = /^(-?\d+)?:(-?\d+)?(?::(-?\d+)?)?$/.exec(String(slice).replaceAll(' ', ''));
  const step = Number(match?.[3] ?? 1);
  if (!match || step === 0) {
    throw new InputError(
      `${label}: cannot read the index ${show(slice)}. Use a whole number or a slice such as '1:3'.`,
    );
  }
  const [least, most] = step > 0 ? [0, length] : [-1, length - 1];
  const resolve = (text: string | undefined, fallback: number): number =>
    text === undefined ? fallback : Math.min(Math.max(+text < 0 ? +text + length : +text, least), most);
  const start = resolve(match[1], step > 0 ? least : most);
  const stop = resolve(match[2], step > 0 ? most : least);
  return Array.from({ length: Math.max(Math.ceil((stop - start) / step), 0) }, (_, i) => start + i * step);
}

/** For each batch axis, the one position to take, or the list of those to keep. */
function resolveIndex(label: string, batchShape: Shape, index: BatchIndex[]): (number | number[])[] {
  const gap = index.includes('...') ? index.indexOf('...') : index.length;
  const given = index.toSpliced(gap, 1);
  if (given.length > batchShape.length) {
    throw new InputError(`${label}: ${given.length} indices are too many for the batch shape ${show(batchShape)}.`);
  }
  return given.toSpliced(gap, 0, ...batchShape.slice(given.length).map(() => ':')).map((item, axis) => {
    const length = batchShape[axis];
    if (typeof item !== 'number') return slicePositions(label, item, length);
    if (!Number.isInteger(item) || item < -length || item >= length) {
      throw new InputRangeError(`${label}: axis ${axis} of the batch shape ${show(batchShape)} has no index ${item}.`);
    }
    return item < 0 ? item + length : item;
  });
}

/** Indexes `batchShape`. A parameter that broadcasts along an axis is not expanded first. */
export function indexing(label: string, batchShape: Shape, index: BatchIndex[]): BatchMap {
  const picks = resolveIndex(label, batchShape, index);
  const picksFor = (from: Shape, rank: number): (number | number[])[] => {
    const batch = leading(from, rank);
    return batch.map((length, axis) => {
      const position = batchShape.length - batch.length + axis;
      if (length === batchShape[position]) return picks[position];
      if (length === 1) return Array.isArray(picks[position]) ? [0] : 0;
      throw new InputError(
        `${label}: a field of shape ${show(from)} does not follow the batch shape ${show(batchShape)}.`,
      );
    });
  };
  const shape = (from: Shape, rank: number): number[] => [
    ...picksFor(from, rank).flatMap((pick) => (Array.isArray(pick) ? pick.length : [])),
    ...trailing(from, rank),
  ];
  const take = (tensor: tf.Tensor, pick: number | number[], axis: number): tf.Tensor => {
    const positions = [pick].flat();
    const keepsAll = positions.length === tensor.shape[axis] && positions.every((position, i) => position === i);
    return keepsAll ? tensor : ops.gather(tensor, tf.tensor1d(positions, 'int32'), axis);
  };
  return {
    selects: true,
    shape,
    tensor: (tensor, rank) => tf.reshape(picksFor(tensor.shape, rank).reduce(take, tensor), shape(tensor.shape, rank)),
  };
}
