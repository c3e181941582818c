import type { tf } from '@tensorweave/backend';
import { asDistribution } from '../core/adapters.js';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution } from '../core/distribution.js';
import type { ParameterSpec, Validated } from '../core/parameters.js';
import { show } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side } from '../core/univariate.js';
import { lessEqual } from '../math/ops.js';

/** A distribution of scalars made from the cdf of another. */
export abstract class FromCdf extends Univariate {
  declare readonly distribution: Distribution;

  /** `bounds` names the lower and then the upper bound. */
  protected constructor(
    distribution: Distribution | DistributionLike,
    args: Validated,
    bounds: Record<string, ParameterSpec>,
  ) {
    super();
    this.holdPart('distribution', asDistribution(distribution, `${this.className}: distribution`));
    const { eventShape } = this.distribution;
    if (show(eventShape) !== '[]') this.refuse(`distribution must be of scalars, but has events ${show(eventShape)}.`);
    this.hold(args, bounds);
    const [low, high] = Object.keys(bounds);
    this.require(args, [low, high], `${low} must not exceed ${high}.`, () =>
      lessEqual(this.given[low], this.given[high]),
    );
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    return side === 'lower' ? this.distribution.logCdf(x) : this.distribution.logSurvivalFunction(x);
  }
}
