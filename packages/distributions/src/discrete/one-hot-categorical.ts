import { ops, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { drawAs } from '../core/draws.js';
import { registerKL } from '../core/kl-registry.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { column, sumLast } from '../math/axes.js';
import { weighted } from '../math/guarded.js';
import { equal } from '../math/ops.js';
import { Choice, choiceKL } from './choice.js';
import { CountVector } from './count-vector.js';
import type { LogitsOrProbs } from './logits-or-probs.js';

/** A categorical distribution whose values are one-hot vectors. */
export class OneHotCategorical extends CountVector {
  constructor(args: LogitsOrProbs) {
    super(args);
  }

  protected numChoices(): tf.Tensor {
    return tf.scalar(1);
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return this.toOneHot(drawAs(this.choice(), key, shape));
  }

  /** The value is not checked, so soft labels give the negative cross-entropy. */
  logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => sumLast(weighted(x, this.logits)));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => this.choice().entropy());
  }

  override mode(): tf.Tensor {
    return this.statistic(() => this.toOneHot(this.choice().mode()), this.eventShape);
  }

  private toOneHot(category: tf.Tensor): tf.Tensor {
    return ops.cast(equal(column(category), tf.range(0, this.numCategories, 1, 'int32')), 'int32');
  }
}

registerKL(OneHotCategorical, OneHotCategorical, choiceKL);
registerKL(OneHotCategorical, Choice, choiceKL);
registerKL(Choice, OneHotCategorical, choiceKL);
