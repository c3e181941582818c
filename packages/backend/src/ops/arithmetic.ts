import { InputRangeError } from '@tensorweave/host/internal';
import { defineElementwise, isLiveFloat, mulOrZero } from '../elementwise/define.js';
import { elementwise } from '../elementwise/evaluate.js';
import * as formulas from '../elementwise/formulas.js';
import { alias } from '../engine/identity.js';
import { primitive } from '../engine/primitive.js';
import type { Primitive } from '../engine/primitive.js';
import { asIntegers } from '../elementwise/packed.js';
import type { VectorRule } from '../elementwise/packed.js';
import { tf } from '../tf.js';
import { atAnyRank, sumTo } from './broadcast.js';
import { promote, toNumbers } from './convert.js';
import type { Numeric } from './convert.js';
import { equal, greater, where } from './logic.js';
import type { Unary } from './functions.js';
import type { Binary } from './logic.js';

type Kernel = (a: tf.Tensor, b: tf.Tensor) => tf.Tensor;

function byDType(onFloats: Kernel, onInt32: Kernel): Binary {
  return (a, b) =>
    isLiveFloat(a) && isLiveFloat(b)
      ? onFloats(a, b)
      : tf.tidy(() => {
          const [x, y] = promote(a, b);
          return x.dtype === 'float32' ? onFloats(x, y) : onInt32(x, y);
        });
}

const stock =
  (name: string, kernel: Kernel): Kernel =>
  (a, b) =>
    atAnyRank(name, [a, b], kernel);

/** An exact function of two int32 tensors that some backend's kernel lacks or rounds. */
function onIntegers(name: string, scalar: (a: number, b: number) => number, vector?: VectorRule): Kernel {
  const run = primitive(elementwise(name, { dtype: 'int32', scalar, vector }));
  return (a, b) => run([a, b]);
}

/** `a + b`. Here and in the other arithmetic, an int32 tensor and a whole number give int32. */
export const add: Binary = byDType(
  defineElementwise('Add', { formula: (m, a, b) => m.add(a, b), derivatives: [() => 1, () => 1] }),
  stock('add', tf.add),
);

export const sub: Binary = byDType(
  defineElementwise('Sub', { formula: (m, a, b) => m.sub(a, b), derivatives: [() => 1, () => -1] }),
  stock('sub', tf.sub),
);

export const mul: Binary = byDType(
  defineElementwise('Multiply', { formula: (m, a, b) => m.mul(a, b), derivatives: [(_a, b) => b, (a) => a] }),
  onIntegers('MultiplyIntegers', Math.imul, (a, b) => ({ dtype: 'int32', lanes: asIntegers(a).mul(asIntegers(b)) })),
);

/** `a / b` as float32, for integers too. The gradient never squares `b`, which could overflow. */
export const div: Binary = defineElementwise('RealDiv', {
  formula: (m, a, b) => m.div(a, b),
  derivatives: [(_a, b) => div(1, b), (_a, b, y) => neg(div(y, b))],
});

function remainder(a: number, b: number): number {
  const rest = a % b;
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

/** The remainder with the sign of the divisor, as in Python. */
export const mod: Binary = byDType(
  defineElementwise('Remainder', { scalar: remainder, derivatives: [() => 1, (a, b, y) => round(div(sub(y, a), b))] }),
  onIntegers('RemainderOfIntegers', remainder),
);

/** Keeps the dtype of int32 and float32 tensors, and takes bool as int32. */
function unaryByDType(onFloats: (x: tf.Tensor) => tf.Tensor, onInt32: (x: tf.Tensor) => tf.Tensor) {
  return (x: Numeric): tf.Tensor =>
    tf.tidy(() => {
      const input = toNumbers(x);
      return input.dtype === 'float32' ? onFloats(input) : onInt32(input);
    });
}

export const neg: Unary = unaryByDType(
  defineElementwise('Neg', { formula: (m, x) => m.neg(x), derivatives: [() => -1] }),
  (x) => sub(0, x),
);

/** −1, 0 or 1, and NaN for NaN. */
export const sign: Unary = unaryByDType(
  defineElementwise('Sign', { formula: formulas.sign, derivatives: [() => 0] }),
  (x) => clipByValue(x, -1, 1),
);

/** The nearest whole number, or the even one of two. */
export const round: Unary = unaryByDType(
  defineElementwise('Round', { formula: formulas.round, derivatives: [() => 0] }),
  alias,
);

/** `|x|`, with gradient 0 at 0. */
export const abs: Unary = unaryByDType(
  defineElementwise('Abs', { formula: (m, x) => m.abs(x), derivatives: [(x) => sign(x)] }),
  (x) => maximum(x, neg(x)),
);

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
    throw new InputRangeError(`clipByValue: low (${low}) must not be above high (${high}).`);
  }
  return tf.tidy(() => {
    const input = toNumbers(x);
    return input.dtype === 'float32' ? clipFloats(input, low, high) : minimum(maximum(input, low), high);
  });
}

function integerPower(base: number, exponent: number): number {
  if (exponent < 0) return Math.trunc(base ** exponent);
  let result = 1;
  for (; exponent > 0; exponent >>>= 1, base = Math.imul(base, base))
    if (exponent & 1) result = Math.imul(result, base);
  return result;
}

const powFloats: Primitive<void> = primitive({
  name: 'Pow',
  batching: 'elementwise',
  forward: (inputs) => atAnyRank('pow', inputs, tf.pow),
  gradient(dy, { inputs: [x, n], output }, index) {
    const slope = index === 0 ? mulOrZero(n, pow(x, sub(n, 1))) : mulOrZero(output, tf.log(where(greater(x, 0), x, 1)));
    return sumTo(mulOrZero(dy, slope), (index === 0 ? x : n).shape);
  },
});

/** `a` to the power `b`. The gradients are 0, not NaN, at an exponent or a base of 0. */
export const pow: Binary = byDType((a, b) => powFloats([a, b]), onIntegers('PowOfIntegers', integerPower));
