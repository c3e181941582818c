import { ops, tf } from '@tensorweave/backend';
import { Distribution } from '../core/distribution.js';
import type { Shape } from '../core/shapes.js';
import { column } from '../math/axes.js';
import { lastLength } from '../math/matrices.js';
import { greater, mul, sub } from '../math/ops.js';
import { Categorical } from './categorical.js';
import { EXACTLY_ONE, weightName, weightSpecs } from './logits-or-probs.js';
import type { LogitsOrProbs } from './logits-or-probs.js';

/** A distribution of how often each of K categories is chosen, as an int32 vector. */
export abstract class CountVector extends Distribution {
  protected constructor(args: LogitsOrProbs) {
    super();
    this.hold(args, weightSpecs(args) ?? this.refuse(EXACTLY_ONE));
    const name = weightName(args);
    this.require(args, [name], `${name} must leave some category possible in every row.`, () =>
      greater(ops.max(this.choice().logits, -1), -Infinity),
    );
  }

  override get eventShape(): Shape {
    return [this.numCategories];
  }

  get numCategories(): number {
    return lastLength(this.given.logits ?? this.given.probs);
  }

  /** Normalised log-probabilities, of shape `[...batchShape, K]`. */
  get logits(): tf.Tensor {
    return this.property('logits', () => this.choice().logits, 1);
  }

  /** Normalised probabilities, of shape `[...batchShape, K]`. */
  get probs(): tf.Tensor {
    return this.property('probs', () => this.choice().probs, 1);
  }

  /** How many choices are counted, broadcasting with the batch. */
  protected abstract numChoices(): tf.Tensor;

  override mean(): tf.Tensor {
    return this.statistic(() => mul(column(this.numChoices()), this.probs), this.eventShape);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => mul(this.mean(), sub(1, this.probs)), this.eventShape);
  }

  override covariance(): tf.Tensor {
    const { numCategories } = this;
    return this.statistic(() => {
      const row = tf.expandDims(this.probs, this.batchShape.length);
      return mul(column(this.mean()), sub(tf.eye(numCategories), row));
    }, [numCategories, numCategories]);
  }

  /** The distribution of one choice. Call it inside `tidy`. */
  protected choice(): Categorical {
    const { logits, probs } = this.given;
    return new Categorical(logits ? { logits } : { probs });
  }
}
