import { detach, special, tf } from '@tensorweave/backend';
import { ones } from '../core/shapes.js';
import { sumFirst } from './axes.js';
import { LOG_TWO_PI } from './constants.js';
import { finitePart, weighted } from './guarded.js';
import { abs, add, and, div, exp, floor, greater, less, log, log1p, maximum, mul, sub, where } from './ops.js';

/**
 * k · log(rate) − rate − log Γ(k + 1), for real k > −1. Near rate = k the three terms cancel, and float32 would lose a
 * whole nat by k = 10⁶, so there Stirling's series cancels them on paper.
 */
export function logPoissonTerm(
  k: tf.Tensor,
  rate: tf.Tensor,
  logRate: tf.Tensor,
  logFactorial = special.lgamma(add(k, 1)),
): tf.Tensor {
  const gap = sub(rate, k);
  const near = and(greater(k, 16), less(abs(gap), mul(k, 0.5)));
  const excess = div(gap, k);
  const stirling = add(mul(0.5, add(LOG_TWO_PI, log(k))), div(1 / 12, k));
  const cancelled = sub(mul(k, sub(log1p(excess), excess)), stirling);
  return where(near, cancelled, sub(weighted(k, logRate), rate, logFactorial));
}

/** The Poisson term of `count` at the rate n · p. A multinomial mass is the product of these over that of n at n. */
export function logShareTerm(count: tf.Tensor, total: tf.Tensor, p: tf.Tensor, logP: tf.Tensor): tf.Tensor {
  return logPoissonTerm(count, mul(total, p), add(log(maximum(total, 1)), logP));
}

/** The Poisson term of n at the rate n. */
export const logTotalTerm = (total: tf.Tensor): tf.Tensor => logPoissonTerm(total, total, log(maximum(total, 1)));

const POINTS = 64;

/**
 * E[f(K)] for a count with one peak. It sums 64 counts around the mean, at most half a deviation apart: every count of
 * a narrow distribution, and for a wide one a grid on which the trapezoid rule is exact to rounding.
 */
export function expectOverCounts(
  count: { mean(): tf.Tensor; stddev(): tf.Tensor; logProb(k: tf.Tensor): tf.Tensor },
  f: (k: tf.Tensor, logProb: tf.Tensor) => tf.Tensor,
  rank = 0,
): tf.Tensor {
  const mean = detach(count.mean());
  const stride = maximum(floor(div(count.stddev(), 2)), 1);
  const steps = tf.reshape(tf.range(-POINTS / 2, POINTS / 2), [POINTS, ...ones(Math.max(mean.rank, rank))]);
  const k = add(floor(mean), mul(steps, stride));
  const logProb = count.logProb(k);
  const mass = exp(logProb);
  return div(sumFirst(weighted(mass, f(k, finitePart(logProb)))), sumFirst(mass));
}
