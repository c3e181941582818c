import type { RandomKey, tf } from '@tensorweave/backend';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution } from '../core/distribution.js';
import { drawAs } from '../core/draws.js';
import { BOUND } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import type { Support } from '../core/univariate.js';
import { clip, equal, logAddExp, where } from '../math/ops.js';
import { isDiscrete } from './events.js';
import { FromCdf } from './from-cdf.js';

export interface ClippedArgs extends Validated {
  minimum: Numeric;
  maximum: Numeric;
}

/** The distribution of X clipped to [minimum, maximum]. At a bound, `logProb` is the log of the mass moved there. */
export class Clipped extends FromCdf {
  constructor(distribution: Distribution | DistributionLike, args: ClippedArgs) {
    super(distribution, args, { minimum: BOUND, maximum: BOUND });
  }

  get minimum(): tf.Tensor {
    return this.property('minimum');
  }

  get maximum(): tf.Tensor {
    return this.property('maximum');
  }

  protected support(): Support {
    const { minimum: low, maximum: high } = this.given;
    return { low, high, inside: clip(0, low, high), kind: 'atoms' };
  }

  override get isReparameterized(): boolean {
    return this.distribution.isReparameterized;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return clip(drawAs(this.distribution, key, shape), this.given.minimum, this.given.maximum);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { minimum: low, maximum: high } = this.given;
    const [atLow, atHigh] = [equal(x, low), equal(x, high)];
    const [inner, beyond] = [this.distribution.logProb(x), this.distribution.logSurvivalFunction(high)];
    const upperMass = isDiscrete(this.distribution) ? logAddExp(beyond, inner) : beyond;
    return where(atLow, where(atHigh, 0, this.distribution.logCdf(low)), where(atHigh, upperMass, inner));
  }

  override median(): tf.Tensor {
    return this.statistic(() => clip(this.distribution.median(), this.given.minimum, this.given.maximum));
  }
}
