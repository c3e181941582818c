import { random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import type { Shape } from '../core/shapes.js';
import { EULER_GAMMA } from '../math/constants.js';
import { logCdfOfHazard, safeExp } from '../math/guarded.js';
import { add, div, expm1, isInfinite, log, mul, neg, square, sub, where } from '../math/ops.js';
import { LocationScale } from './location-scale.js';

/** Gumbel distribution of maxima: P(X ≤ x) = exp(−exp(−z)), with z = (x − loc) / scale. */
export class Gumbel extends LocationScale {
  protected drawStandard(key: RandomKey, shape: Shape): tf.Tensor {
    return random.gumbel(key, shape);
  }

  protected standardLogDensity(z: tf.Tensor): tf.Tensor {
    return where(isInfinite(z), -Infinity, sub(this.standardLogCdf(z), z));
  }

  protected standardLogCdf(z: tf.Tensor): tf.Tensor {
    return neg(safeExp(neg(z)));
  }

  protected override standardLogSurvival(z: tf.Tensor): tf.Tensor {
    return logCdfOfHazard(neg(z));
  }

  protected standardEntropy(): number {
    return 1 + EULER_GAMMA;
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.fromStandard(EULER_GAMMA));
  }

  override median(): tf.Tensor {
    return this.statistic(() => this.fromStandard(-Math.log(Math.LN2)));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => square(this.stddev()));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => mul(Math.PI / Math.sqrt(6), this.given.scale));
  }
}

registerKL(Gumbel, Gumbel, (p, q) => {
  const ratio = div(p.scale, q.scale);
  const gap = div(sub(p.loc, q.loc), q.scale);
  return add(sub(gap, log(ratio)), mul(EULER_GAMMA, sub(ratio, 1)), expm1(sub(special.lgamma(add(ratio, 1)), gap)));
});
