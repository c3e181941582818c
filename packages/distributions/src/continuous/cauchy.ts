import { random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import type { Shape } from '../core/shapes.js';
import { LOG_PI } from '../math/constants.js';
import { log1pSquare, preciseLog, safeLog } from '../math/guarded.js';
import { add, div, log1p, mul, neg, sqrt, square, sub } from '../math/ops.js';
import { LocationScale } from './location-scale.js';

/** Cauchy distribution: p(x) = 1 / (π · scale · (1 + z²)), with z = (x − loc) / scale. It has no mean or variance. */
export class Cauchy extends LocationScale {
  protected drawStandard(key: RandomKey, shape: Shape): tf.Tensor {
    return tf.tan(mul(Math.PI, sub(random.openUniform(key, shape), 0.5)));
  }

  protected standardLogDensity(z: tf.Tensor): tf.Tensor {
    return sub(-LOG_PI, log1pSquare(z));
  }

  protected standardLogCdf(z: tf.Tensor): tf.Tensor {
    const logAbove = (point: tf.Tensor): tf.Tensor => sub(safeLog(tf.atan2(1, point)), LOG_PI);
    return preciseLog(logAbove(neg(z)), logAbove(z));
  }

  protected standardEntropy(): number {
    return Math.log(4 * Math.PI);
  }

  override mean(): never {
    throw this.noFormula('the mean', 'It has none: use the median.');
  }

  override variance(): never {
    throw this.noFormula('the variance', 'It has none: use the scale.');
  }
}

registerKL(Cauchy, Cauchy, (p, q) => {
  const unit = mul(2, sqrt(p.scale), sqrt(q.scale));
  return log1p(add(square(div(sub(p.scale, q.scale), unit)), square(div(sub(p.loc, q.loc), unit))));
});
