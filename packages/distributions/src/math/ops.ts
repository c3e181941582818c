// Short names for the backend's repaired operations, so that formulas read as they do on paper.
// Like tfjs's own, they leave intermediate tensors behind: call them inside `tidy`.
import { defineElementwise, detach, ops, tf } from '@tensorweave/backend';
import { sameShape } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';

export type Operand = tf.Tensor | number;
type Binary = (a: Operand, b: Operand) => tf.Tensor;
type Variadic = (first: Operand, second: Operand, ...rest: Operand[]) => tf.Tensor;

const variadic =
  (binary: Binary): Variadic =>
  (first, second, ...rest) =>
    rest.reduce<tf.Tensor>((result, next) => binary(result, next), binary(first, second));

export const add: Variadic = variadic(ops.add);
/** The first operand less all the others. */
export const sub: Variadic = variadic(ops.sub);

// Unlike the stock product and quotient, these turn a zero gradient into zero even beside an infinity, as the backend's
// other functions do. So the branch that `where` leaves unused never puts NaN in a gradient.
export const mul: Variadic = variadic(
  defineElementwise('GuardedMul', { formula: (m, a, b) => m.mul(a, b), derivatives: [(_a, b) => b, (a) => a] }),
);
export const div: Binary = defineElementwise('GuardedDiv', {
  formula: (m, a, b) => m.div(a, b),
  derivatives: [(_a, b) => div(1, b), (_a, b, quotient) => neg(div(quotient, b))],
});

export const { abs, exp, expm1, log, log1p, logAddExp, logSigmoid, neg, sigmoid, softplus, sqrt, square } = ops;
export const { equal, greater, greaterEqual, less, lessEqual, maximum, minimum, notEqual, where } = ops;
export const { clipByValue: clip, logicalNot: not } = ops;
export const and: Variadic = variadic(ops.logicalAnd);
export const or: Variadic = variadic(ops.logicalOr);

export const floor = (x: tf.Tensor): tf.Tensor => tf.floor(detach(x));
export const isInfinite = (x: tf.Tensor): tf.Tensor => tf.isInf(detach(x));
export const isNotANumber = (x: tf.Tensor): tf.Tensor => tf.isNaN(detach(x));

export const indicator = (mask: tf.Tensor): tf.Tensor => ops.cast(mask, 'float32');

/** The largest float32 that fits an int32. */
const MAX_COUNT = 2 ** 31 - 128;

/** Whole numbers as int32, off the tape. */
export const toCount = (x: tf.Tensor): tf.Tensor =>
  x.dtype === 'int32' ? detach(x) : ops.cast(minimum(detach(x), MAX_COUNT), 'int32');

/** Sums the last `count` axes. */
export function sumLast(x: tf.Tensor, count = 1): tf.Tensor {
  const axes = Array.from({ length: count }, (_, i) => x.rank - count + i);
  return count === 0 ? x : ops.sum(x, axes);
}

export const sumFirst = (x: tf.Tensor): tf.Tensor => ops.sum(x, 0);

/** Adds a last axis of length 1. */
export const column = (x: tf.Tensor): tf.Tensor => tf.reshape(x, [...x.shape, 1]);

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
export function concatAxis(parts: tf.Tensor[], axis = -1): tf.Tensor {
  return tf.concat(parts, axis < 0 ? axis + parts[0].rank : axis);
}
