// Formulas with a singular point or a branch. Each masks its input as well as its output, because the backward pass
// multiplies the unused branch by zero, and 0 · ∞ is NaN.
import { detach, special } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import {
  abs,
  add,
  and,
  equal,
  exp,
  greater,
  isInfinite,
  less,
  lessEqual,
  greaterEqual,
  log,
  log1p,
  mul,
  neg,
  not,
  notEqual,
  square,
  sub,
  where,
} from './ops.js';

/** log x, and −∞ with no gradient from 0 down. */
export function safeLog(x: tf.Tensor): tf.Tensor {
  const zero = lessEqual(x, 0);
  return where(zero, -Infinity, log(where(zero, 1, x)));
}

/** log(1 − x), and −∞ with no gradient from 1 up. */
export function log1m(x: tf.Tensor): tf.Tensor {
  const one = greaterEqual(x, 1);
  return where(one, -Infinity, log1p(neg(where(one, 0, x))));
}

/** log(1 − exp(x)) for x ≤ 0, and −∞ with no gradient from 0 up. */
export function log1mexp(x: tf.Tensor): tf.Tensor {
  const zero = greaterEqual(x, 0);
  return where(zero, -Infinity, special.log1mexp(where(zero, -1, x)));
}

/** log(exp(a) − exp(b)) for a ≥ b, either of which may be −∞. */
export function logSubExp(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  return add(a, log1mexp(sub(b, finitePart(a))));
}

/** exp x, with no gradient where it overflows. */
export function safeExp(x: tf.Tensor): tf.Tensor {
  const overflows = greater(x, 88.72);
  return where(overflows, Infinity, exp(where(overflows, 0, x)));
}

/** log(1 − exp(−h)), given log h, which stays exact where h itself would underflow. */
export function logCdfOfHazard(logHazard: tf.Tensor): tf.Tensor {
  const small = less(logHazard, -20);
  return where(small, logHazard, special.log1mexp(safeExp(where(small, 0, logHazard))));
}

/** log(1 + x²), without overflow. */
export function log1pSquare(x: tf.Tensor): tf.Tensor {
  const size = abs(x);
  const huge = greater(size, 1e9);
  return where(huge, mul(2, log(where(huge, size, 1))), log1p(square(where(huge, 0, x))));
}

/** `x`, with 0 in place of infinities. */
export const finitePart = (x: tf.Tensor): tf.Tensor => where(isInfinite(x), 0, x);

/** weight · logValue, where 0 · ∞ is 0. */
export function weighted(weight: tf.Tensor, logValue: tf.Tensor): tf.Tensor {
  const infinite = isInfinite(logValue);
  const finite = mul(weight, where(infinite, 0, logValue));
  return where(and(infinite, notEqual(weight, 0)), detach(mul(weight, logValue)), finite);
}

/** −p log p, given log p. */
export const entropyTerm = (logP: tf.Tensor): tf.Tensor => neg(mul(exp(logP), finitePart(logP)));

/** p log(p / q), given the logs: 0 where p is 0, and else ∞ where q is. */
export function klTerm(logP: tf.Tensor, logQ: tf.Tensor): tf.Tensor {
  const unbounded = and(equal(logQ, -Infinity), not(equal(logP, -Infinity)));
  return where(unbounded, Infinity, mul(exp(logP), sub(finitePart(logP), finitePart(logQ))));
}

/** log p to relative precision, given log p and log(1 − p): near p = 1 it comes from the complement. */
export function preciseLog(logP: tf.Tensor, logComplement: tf.Tensor): tf.Tensor {
  const nearOne = less(logComplement, logP);
  return where(nearOne, log1p(neg(exp(where(nearOne, logComplement, -1)))), logP);
}

/** The log of the tail on `side`, to relative precision, given the logs of both. */
export function eitherTail(side: 'lower' | 'upper', logLower: tf.Tensor, logUpper: tf.Tensor): tf.Tensor {
  return side === 'lower' ? preciseLog(logLower, logUpper) : preciseLog(logUpper, logLower);
}
