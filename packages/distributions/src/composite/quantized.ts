import { detach, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution } from '../core/distribution.js';
import { drawAs } from '../core/draws.js';
import { optional, toFloat } from '../core/parameters.js';
import type { Numeric, ParameterSpec, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import type { Support } from '../core/univariate.js';
import { logSubExp } from '../math/guarded.js';
import { clip, less, sub, where } from '../math/ops.js';
import { FromCdf } from './from-cdf.js';

export interface QuantizedArgs extends Validated {
  /** A whole number, which takes all the mass below it too. */
  low?: Numeric;
  /** A whole number, which takes all the mass above it too. */
  high?: Numeric;
}

const WHOLE: ParameterSpec = { expected: 'a whole number', accepts: (x) => Math.floor(x) === x };

/** The distribution of ceil(X), limited to [low, high]: P(k) = P(k − 1 < X ≤ k). Draws are float32. */
export class Quantized extends FromCdf {
  constructor(distribution: Distribution | DistributionLike, args: QuantizedArgs = {}) {
    super(distribution, args, { low: optional(WHOLE, -Infinity), high: optional(WHOLE, Infinity) });
    this.allowOnly(Quantized, args, ['low', 'high']);
  }

  get low(): tf.Tensor {
    return this.property('low');
  }

  get high(): tf.Tensor {
    return this.property('high');
  }

  protected support(): Support {
    const { low, high } = this.given;
    return { low, high, inside: clip(0, low, high), kind: 'whole' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const x = toFloat('Quantized: a draw', drawAs(this.distribution, key, shape));
    return detach(clip(tf.ceil(x), this.given.low, this.given.high));
  }

  /** A difference of cdfs on the left and of survival functions on the right, so that neither tail cancels. */
  protected logDensity(k: tf.Tensor): tf.Tensor {
    const [upTo, before] = [this.logCdf(k), this.logCdf(sub(k, 1))];
    const [from, after] = [this.logSurvivalFunction(sub(k, 1)), this.logSurvivalFunction(k)];
    const left = less(upTo, from);
    return logSubExp(where(left, upTo, from), where(left, before, after));
  }
}
