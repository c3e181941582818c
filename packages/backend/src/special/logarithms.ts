import { defineElementwise, mulOrZero } from '../elementwise/define.js';
import { abs, add, div, sign } from '../ops/arithmetic.js';
import { defineUnary, expm1, log, log1p, reciprocal } from '../ops/functions.js';
import type { Unary } from '../ops/functions.js';
import { equal, logicalAnd, where } from '../ops/logic.js';
import type { Binary } from '../ops/logic.js';
import type { tf } from '../tf.js';
import * as formulas from './formulas.js';

/** log(1 − exp(−|x|)). */
export const log1mexp: Unary = defineUnary('Log1mexp', formulas.log1mexp, (x) =>
  div(where(equal(x, 0), 1, sign(x)), expm1(abs(x))),
);

/** The slope of x · logarithm in x, taken as 0 where the product is 0 · ∞. */
const finiteAtZero = (x: tf.Tensor, logarithm: tf.Tensor): tf.Tensor =>
  where(logicalAnd(equal(x, 0), equal(logarithm, -Infinity)), 0, logarithm);

/** x · log(y), and 0 where x is. */
export const xlogy: Binary = defineElementwise('Xlogy', {
  formula: formulas.xlogy,
  derivatives: [(x, y) => finiteAtZero(x, log(y)), (x, y) => mulOrZero(x, reciprocal(y))],
});

/** x · log(1 + y), and 0 where x is. */
export const xlog1py: Binary = defineElementwise('Xlog1py', {
  formula: formulas.xlog1py,
  derivatives: [(x, y) => finiteAtZero(x, log1p(y)), (x, y) => mulOrZero(x, reciprocal(add(1, y)))],
});
