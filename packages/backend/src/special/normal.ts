import { mulOrZero } from '../elementwise/define.js';
import { add, mul, neg } from '../ops/arithmetic.js';
import { defineUnary, exp, square } from '../ops/functions.js';
import type { Unary } from '../ops/functions.js';
import * as formulas from './formulas.js';

const ERF_SLOPE_AT_0 = 2 / Math.sqrt(Math.PI);

/** The error function, with its relative accuracy kept near 0. */
export const erf: Unary = defineUnary('Erf', formulas.erf, (x) => mul(ERF_SLOPE_AT_0, exp(neg(square(x)))));

/** 1 − erf(x), with its relative accuracy kept in the tail. */
export const erfc: Unary = defineUnary('Erfc', formulas.erfc, (x) => mul(-ERF_SLOPE_AT_0, exp(neg(square(x)))));

/** The inverse of `erf` on [−1, 1]. */
export const erfinv: Unary = defineUnary('Erfinv', formulas.erfinv, (_x, y) => mul(1 / ERF_SLOPE_AT_0, exp(square(y))));

const density: Unary = defineUnary('NormalDensity', formulas.normalDensity, (x, y) => mulOrZero(neg(x), y));

/** Φ(x), the standard normal distribution function. */
export const ndtr: Unary = defineUnary('Ndtr', formulas.ndtr, density);

const logNdtrSlope: Unary = defineUnary('LogNdtrSlope', formulas.logNdtrSlope, (x, y) => mulOrZero(neg(y), add(x, y)));

/** log Φ(x), accurate in both tails. */
export const logNdtr: Unary = defineUnary('LogNdtr', formulas.logNdtr, logNdtrSlope);

/** The inverse of Φ on [0, 1]. */
export const ndtri: Unary = defineUnary('Ndtri', formulas.ndtri, (_p, x) =>
  mul(Math.sqrt(2 * Math.PI), exp(mul(0.5, square(x)))),
);
