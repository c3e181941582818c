// The standard normal distribution restricted to an interval [a, b]. Bounds are finite, though they may be huge.
import { detach, special, tf } from '@tensorweave/backend';
import { column, sumLast } from './axes.js';
import { ALMOST_ONE, TINY } from './constants.js';
import { logPhi } from './gaussian.js';
import { logSubExp, safeLog } from './guarded.js';
import {
  abs,
  add,
  clip,
  div,
  exp,
  greater,
  less,
  log,
  log1p,
  logAddExp,
  maximum,
  minimum,
  mul,
  neg,
  sqrt,
  square,
  sub,
  where,
} from './ops.js';
import { gaussLegendre } from './quadrature.js';

/** log(Φ(b) − Φ(a)) to relative precision. `width` is b − a, computed before the bounds were rounded. */
export function logNormalMass(a: tf.Tensor, b: tf.Tensor, width: tf.Tensor): tf.Tensor {
  const middle = div(add(a, b), 2);
  // Φ is precise on the left, so an interval on the right is mirrored.
  const mirrored = greater(middle, 0);
  const wide = logSubExp(special.logNdtr(where(mirrored, neg(a), b)), special.logNdtr(where(mirrored, neg(b), a)));
  // Across a narrow interval the two ends would cancel, and the midpoint rule with one correction is exact.
  const isNarrow = less(mul(width, add(1, abs(middle))), 0.25);
  const narrow = add(logPhi(middle), safeLog(width), log1p(div(sub(square(mul(width, middle)), square(width)), 24)));
  return where(isNarrow, narrow, wide);
}

/** The z with log Φ(z) = logP, also where Φ underflows. */
function logNdtrInverse(logP: tf.Tensor): tf.Tensor {
  const target = detach(logP);
  const depth = mul(-2, minimum(target, -60));
  const asymptote = neg(sqrt(sub(depth, log(mul(2 * Math.PI, depth)))));
  const guess = where(less(target, -60), asymptote, special.ndtri(clip(exp(target), TINY, ALMOST_ONE)));
  // One Newton step refines the guess, and carries the gradient.
  const logCdf = special.logNdtr(guess);
  const slope = where(less(guess, -30), sub(neg(guess), div(1, guess)), exp(sub(logPhi(guess), logCdf)));
  return sub(guess, div(sub(logCdf, logP), slope));
}

/** The point below which lies the share `u` of the interval's mass. */
export function truncatedQuantile(a: tf.Tensor, b: tf.Tensor, width: tf.Tensor, u: tf.Tensor): tf.Tensor {
  const mirrored = greater(add(a, b), 0);
  const logBelow = special.logNdtr(where(mirrored, neg(b), a));
  const logShare = log(where(mirrored, sub(1, u), u));
  const z = logNdtrInverse(logAddExp(logBelow, add(logShare, logNormalMass(a, b, width))));
  return where(mirrored, neg(z), z);
}

/**
 * The mean, variance and entropy, by quadrature over offsets from the peak. The closed forms subtract terms of size a²
 * to get a variance of size 1 / a², which float32 cannot do in a tail.
 */
export function truncatedMoments(
  a: tf.Tensor,
  b: tf.Tensor,
  width: tf.Tensor,
): { mean: tf.Tensor; variance: tf.Tensor; entropy: tf.Tensor } {
  const peak = clip(tf.zerosLike(a), a, b);
  // This far from the peak the density has fallen by a factor of e²⁰.
  const reach = detach(div(40, add(abs(peak), sqrt(add(square(peak), 40)))));
  const start = maximum(where(less(b, 0), neg(width), sub(a, peak)), neg(reach));
  const length = sub(minimum(where(greater(a, 0), width, sub(b, peak)), reach), start);
  const { nodes, weights } = gaussLegendre();
  const offset = add(column(start), mul(column(length), tf.tensor1d(nodes)));
  const energy = mul(offset, add(column(peak), div(offset, 2)));
  const mass = mul(tf.tensor1d(weights), exp(neg(energy)));
  const total = sumLast(mass);
  const expect = (values: tf.Tensor): tf.Tensor => div(sumLast(mul(mass, values)), total);
  const meanOffset = expect(offset);
  return {
    mean: add(peak, meanOffset),
    variance: expect(square(sub(offset, column(meanOffset)))),
    entropy: add(expect(energy), log(mul(total, length))),
  };
}
