import { random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import type { Shape } from '../core/shapes.js';
import { add, div, log, logSigmoid, mul, neg, square, sub } from '../math/ops.js';
import { LocationScale } from './location-scale.js';

/** Logistic distribution: P(X ≤ x) = sigmoid((x − loc) / scale). */
export class Logistic extends LocationScale {
  protected drawStandard(key: RandomKey, shape: Shape): tf.Tensor {
    const u = random.openUniform(key, shape);
    return log(div(u, sub(1, u)));
  }

  protected standardLogDensity(z: tf.Tensor): tf.Tensor {
    return add(logSigmoid(z), logSigmoid(neg(z)));
  }

  protected standardLogCdf(z: tf.Tensor): tf.Tensor {
    return logSigmoid(z);
  }

  protected standardEntropy(): number {
    return 2;
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => square(this.stddev()));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => mul(Math.PI / Math.sqrt(3), this.given.scale));
  }
}
