import { detach, random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { COUNT } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { COUNTS } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { expectOverCounts, logShareTerm, logTotalTerm } from '../math/counts.js';
import { weighted } from '../math/guarded.js';
import { add, and, equal, floor, greater, maximum, minimum, mul, neg, sub, toCount, where } from '../math/ops.js';
import { logBetaCdf } from '../math/tails.js';
import type { LogitsOrProbs } from './logits-or-probs.js';
import { trialKL, Trials } from './trials.js';

export type TotalCountArgs = LogitsOrProbs & { totalCount: Numeric };

/** The number of successes in n = `totalCount` trials: P(k) = C(n, k) · pᵏ · (1 − p)ⁿ⁻ᵏ. */
export class Binomial extends Trials {
  constructor(args: TotalCountArgs) {
    super(args);
    this.hold(args, { totalCount: COUNT });
  }

  get totalCount(): tf.Tensor {
    return this.property('totalCount');
  }

  protected support(): Support {
    return { ...COUNTS, high: this.given.totalCount };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    // The rarer outcome is drawn, since float32 cannot tell 1 − 10⁻⁹ from 1.
    const { p, q } = this.odds();
    const total = detach(this.given.totalCount);
    const rarer = toCount(random.binomial(key, total, detach(minimum(p, q)), shape));
    return where(greater(p, q), sub(toCount(total), rarer), rarer);
  }

  protected logDensity(k: tf.Tensor): tf.Tensor {
    const { totalCount: n } = this.given;
    const { p, q, logP, logQ } = this.odds();
    const failures = sub(n, k);
    const mixed = sub(add(logShareTerm(k, n, p, logP), logShareTerm(failures, n, q, logQ)), logTotalTerm(n));
    // A run of one outcome may be nearly certain, and its log then keeps relative precision.
    return where(equal(k, 0), weighted(n, logQ), where(equal(failures, 0), weighted(n, logP), mixed));
  }

  protected logTail(k: tf.Tensor, side: Side): tf.Tensor {
    const { logP, logQ } = this.odds();
    const [successes, failures] = [add(k, 1), maximum(detach(sub(this.given.totalCount, k)), 1)];
    return side === 'lower' ? logBetaCdf(failures, successes, logQ, logP) : logBetaCdf(successes, failures, logP, logQ);
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => expectOverCounts(this, (_, logProb) => neg(logProb)));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => mul(this.given.totalCount, this.probs));
  }

  override mode(): tf.Tensor {
    const { totalCount: n } = this.given;
    return this.statistic(() => toCount(minimum(floor(mul(add(n, 1), this.probs)), n)));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => mul(this.mean(), this.odds().q));
  }
}

registerKL(Binomial, Binomial, (p, q) => {
  const rank = Math.max(p.batchShape.length, q.batchShape.length);
  const summed = expectOverCounts(p, (k, logProb) => sub(logProb, q.logProb(k)), rank);
  const exceeds = and(greater(p.totalCount, q.totalCount), greater(p.probs, 0));
  const ofEqualCounts = weighted(p.totalCount, trialKL(p, q));
  return where(equal(p.totalCount, q.totalCount), ofEqualCounts, where(exceeds, Infinity, summed));
});
