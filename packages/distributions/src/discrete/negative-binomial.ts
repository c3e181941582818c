import { detach, random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { POSITIVE } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { COUNTS } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { weighted } from '../math/guarded.js';
import { add, div, floor, log, maximum, mul, sub, toCount } from '../math/ops.js';
import { logBetaCdf } from '../math/tails.js';
import type { TotalCountArgs } from './binomial.js';
import { Trials } from './trials.js';

/**
 * The number of successes before r = `totalCount` failures, where r need not be whole:
 * P(k) = Γ(k + r) / (k! · Γ(r)) · pᵏ · (1 − p)ʳ.
 */
export class NegativeBinomial extends Trials {
  constructor(args: TotalCountArgs) {
    super(args, 1);
    this.hold(args, { totalCount: POSITIVE });
  }

  get totalCount(): tf.Tensor {
    return this.property('totalCount');
  }

  protected support(): Support {
    return COUNTS;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const [gammaKey, poissonKey] = random.split(key);
    const rate = mul(random.gamma(gammaKey, detach(this.given.totalCount), shape), this.successesPerFailure());
    return toCount(random.poisson(poissonKey, detach(rate), shape));
  }

  protected logDensity(k: tf.Tensor): tf.Tensor {
    const { totalCount: r } = this.given;
    const { logP, logQ } = this.odds();
    return sub(add(weighted(k, logP), mul(r, logQ)), special.lbeta(add(k, 1), r), log(add(k, r)));
  }

  protected logTail(k: tf.Tensor, side: Side): tf.Tensor {
    const { totalCount: r } = this.given;
    const { logP, logQ } = this.odds();
    return side === 'lower' ? logBetaCdf(r, add(k, 1), logQ, logP) : logBetaCdf(add(k, 1), r, logP, logQ);
  }

  override mean(): tf.Tensor {
    return this.statistic(() => mul(this.given.totalCount, this.successesPerFailure()));
  }

  override mode(): tf.Tensor {
    return this.statistic(() =>
      toCount(floor(mul(maximum(sub(this.given.totalCount, 1), 0), this.successesPerFailure()))),
    );
  }

  override variance(): tf.Tensor {
    return this.statistic(() => div(this.mean(), this.odds().q));
  }

  private successesPerFailure(): tf.Tensor {
    const { p, q } = this.odds();
    return div(p, q);
  }
}
