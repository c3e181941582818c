import type { tf } from '@tensorweave/backend';
import { LOG_TWO_PI } from './constants.js';
import { add, div, expm1, log, mul, square, sub } from './ops.js';
import type { Operand } from './ops.js';

/** log φ(z), of the standard normal density. */
export const logPhi = (z: tf.Tensor): tf.Tensor => sub(-0.5 * LOG_TWO_PI, mul(0.5, square(z)));

export const NORMAL_ENTROPY = 1.4189385332046727;

/** The KL divergence between two normals, elementwise, given the gap of their means over the second's scale. */
export function normalKL(standardGap: Operand, logScaleRatio: tf.Tensor): tf.Tensor {
  return sub(mul(0.5, add(square(standardGap), expm1(mul(2, logScaleRatio)))), logScaleRatio);
}

/** The same for two things that have a normal's `loc` and `scale`. */
export function locationScaleKL(
  p: { loc: tf.Tensor; scale: tf.Tensor },
  q: { loc: tf.Tensor; scale: tf.Tensor },
): tf.Tensor {
  const { scale } = q;
  return normalKL(div(sub(p.loc, q.loc), scale), sub(log(p.scale), log(scale)));
}
