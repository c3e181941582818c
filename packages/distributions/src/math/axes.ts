// Sums, adds, cuts and joins axes. Call these inside `tidy`.
import { ops, tf } from '@tensorweave/backend';
import { ones, sameShape } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import type { Operand } from './ops.js';

/** Sums the last `count` axes. */
export function sumLast(x: tf.Tensor, count = 1): tf.Tensor {
  const axes = Array.from({ length: count }, (_, i) => x.rank - count + i);
  return count === 0 ? x : ops.sum(x, axes);
}

export const sumFirst = (x: tf.Tensor): tf.Tensor => ops.sum(x, 0);

/** Adds a last axis of length 1. */
export const column = (x: tf.Tensor): tf.Tensor => tf.reshape(x, [...x.shape, 1]);

/** Adds `count` last axes of length 1, so that something per member lines up with events. */
export const perEvent = (x: tf.Tensor, count: number): tf.Tensor =>
  count === 0 ? x : tf.reshape(x, [...x.shape, ...ones(count)]);

/** `x` broadcast to `shape`, always as a new handle. */
export function toShape(x: Operand, shape: Shape): tf.Tensor {
  if (typeof x === 'number') return tf.fill([...shape], x, 'float32');
  return sameShape(x.shape, shape) ? ops.alias(x) : ops.broadcastTo(x, [...shape]);
}

/** Positions `start` up to `stop` of one axis, by default the last. */
export function sliceAxis(x: tf.Tensor, start: number, stop: number, axis = -1): tf.Tensor {
  const begin = x.shape.map(() => 0).with(axis, start);
  return ops.slice(x, begin, x.shape.with(axis, stop - start));
}

/** Joins tensors along one axis, by default the last. */
export const concatAxis = (parts: tf.Tensor[], axis = -1): tf.Tensor => ops.concat(parts, axis);
