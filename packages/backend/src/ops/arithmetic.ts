import { defineElementwise } from '../elementwise/define.js';
import * as formulas from '../elementwise/formulas.js';
import { mapOnHost } from '../elementwise/on-host.js';
import { tensorOf } from '../engine/host-data.js';
import { detach } from '../engine/identity.js';
import { primitive } from '../engine/primitive.js';
import { broadcastShapes, sizeOf } from '../shapes.js';
import { tf } from '../tf.js';
import { atAnyRank } from './broadcast.js';
import { promote, toFloat, toNumbers } from './convert.js';
import type { Numeric } from './convert.js';
import { equal, greater, where } from './logic.js';
import type { Binary } from './logic.js';

type Kernel = (a: tf.Tensor, b: tf.Tensor) => tf.Tensor;

function byDType(onFloats: Kernel, onIntegers: Kernel): Binary {
  return (a, b) =>
    tf.tidy(() => {
      const [x, y] = promote(a, b);
      return x.dtype === 'float32' ? onFloats(x, y) : onIntegers(x, y);
    });
}

const stock =
  (name: string, kernel: Kernel): Kernel =>
  (a, b) =>
    atAnyRank(name, [a, b], kernel);

// The cpu backend multiplies integers as doubles, and loses the low bits of a product that wraps.
const mulIntegers = primitive({
  name: 'MultiplyIntegers',
  batching: 'elementwise',
  forward([a, b]) {
    if (tf.getBackend() !== 'cpu') return atAnyRank('mul', [a, b], tf.mul);
    const shape = broadcastShapes('mul', [a.shape, b.shape]);
    return tensorOf(mapOnHost(Math.imul, [a, b], shape, new Int32Array(sizeOf(shape))), shape);
  },
});

/** `a + b`. Here and in the other arithmetic, an int32 tensor and a whole number give int32. */
export const add = byDType(stock('add', tf.add), stock('add', tf.add));
export const sub = byDType(stock('sub', tf.sub), stock('sub', tf.sub));
export const mul = byDType(stock('mul', tf.mul), (a, b) => mulIntegers([a, b]));

/** `a / b` as float32, for integers too. */
export const div: Binary = (a, b) => tf.tidy(() => atAnyRank('div', [toFloat(a), toFloat(b)], tf.div));

export function neg(x: Numeric): tf.Tensor {
  return tf.tidy(() => {
    const input = toNumbers(x);
    return input.dtype === 'float32' ? tf.neg(input) : sub(0, input);
  });
}

const sign = defineElementwise('Sign', { formula: formulas.sign, derivatives: [() => 0] });
const absFloats = defineElementwise('Abs', { formula: (m, x) => m.abs(x), derivatives: [(x) => sign(x)] });

/** `|x|`, with gradient 0 at 0. */
export function abs(x: Numeric): tf.Tensor {
  return tf.tidy(() => {
    const input = toNumbers(x);
    return input.dtype === 'float32' ? absFloats(input) : maximum(input, neg(input));
  });
}

/** 1 where `a > b`, a half at a tie and 0 below. */
const shareOfLarger = defineElementwise('ShareOfLarger', {
  formula: (m, a, b) => m.select(m.lt(b, a), 1, m.select(m.eq(a, b), 0.5, 0)),
  derivatives: [() => 0, () => 0],
});
const firstIsLarger = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => shareOfLarger(a, b);
const secondIsLarger = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => shareOfLarger(b, a);

/** The larger of the two, or NaN if either is. A tie shares the gradient equally. */
export const maximum = byDType(
  defineElementwise('Maximum', { formula: formulas.maximum, derivatives: [firstIsLarger, secondIsLarger] }),
  stock('maximum', tf.maximum),
);

/** The smaller of the two, or NaN if either is. A tie shares the gradient equally. */
export const minimum = byDType(
  defineElementwise('Minimum', { formula: formulas.minimum, derivatives: [secondIsLarger, firstIsLarger] }),
  stock('minimum', tf.minimum),
);

const clipFloats = defineElementwise('Clip', {
  formula: (m, x, low, high) => formulas.minimum(m, formulas.maximum(m, x, low), high),
  derivatives: [
    (x, _low, _high, y) => equal(x, y),
    (x, _low, _high, y) => greater(y, x),
    (x, _low, _high, y) => greater(x, y),
  ],
});

/** Limits `x` to `[low, high]`, which may be tensors. NaN stays NaN, and at a bound the gradient goes to `x`. */
export function clipByValue(x: Numeric, low: Numeric, high: Numeric): tf.Tensor {
  if (typeof low === 'number' && typeof high === 'number' && !(low <= high)) {
    throw new RangeError(`clipByValue: low (${low}) must not be above high (${high}).`);
  }
  return tf.tidy(() => {
    const input = toNumbers(x);
    return input.dtype === 'float32' ? clipFloats(input, low, high) : minimum(maximum(input, low), high);
  });
}

/** `base` to the power `exponent`, as float32. The gradients are 0, not NaN, at an exponent or a base of 0. */
export function pow(base: Numeric, exponent: Numeric): tf.Tensor {
  return tf.tidy(() => {
    const [x, y] = [toFloat(base), toFloat(exponent)];
    const constant = typeof exponent === 'number';
    // Where 0 is raised to 0, a base of 1 gives the same value and no 0 · ∞ in the gradient.
    const safe = constant && exponent !== 0 ? x : where(equal(add(abs(detach(x)), abs(detach(y))), 0), 1, x);
    return atAnyRank('pow', [safe, y], tf.pow);
  });
}
