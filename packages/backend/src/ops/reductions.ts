import { InputError } from '@tensorweave/host/internal';
import { defineElementwise, mulOrZero } from '../elementwise/define.js';
import { isOnWebgl } from '../engine/host-data.js';
import { detach } from '../engine/identity.js';
import { primitive } from '../engine/primitive.js';
import { normalizeAxes, normalizeAxis, range, sizeOf } from '../shapes.js';
import type { Axes } from '../shapes.js';
import { tf } from '../tf.js';
import { add, div, mul, sub } from './arithmetic.js';
import { keepingDims, reduceBy, reducedShape, sum, toRows } from './broadcast.js';
import type { ReduceAttrs } from './broadcast.js';
import { toDType, toFloat, toNumbers, avoidingBool } from './convert.js';
import type { Numeric } from './convert.js';
import { exp, log } from './functions.js';
import { equal, greater, logicalNot } from './logic.js';
import { cumprod } from './scans.js';
import { transpose } from './transpose.js';

export type Reduction = (x: Numeric, axis?: Axes, keepDims?: boolean) => tf.Tensor;

/** The mean over `axis` as float32. An empty mean is NaN. */
export const mean: Reduction = (x, axis, keepDims = false) =>
  tf.tidy(() => {
    const input = toFloat(x);
    const axes = normalizeAxes('mean', axis, input.rank);
    return div(sum(input, axes, keepDims), sizeOf(axes.map((i) => input.shape[i])));
  });

/** WebGL starts a maximum at −1e20 and a minimum at 1e20, where the other backends start at infinity. */
function withInfinity(result: tf.Tensor, sign: number): tf.Tensor {
  if (!isOnWebgl() || result.dtype !== 'float32') return result;
  return tf.where(tf.equal(result, sign * 1e20), sign * Infinity, result);
}

function extremum(name: 'Max' | 'Min', direction: 1 | -1, reduceRows: (rows: tf.Tensor) => tf.Tensor): Reduction {
  const emptyInteger = direction > 0 ? -(2 ** 31) : 2 ** 31 - 1;
  const run = primitive<ReduceAttrs>({
    name,
    forward: ([x], attrs) =>
      reduceBy(x, attrs, x.dtype === 'int32' ? emptyInteger : -direction * Infinity, (rows) =>
        withInfinity(reduceRows(rows), -direction),
      ),
    gradient(dy, { inputs: [x], output, attrs: { axis } }) {
      const winners = toFloat(equal(x, keepingDims(output, x.shape, axis)));
      return mulOrZero(winners, div(keepingDims(dy, x.shape, axis), sum(winners, axis, true)));
    },
  });
  return (x, axis, keepDims = false) =>
    tf.tidy(() => {
      if (x instanceof tf.Tensor && x.dtype === 'bool') return (direction > 0 ? any : all)(x, axis, keepDims);
      return avoidingBool(x, (input) => run([input], { axis: normalizeAxes(name, axis, input.rank), keepDims }));
    });
}

/** The largest value over `axis`, or −Infinity of none. Ties share the gradient equally. */
export const max = extremum('Max', 1, (rows) => tf.max(rows, 1));

/** The smallest value over `axis`, or Infinity of none. Ties share the gradient equally. */
export const min = extremum('Min', -1, (rows) => tf.min(rows, 1));

const prodPrimitive = primitive<ReduceAttrs>({
  name: 'Prod',
  forward: ([x], attrs) => reduceBy(x, attrs, 1, (rows) => tf.prod(rows, 1)),
  gradient(dy, { inputs: [x], attrs: { axis } }) {
    // The product of the others, with no division, so that zeros are right.
    const rows = toRows(x, axis);
    const others = mul(cumprod(rows, 1, true), cumprod(rows, 1, true, true));
    const order = [...range(x.rank).filter((i) => !axis.includes(i)), ...axis];
    const movedShape = order.map((i) => x.shape[i]);
    const moved = tf.reshape(mul(others, tf.reshape(dy, [dy.size, 1])), movedShape);
    return transpose(moved, tf.backend_util.getUndoAxesPermutation(order));
  },
});

/** The product over `axis`. An empty one is 1, and the gradient is right at zeros. */
export const prod: Reduction = (x, axis, keepDims = false) =>
  tf.tidy(() => {
    const input = toNumbers(x);
    return prodPrimitive([input], { axis: normalizeAxes('prod', axis, input.rank), keepDims });
  });

/** Whether any value over `axis` is other than 0. */
export const any: Reduction = (x, axis, keepDims) => tf.tidy(() => greater(sum(toDType(x, 'bool'), axis, keepDims), 0));

/** Whether every value over `axis` is other than 0, which holds when there are none. */
export const all: Reduction = (x, axis, keepDims) => tf.tidy(() => equal(sum(logicalNot(x), axis, keepDims), 0));

function position(name: string, ofRows: (rows: tf.Tensor, axis: number) => tf.Tensor) {
  return (x: Numeric, axis = 0): tf.Tensor =>
    tf.tidy(() => {
      const input = detach(toNumbers(x));
      const axes = [normalizeAxis(name, axis, input.rank)];
      if (input.shape[axes[0]] === 0)
        throw new InputError(`${name}: axis ${axis} is empty, so it has no position to give.`);
      const shape = reducedShape(input.shape, { axis: axes, keepDims: false });
      return input.size === 0 ? tf.zeros(shape, 'int32') : tf.reshape(ofRows(toRows(input, axes), 1), shape);
    });
}

/** The position of the first largest value along `axis`. */
export const argMax = position('argMax', tf.argMax);

/** The position of the first smallest value along `axis`. */
export const argMin = position('argMin', tf.argMin);

const finiteOrZero = defineElementwise('FiniteOrZero', { formula: (m, x) => m.select(m.lt(m.abs(x), Infinity), x, 0) });

/** What to subtract before `exp`: the largest value, or 0 if that is infinite. */
const shiftOf = (x: tf.Tensor, axis: Axes): tf.Tensor => finiteOrZero(max(detach(x), axis, true));

/** log Σ exp(x) over `axis`. It is −Infinity, with a gradient of 0, where every value is. */
export const logSumExp: Reduction = (x, axis, keepDims = false) =>
  tf.tidy(() => {
    const input = toFloat(x);
    const shift = shiftOf(input, axis);
    const total = sum(exp(sub(input, shift)), axis, keepDims);
    return add(log(total), tf.reshape(shift, total.shape));
  });

/** Σ weights, or 1 where that is 0. */
function normalizer(weights: tf.Tensor, axis: Axes): tf.Tensor {
  const total = sum(weights, axis, true);
  return add(total, equal(total, 0));
}

/** exp(x) / Σ exp(x) over any `axis`. Where every value is −Infinity, the result is 0 throughout. */
export function softmax(x: Numeric, axis: Axes = -1): tf.Tensor {
  return tf.tidy(() => {
    const input = toFloat(x);
    const weights = exp(sub(input, shiftOf(input, axis)));
    return div(weights, normalizer(weights, axis));
  });
}

/** x − log Σ exp(x) over any `axis`. Where every value is −Infinity, so is the result. */
export function logSoftmax(x: Numeric, axis: Axes = -1): tf.Tensor {
  return tf.tidy(() => {
    const input = toFloat(x);
    const shifted = sub(input, shiftOf(input, axis));
    return sub(shifted, log(normalizer(exp(shifted), axis)));
  });
}
