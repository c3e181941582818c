import { special } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { LOG_TWO_PI } from './constants.js';
import { add, div, greater, log, mul, square, sub, where } from './ops.js';

/** The entropy of Gamma(a, 1). Its terms cancel for large a, where a series takes over. */
export function gammaEntropy(a: tf.Tensor): tf.Tensor {
  const large = greater(a, 20);
  const r = div(1, a);
  const series = sub(mul(0.5, sub(1 + LOG_TWO_PI, log(r))), div(r, 3), div(square(r), 12), div(mul(r, r, r), 90));
  return where(large, series, add(a, special.lgamma(a), mul(sub(1, a), special.digamma(a))));
}
