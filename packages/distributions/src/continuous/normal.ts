import { random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import type { Shape } from '../core/shapes.js';
import { logPhi, NORMAL_ENTROPY, normalKL } from '../math/gaussian.js';
import { div, square, sub } from '../math/ops.js';
import { LocationScale } from './location-scale.js';

/**
 * Normal distribution: p(x) = exp(−z² / 2) / (scale · √(2π)), with z = (x − loc) / scale.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Normal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * using normal = new Normal({ loc: [0, 1], scale: 1 });
 * console.log(normal.logProb(0).arraySync()); // => [-0.918…, -1.418…]
 * ```
 */
export class Normal extends LocationScale {
  protected drawStandard(key: RandomKey, shape: Shape): tf.Tensor {
    return random.normal(key, shape);
  }

  protected standardLogDensity(z: tf.Tensor): tf.Tensor {
    return logPhi(z);
  }

  protected standardLogCdf(z: tf.Tensor): tf.Tensor {
    return special.logNdtr(z);
  }

  protected standardEntropy(): number {
    return NORMAL_ENTROPY;
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => square(this.givenScale()));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => this.givenScale());
  }
}

registerKL(Normal, Normal, (p, q) => normalKL(div(sub(p.loc, q.loc), q.scale), sub(p.logScale, q.logScale)));
