// Elementary functions. All give float32, keep their relative accuracy near 0, and have right derivatives of any order.
import { defineElementwise } from '../elementwise/define.js';
import type { Derivative } from '../elementwise/define.js';
import * as formulas from '../elementwise/formulas.js';
import type { Formula } from '../elementwise/lanes.js';
import type { tf } from '../tf.js';
import { add, div, minimum, mul, neg, sub } from './arithmetic.js';
import type { Numeric } from './convert.js';
import { equal, greater, where } from './logic.js';
import type { Binary } from './logic.js';

export type Unary = (x: Numeric) => tf.Tensor;

/** A function of one input, with its derivative from the input and the output. */
export function defineUnary(name: string, formula: Formula, derivative: Derivative): Unary {
  const run = defineElementwise(name, { formula, derivatives: [derivative] });
  return (x) => run(x);
}

export const exp: Unary = defineUnary(
  'Exp',
  (m, x) => m.exp(x),
  (_x, y) => y,
);
export const expm1: Unary = defineUnary('Expm1', formulas.expm1, (x) => exp(x));
export const log: Unary = defineUnary(
  'Log',
  (m, x) => m.log(x),
  (x) => reciprocal(x),
);
export const log1p: Unary = defineUnary('Log1p', formulas.log1p, (x) => reciprocal(add(1, x)));
export const sqrt: Unary = defineUnary(
  'Sqrt',
  (m, x) => m.sqrt(x),
  (_x, y) => div(0.5, y),
);
export const square: Unary = defineUnary(
  'Square',
  (m, x) => m.mul(x, x),
  (x) => mul(2, x),
);
export const reciprocal: Unary = defineUnary(
  'Reciprocal',
  (m, x) => m.div(1, x),
  (_x, y) => neg(square(y)),
);

/** σ(x) · σ(−x), which unlike y · (1 − y) keeps its accuracy where the sigmoid saturates. */
const sigmoidSlope: Unary = defineUnary(
  'SigmoidSlope',
  (m, x) => {
    const small = m.exp(m.neg(m.abs(x)));
    const denominator = m.add(1, small);
    return m.div(small, m.mul(denominator, denominator));
  },
  (x, y) => mul(y, tanh(mul(-0.5, x))),
);

export const sigmoid: Unary = defineUnary('Sigmoid', formulas.sigmoid, sigmoidSlope);
export const tanh: Unary = defineUnary('Tanh', formulas.tanh, (x) => mul(4, sigmoidSlope(mul(2, x))));
export const softplus: Unary = defineUnary('Softplus', formulas.softplus, sigmoid);
export const logSigmoid: Unary = defineUnary('LogSigmoid', formulas.logSigmoid, (x) => sigmoid(neg(x)));
export const atanh: Unary = defineUnary('Atanh', formulas.atanh, (x) => reciprocal(mul(sub(1, x), add(1, x))));
export const asinh: Unary = defineUnary('Asinh', formulas.asinh, (x) => reciprocal(sqrt(add(1, square(x)))));
export const elu: Unary = defineUnary('Elu', formulas.elu, (x) => where(greater(x, 0), 1, exp(minimum(x, 1))));

/** The share of `a` in e^a + e^b. Two equal infinities share equally, and stay out of the second derivative. */
function shareOf(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  const gap = sub(a, b);
  return sigmoid(where(equal(gap, gap), gap, where(equal(a, b), 0, NaN)));
}

/** log(e^a + e^b), without overflow. */
export const logAddExp: Binary = defineElementwise('LogAddExp', {
  formula: formulas.logAddExp,
  derivatives: [(a, b) => shareOf(a, b), (a, b) => shareOf(b, a)],
});
