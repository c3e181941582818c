import { defineElementwise, mulOrZero } from '../elementwise/define.js';
import { add, div, mul, neg, sub } from '../ops/arithmetic.js';
import type { Numeric } from '../ops/convert.js';
import { defineUnary, log } from '../ops/functions.js';
import type { Unary } from '../ops/functions.js';
import type { Binary } from '../ops/logic.js';
import type { tf } from '../tf.js';
import * as formulas from './formulas.js';
import * as scalars from './scalars.js';
import { defineSmooth, numericDerivative } from './smooth.js';

const polygamma: Binary = defineElementwise('Polygamma', {
  scalar: scalars.polygamma,
  derivatives: [undefined, (order, x) => polygamma(add(order, 1), x)],
});

/** ψ(x), the derivative of `lgamma`. */
export const digamma: Unary = defineUnary('Digamma', formulas.digamma, (x) => polygamma(1, x));

/** log |Γ(x)|. */
export const lgamma: Unary = defineUnary('Lgamma', formulas.lgamma, digamma);

const lbetaSlope = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => sub(digamma(a), digamma(add(a, b)));

/** log |B(a, b)|, which stays accurate when one argument dwarfs the other. */
export const lbeta: Binary = defineElementwise('Lbeta', {
  formula: formulas.lbeta,
  derivatives: [(a, b) => lbetaSlope(a, b), (a, b) => lbetaSlope(b, a)],
});

const gammaDensity: Binary = defineElementwise('GammaDensity', {
  scalar: scalars.gammaDensity,
  derivatives: [
    (a, x, y) => mulOrZero(y, sub(log(x), digamma(a))),
    (a, x, y) => mulOrZero(y, sub(div(sub(a, 1), x), 1)),
  ],
});
const gammaincSlope = defineSmooth('GammaincSlope', scalars.incompleteGammaSlope, 2);

/** The regularised lower incomplete gamma function P(a, x). */
export const gammainc: Binary = defineElementwise('Gammainc', {
  scalar: (a, x) => scalars.incompleteGamma(a, x, true),
  derivatives: [(a, x) => gammaincSlope(a, x), (a, x) => gammaDensity(a, x)],
});

/** The regularised upper incomplete gamma function Q(a, x) = 1 − P(a, x). */
export const gammaincc: Binary = defineElementwise('Gammaincc', {
  scalar: (a, x) => scalars.incompleteGamma(a, x, false),
  derivatives: [(a, x) => neg(gammaincSlope(a, x)), (a, x) => neg(gammaDensity(a, x))],
});

type Ternary = (a: Numeric, b: Numeric, x: Numeric) => tf.Tensor;

const betaDensity: Ternary = defineElementwise('BetaDensity', {
  scalar: scalars.betaDensity,
  derivatives: [
    (a, b, x, y) => mulOrZero(y, sub(log(x), lbetaSlope(a, b))),
    (a, b, x, y) => mulOrZero(y, sub(log(sub(1, x)), lbetaSlope(b, a))),
    (a, b, x, y) => mul(y, add(div(sub(a, 1), x), div(sub(1, b), sub(1, x)))),
  ],
});

/** The regularised incomplete beta function I(x; a, b). */
export const betainc: Ternary = defineElementwise('Betainc', {
  scalar: scalars.incompleteBeta,
  derivatives: [
    numericDerivative('Betainc', scalars.incompleteBeta, 0),
    numericDerivative('Betainc', scalars.incompleteBeta, 1),
    (a, b, x) => betaDensity(a, b, x),
  ],
});
