import type { RandomKey, tf } from '@tensorweave/backend';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution } from '../core/distribution.js';
import { drawAs } from '../core/draws.js';
import { BOUND } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Support } from '../core/univariate.js';
import { TINY } from '../math/constants.js';
import { finitePart } from '../math/guarded.js';
import { abs, clip, equal, maximum, mul, sub, where } from '../math/ops.js';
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
    const inner = this.distribution.logProb(x);
    // The upper bound takes P(X ≥ high), which is more than the survival function if X can have mass right there.
    const upperMass = this.distribution.logSurvivalFunction(isAtomless(this.distribution) ? high : justBelow(high));
    return where(atLow, where(atHigh, 0, this.distribution.logCdf(low)), where(atHigh, upperMass, inner));
  }

  override median(): tf.Tensor {
    return this.statistic(() => clip(this.distribution.median(), this.given.minimum, this.given.maximum));
  }
}

const isAtomless = (distribution: Distribution): boolean =>
  distribution instanceof Univariate && !distribution.isDiscrete && !(distribution instanceof Clipped);

/** One or two float32 steps down. */
const justBelow = (x: tf.Tensor): tf.Tensor => sub(x, maximum(mul(abs(finitePart(x)), 2 ** -23), TINY));
