import { ops } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { BOUND, PROBABILITY, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { column, sumLast } from '../math/axes.js';
import { safeLog } from '../math/guarded.js';
import { add, div, equal, indicator, mul, sub } from '../math/ops.js';
import { Choice } from './choice.js';

export interface EpsilonGreedyArgs extends Validated {
  preferences: Numeric;
  epsilon: Numeric;
}

/** Any category with probability `epsilon`, and else one of those with the highest preference. */
export class EpsilonGreedy extends Choice {
  constructor(args: EpsilonGreedyArgs) {
    super();
    this.hold(args, { preferences: vector(BOUND), epsilon: PROBABILITY });
    if (this.numCategories === 0) this.refuse('preferences needs at least one category.');
  }

  get preferences(): tf.Tensor {
    return this.property('preferences');
  }

  get epsilon(): tf.Tensor {
    return this.property('epsilon');
  }

  protected logWeights(): tf.Tensor {
    return safeLog(this.normalizedWeights());
  }

  protected override normalizedWeights(): tf.Tensor {
    const { preferences } = this.given;
    const best = indicator(equal(preferences, ops.max(preferences, -1, true)));
    const epsilon = column(this.given.epsilon);
    return add(mul(sub(1, epsilon), div(best, column(sumLast(best)))), div(epsilon, this.numCategories));
  }
}
