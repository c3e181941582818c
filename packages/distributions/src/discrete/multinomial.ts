import { detach, ops, random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { COUNT } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { column, concatAxis, sliceAxis, sumLast, toShape } from '../math/axes.js';
import { TINY } from '../math/constants.js';
import { expectOverCounts, logShareTerm, logTotalTerm } from '../math/counts.js';
import { finitePart } from '../math/guarded.js';
import { abs, div, floor, greater, isInfinite, less, maximum, or, sub, toCount, where } from '../math/ops.js';
import { Binomial } from './binomial.js';
import type { TotalCountArgs } from './binomial.js';
import { CountVector } from './count-vector.js';

/** The counts of each category in n = `totalCount` choices: P(x) = n! · ∏ pᵢ^xᵢ / xᵢ!. */
export class Multinomial extends CountVector {
  constructor(args: TotalCountArgs) {
    super(args);
    this.hold(args, { totalCount: COUNT });
  }

  get totalCount(): tf.Tensor {
    return this.property('totalCount');
  }

  protected numChoices(): tf.Tensor {
    return this.given.totalCount;
  }

  /** Splits the count between halves of the categories, then quarters, and so on: log₂ K binomial draws, whatever n is. */
  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const { batchShape, numCategories } = this;
    const depth = Math.ceil(Math.log2(numCategories));
    const padding = tf.zeros([...batchShape, 2 ** depth - numCategories]);
    const probs = concatAxis([detach(this.probs), padding]);
    let counts = toShape(column(detach(this.given.totalCount)), [...shape, 1]);
    for (let level = 0; level < depth; level++) {
      const halves = sumLast(tf.reshape(probs, [...batchShape, 2 ** level, 2, 2 ** (depth - level - 1)]));
      const share = div(sliceAxis(halves, 0, 1), maximum(column(sumLast(halves)), TINY));
      const whole = column(counts);
      const first = ops.cast(random.binomial(random.foldIn(key, level), whole, share, whole.shape), 'float32');
      counts = tf.reshape(concatAxis([first, sub(whole, first)]), [...shape, 2 ** (level + 1)]);
    }
    return toCount(sliceAxis(counts, 0, numCategories));
  }

  logProb(value: Numeric): tf.Tensor {
    const { totalCount } = this.given;
    return this.evaluate(value, (x) => {
      const invalid = or(less(x, 0), greater(x, floor(x)), isInfinite(x));
      const wrongTotal = greater(abs(sub(sumLast(x), totalCount)), 0);
      const logMass = sub(sumLast(this.logTerms(where(invalid, 0, x))), logTotalTerm(totalCount));
      return where(or(ops.any(invalid, -1), wrongTotal), -Infinity, logMass);
    });
  }

  /** The log-mass is a sum of one term per category, and each category's count is binomial. */
  override entropy(): tf.Tensor {
    const { totalCount } = this.given;
    return this.statistic(() => {
      const marginals = new Binomial({ totalCount: column(totalCount), probs: this.probs });
      const meanTerms = expectOverCounts(marginals, (k) => finitePart(this.logTerms(maximum(k, 0))));
      return sub(logTotalTerm(totalCount), sumLast(meanTerms));
    });
  }

  private logTerms(counts: tf.Tensor): tf.Tensor {
    return logShareTerm(counts, column(this.given.totalCount), this.probs, this.logits);
  }
}
