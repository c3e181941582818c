import { random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import type { Shape } from '../core/shapes.js';
import { abs, add, div, exp, less, log, log1p, mul, neg, square, sub, where } from '../math/ops.js';
import { LocationScale } from './location-scale.js';

/** Laplace distribution: p(x) = exp(−|z|) / (2 · scale), with z = (x − loc) / scale. */
export class Laplace extends LocationScale {
  protected drawStandard(key: RandomKey, shape: Shape): tf.Tensor {
    const u = sub(mul(2, random.openUniform(key, shape)), 1);
    return mul(tf.sign(u), neg(log(abs(u))));
  }

  protected standardLogDensity(z: tf.Tensor): tf.Tensor {
    return sub(-Math.LN2, abs(z));
  }

  protected standardLogCdf(z: tf.Tensor): tf.Tensor {
    return where(less(z, 0), sub(z, Math.LN2), log1p(mul(-0.5, exp(neg(z)))));
  }

  protected standardEntropy(): number {
    return 1 + Math.LN2;
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => mul(2, square(this.given.scale)));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => mul(Math.SQRT2, this.given.scale));
  }
}

registerKL(Laplace, Laplace, (p, q) => {
  const gap = abs(sub(p.loc, q.loc));
  const meanDistance = add(gap, mul(p.scale, exp(neg(div(gap, p.scale)))));
  return add(sub(div(meanDistance, q.scale), 1), sub(q.logScale, p.logScale));
});
