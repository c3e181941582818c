// Logs of the incomplete gamma and beta functions, which stay finite where the functions themselves underflow.
import { detach, special } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import type { Side } from '../core/univariate.js';
import { logPoissonTerm } from './counts.js';
import { eitherTail, log1m } from './guarded.js';
import { add, div, equal, exp, greater, less, lessEqual, log, minimum, mul, neg, or, sub, where } from './ops.js';

/** Below this a tail is over 11 deviations out, where a few terms of its continued fraction reach float32 accuracy. */
const FAR = 1e-30;

/** 1 + t₁ / (1 + t₂ / (1 + …)). */
const continuedFraction = (terms: tf.Tensor[]): tf.Tensor =>
  terms.slice(0, -1).reduceRight((rest, term) => add(1, div(term, rest)), add(1, terms[terms.length - 1]));

function logFarGammaTail(a: tf.Tensor, x: tf.Tensor, side: Side): tf.Tensor {
  const logLeading = logPoissonTerm(a, x, log(x));
  if (side === 'lower') {
    const terms = [0, 1, 2].flatMap((m) => [
      neg(mul(div(add(a, m), add(a, 2 * m)), div(x, add(a, 2 * m + 1)))),
      mul(div(m + 1, add(a, 2 * m + 1)), div(x, add(a, 2 * m + 2))),
    ]);
    return sub(logLeading, log(continuedFraction(terms)));
  }
  const denominator = (m: number): tf.Tensor => add(sub(x, a), 2 * m + 1);
  const terms = [1, 2].map((m) => div(div(mul(m, sub(a, m)), denominator(m - 1)), denominator(m)));
  return sub(add(logLeading, log(a)), log(denominator(0)), log(continuedFraction(terms)));
}

/** The log of one tail of Gamma(a, 1) at x ≥ 0. */
export function logGammaTail(a: tf.Tensor, x: tf.Tensor, side: Side): tf.Tensor {
  const [lower, upper] = [special.gammainc(a, x), special.gammaincc(a, x)];
  const far = less(side === 'lower' ? lower : upper, FAR);
  const value = where(far, logFarGammaTail(a, x, side), eitherTail(side, log(lower), log(upper)));
  return where(lessEqual(x, 0), side === 'lower' ? -Infinity : 0, value);
}

function betaFraction(a: tf.Tensor, b: tf.Tensor, x: tf.Tensor): tf.Tensor {
  const terms = [0, 1, 2].flatMap((m) => [
    neg(mul(div(add(a, m), add(a, 2 * m)), div(add(a, b, m), add(a, 2 * m + 1)), x)),
    mul(div(m + 1, add(a, 2 * m + 1)), div(sub(b, m + 1), add(a, 2 * m + 2)), x),
  ]);
  return continuedFraction(terms);
}

/**
 * log P(X ≤ x) for X ~ Beta(a, b), given log x and log(1 − x). The upper tail is the same call with both pairs swapped.
 */
export function logBetaCdf(a: tf.Tensor, b: tf.Tensor, logPoint: tf.Tensor, logComplement: tf.Tensor): tf.Tensor {
  const [atZero, atOne] = [equal(logPoint, -Infinity), equal(logComplement, -Infinity)];
  const [logX, logY] = [logPoint, logComplement].map((value) => where(or(atZero, atOne), -Math.LN2, value));
  const logLeading = sub(add(mul(a, logX), mul(b, logY)), special.lbeta(a, b));
  const tailOf = (swapped: tf.Tensor, point: tf.Tensor): tf.Tensor =>
    special.betainc(where(swapped, b, a), where(swapped, a, b), point);

  // Rounding x to float32 costs I(x) the density times x, and 1 − I(1 − x) the density times 1 − x. Take the cheaper.
  const [x, y] = [exp(logX), exp(logY)];
  const pastHalf = greater(x, y);
  const rough = tailOf(pastHalf, detach(where(pastHalf, y, x)));
  const roughCdf = where(pastHalf, sub(1, rough), rough);
  const densityTimesGap = sub(exp(sub(logLeading, logY)), exp(sub(logLeading, logX)));
  const swapped = greater(add(densityTimesGap, mul(2, roughCdf)), 1);

  const point = where(swapped, y, x);
  const tail = tailOf(swapped, point);
  const far = less(minimum(point, tail), FAR);
  const [first, second] = [where(swapped, b, a), where(swapped, a, b)];
  const farValue = sub(logLeading, log(first), log(betaFraction(first, second, point)));
  const logTail = where(far, farValue, log(tail));
  const value = where(swapped, log1m(exp(logTail)), logTail);
  return where(atZero, -Infinity, where(atOne, 0, value));
}
