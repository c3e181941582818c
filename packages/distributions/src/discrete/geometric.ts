import { random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import type { Shape } from '../core/shapes.js';
import { COUNTS } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { log1mexp, weighted } from '../math/guarded.js';
import { add, div, floor, neg, toCount } from '../math/ops.js';
import type { LogitsOrProbs } from './logits-or-probs.js';
import { trialKL, Trials } from './trials.js';

/** The number of failures before the first success: P(k) = (1 − p)ᵏ · p. */
export class Geometric extends Trials {
  constructor(args: LogitsOrProbs) {
    super(args, 0);
  }

  protected support(): Support {
    return COUNTS;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return toCount(floor(div(random.exponential(key, shape), neg(this.odds().logQ))));
  }

  protected logDensity(k: tf.Tensor): tf.Tensor {
    const { logP, logQ } = this.odds();
    return add(weighted(k, logQ), logP);
  }

  protected logTail(k: tf.Tensor, side: Side): tf.Tensor {
    const logSurvival = weighted(add(k, 1), this.odds().logQ);
    return side === 'lower' ? log1mexp(logSurvival) : logSurvival;
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => div(this.trialEntropy(), this.probs));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => div(this.odds().q, this.probs));
  }

  override mode(): tf.Tensor {
    return this.statistic(() => tf.scalar(0, 'int32'));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => div(this.mean(), this.probs));
  }
}

registerKL(Geometric, Geometric, (p, q) => weighted(div(1, p.probs), trialKL(p, q)));
