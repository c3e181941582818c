import { ops, random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { COUNTS } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { weighted } from '../math/guarded.js';
import { add, greater, less, mul, sub } from '../math/ops.js';
import type { LogitsOrProbs } from './logits-or-probs.js';
import { trialKL, Trials } from './trials.js';

/** Bernoulli distribution: 1 with probability `probs`, and else 0. */
export class Bernoulli extends Trials {
  constructor(args: LogitsOrProbs) {
    super(args);
  }

  protected support(): Support {
    return { ...COUNTS, high: 1 };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return ops.cast(less(random.openUniform(key, shape), this.probs), 'int32');
  }

  /** The value is not checked, so a soft label between 0 and 1 gives the negative cross-entropy. */
  override logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => this.logDensity(x));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { logP, logQ } = this.odds();
    return add(weighted(x, logP), weighted(sub(1, x), logQ));
  }

  protected logTail(_zero: tf.Tensor, side: Side): tf.Tensor {
    const { logP, logQ } = this.odds();
    return side === 'lower' ? logQ : logP;
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => this.trialEntropy());
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.probs);
  }

  override mode(): tf.Tensor {
    return this.statistic(() => ops.cast(greater(this.logits, 0), 'int32'));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => {
      const { p, q } = this.odds();
      return mul(p, q);
    });
  }
}

registerKL(Bernoulli, Bernoulli, trialKL);
