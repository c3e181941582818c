import { detach, random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import type { RateArgs } from '../continuous/exponential.js';
import { registerKL } from '../core/kl-registry.js';
import { NON_NEGATIVE } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { COUNTS, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { expectOverCounts, logPoissonTerm } from '../math/counts.js';
import { safeLog } from '../math/guarded.js';
import { add, floor, neg, sub, toCount } from '../math/ops.js';
import { logGammaTail } from '../math/tails.js';

/** Poisson distribution: P(k) = rateᵏ · exp(−rate) / k!. */
export class Poisson extends Univariate {
  constructor(args: RateArgs) {
    super();
    this.hold(args, { rate: NON_NEGATIVE });
  }

  get rate(): tf.Tensor {
    return this.property('rate');
  }

  protected support(): Support {
    return COUNTS;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return toCount(random.poisson(key, detach(this.given.rate), shape));
  }

  protected logDensity(k: tf.Tensor): tf.Tensor {
    return logPoissonTerm(k, this.given.rate, safeLog(this.given.rate));
  }

  protected logTail(k: tf.Tensor, side: Side): tf.Tensor {
    return logGammaTail(add(k, 1), this.given.rate, side === 'lower' ? 'upper' : 'lower');
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => expectOverCounts(this, (_, logProb) => neg(logProb)));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.given.rate);
  }

  override mode(): tf.Tensor {
    return this.statistic(() => toCount(floor(this.given.rate)));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => this.given.rate);
  }
}

registerKL(Poisson, Poisson, (p, q) => {
  const [mine, theirs] = [p.rate, q.rate];
  // KL is how far the Poisson term of `mine` falls as the rate moves to `theirs`, which large rates keep precise.
  return sub(logPoissonTerm(mine, mine, safeLog(mine)), logPoissonTerm(mine, theirs, safeLog(theirs)));
});
