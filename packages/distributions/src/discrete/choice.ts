import { detach, ops, random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import type { Distribution } from '../core/distribution.js';
import { registerKL, requireAlike } from '../core/kl-registry.js';
import type { Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { COUNTS, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { column, sumLast } from '../math/axes.js';
import { eitherTail, entropyTerm, klTerm, safeLog } from '../math/guarded.js';
import { lastLength } from '../math/matrices.js';
import { add, greater, lessEqual, not, where } from '../math/ops.js';
import { pick } from '../math/pick.js';

/** A choice among the categories 0 to K − 1, which lie along the last axis of the parameters. */
export abstract class Choice extends Univariate {
  /** Log-probabilities up to a constant, of shape `[..., K]`. */
  protected abstract logWeights(): tf.Tensor;

  get numCategories(): number {
    return lastLength(this.weightParameter());
  }

  /** Normalised log-probabilities, of shape `[...batchShape, K]`. */
  get logits(): tf.Tensor {
    return this.property('logits', () => this.logProbs(), 1);
  }

  /** Normalised probabilities, of shape `[...batchShape, K]`. */
  get probs(): tf.Tensor {
    return this.property('probs', () => this.normalizedWeights(), 1);
  }

  /** In a constructor: refuses a row of the named parameters that leaves nothing to choose. */
  protected requirePossible(args: Validated, ...names: string[]): void {
    const problem = `${names.join(' and ')} must leave some category possible in every row.`;
    if (this.numCategories === 0) this.refuse(problem);
    this.require(args, names, problem, () => greater(ops.max(this.logWeights(), -1), -Infinity));
  }

  /** The logs of the weights, for a class that takes `logits` or `probs`. */
  protected givenLogWeights(): tf.Tensor {
    return this.given.logits ?? safeLog(this.given.probs);
  }

  protected normalizedWeights(): tf.Tensor {
    return ops.softmax(this.logWeights(), -1);
  }

  protected support(): Support {
    return { ...COUNTS, high: this.numCategories - 1 };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return ops.argMax(add(detach(this.logProbs()), random.gumbel(key, [...shape, this.numCategories])), -1);
  }

  protected logDensity(k: tf.Tensor): tf.Tensor {
    return pick(this.logProbs(), k);
  }

  protected logTail(k: tf.Tensor, side: Side): tf.Tensor {
    const logProbs = this.logProbs();
    const upTo = lessEqual(tf.range(0, this.numCategories), column(k));
    const logSum = (included: tf.Tensor): tf.Tensor => ops.logSumExp(where(included, logProbs, -Infinity), -1);
    return eitherTail(side, logSum(upTo), logSum(not(upTo)));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => sumLast(entropyTerm(this.logProbs())));
  }

  /** The first of the most probable categories. */
  override mode(): tf.Tensor {
    return this.statistic(() => ops.argMax(detach(this.logWeights()), -1));
  }

  protected logProbs(): tf.Tensor {
    return ops.logSoftmax(this.logWeights(), -1);
  }

  private weightParameter(): tf.Tensor {
    const { logits, probs, preferences } = this.given;
    return logits ?? probs ?? preferences;
  }
}

/** The KL divergence between two choices, given as anything with normalised `logits`. */
export function choiceKL(p: Distribution & { logits: tf.Tensor }, q: Distribution & { logits: tf.Tensor }): tf.Tensor {
  const [mine, theirs] = [p.logits, q.logits];
  requireAlike(p, q, 'number of categories', [lastLength(mine), lastLength(theirs)]);
  return sumLast(klTerm(mine, theirs));
}

registerKL(Choice, Choice, choiceKL);
