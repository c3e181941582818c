import type { tf } from '@tensorweave/backend';
import { column, sumLast } from '../math/axes.js';
import { safeLog } from '../math/guarded.js';
import { div } from '../math/ops.js';
import { Choice } from './choice.js';
import { EXACTLY_ONE, weightName, weightSpecs } from './logits-or-probs.js';
import type { LogitsOrProbs } from './logits-or-probs.js';

/**
 * Category k of 0 to K − 1, with probability `probs[k]` = softmax(`logits`)[k]. Both are normalised for you.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Categorical } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * using die = new Categorical({ probs: [1, 4, 1] });
 * console.log(die.prob(1).arraySync(), die.mode().arraySync()); // => 0.666… 1
 * ```
 */
export class Categorical extends Choice {
  constructor(args: LogitsOrProbs) {
    super();
    this.hold(args, weightSpecs(args) ?? this.refuse(EXACTLY_ONE));
    this.requirePossible(args, weightName(args));
  }

  protected logWeights(): tf.Tensor {
    return this.givenLogWeights();
  }

  /** The total is taken before the logs, so that a probability of 0 has its gradient too. */
  protected override logProbs(): tf.Tensor {
    const { probs } = this.given;
    return probs ? safeLog(this.normalizedWeights()) : super.logProbs();
  }

  protected override normalizedWeights(): tf.Tensor {
    const { probs } = this.given;
    return probs ? div(probs, column(sumLast(probs))) : super.normalizedWeights();
  }
}
