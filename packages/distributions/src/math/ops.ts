// Short names for the backend's repaired operations, so that formulas read as they do on paper.
// Like tfjs's own, they leave intermediate tensors behind: call them inside `tidy`.
import { detach, ops, tf } from '@tensorweave/backend';
import { sameShape } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';

export type Operand = tf.Tensor | number;
type Unary = (x: Operand) => tf.Tensor;
type Binary = (a: Operand, b: Operand) => tf.Tensor;
type Variadic = (first: Operand, second: Operand, ...rest: Operand[]) => tf.Tensor;

const variadic =
  (binary: Binary): Variadic =>
  (first, second, ...rest) =>
    rest.reduce<tf.Tensor>((result, next) => binary(result, next), binary(first, second));

export const add: Variadic = variadic(ops.add);
/** The first operand less all the others. */
export const sub: Variadic = variadic(ops.sub);
export const mul: Variadic = variadic(ops.mul);
export const div: Binary = ops.div;
export const maximum: Binary = ops.maximum;
export const minimum: Binary = ops.minimum;
export const logAddExp: Binary = ops.logAddExp;

export const neg: Unary = ops.neg;
export const abs: Unary = ops.abs;
export const exp: Unary = ops.exp;
export const expm1: Unary = tf.expm1;
export const log: Unary = tf.log;
export const log1p: Unary = ops.log1p;
export const sqrt: Unary = tf.sqrt;
export const square: Unary = tf.square;
export const sigmoid: Unary = ops.sigmoid;
export const logSigmoid: Unary = ops.logSigmoid;
export const softplus: Unary = ops.softplus;

export const where: (condition: tf.Tensor, a: Operand, b: Operand) => tf.Tensor = ops.where;

// Steps and masks are detached, so that the backward pass does not visit what they were computed from.
const unaryStep =
  (step: Unary): Unary =>
  (x) =>
    detach(step(x));
const comparison =
  (compare: Binary): Binary =>
  (a, b) =>
    detach(compare(a, b));

export const floor: Unary = unaryStep(tf.floor);
export const isInfinite: Unary = unaryStep(tf.isInf);
export const isNotANumber: Unary = unaryStep(tf.isNaN);
export const less: Binary = comparison(ops.less);
export const lessEqual: Binary = comparison(ops.lessEqual);
export const greater: Binary = comparison(ops.greater);
export const greaterEqual: Binary = comparison(ops.greaterEqual);
export const equal: Binary = comparison(ops.equal);
export const notEqual: Binary = comparison(ops.notEqual);
export const and: Variadic = variadic(tf.logicalAnd);
export const or: Variadic = variadic(tf.logicalOr);
export const not: Unary = tf.logicalNot;

export const indicator = (mask: tf.Tensor): tf.Tensor => ops.cast(mask, 'float32');

export const toMask = (flags: tf.Tensor): tf.Tensor => (flags.dtype === 'bool' ? flags : notEqual(flags, 0));

/** Limits `x` to bounds that may be tensors. On a bound the gradient goes to `x`. */
export const clip = (x: tf.Tensor, low: Operand, high: Operand): tf.Tensor =>
  where(less(x, low), low, where(greater(x, high), high, x));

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
