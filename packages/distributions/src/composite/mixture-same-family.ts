import { ops, random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { asDistribution } from '../core/adapters.js';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution, EventShape, Input } from '../core/distribution.js';
import { drawAs } from '../core/draws.js';
import { show } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { Choice } from '../discrete/choice.js';
import { perEvent } from '../math/axes.js';
import { logProduct } from '../math/guarded.js';
import { pick } from '../math/pick.js';
import { againstLastAxis, mapEvents } from './events.js';
import { Mixture } from './mixture.js';

export interface MixtureSameFamilyArgs<Value = tf.Tensor> {
  /** Chooses among K components. */
  mixtureDistribution: Choice;
  /** Has the K components along its last batch axis. */
  componentsDistribution: Distribution<Value> | DistributionLike<Value>;
}

/**
 * p(x) = Σₖ wₖ · pₖ(x), over components of one class. Draws carry no gradient to the weights.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Categorical, MixtureSameFamily, Normal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const mixture = new MixtureSameFamily({
 *   mixtureDistribution: new Categorical({ probs: [2, 1] }),
 *   componentsDistribution: new Normal({ loc: [0, 10], scale: 1 }),
 * });
 * console.log(mixture.mean().arraySync()); // => 3.33…
 * ```
 */
export class MixtureSameFamily<Value = tf.Tensor> extends Mixture<Value> {
  declare readonly mixtureDistribution: Choice;
  declare readonly componentsDistribution: Distribution<Value>;

  constructor(args: MixtureSameFamilyArgs<Value>) {
    super();
    const { mixtureDistribution, componentsDistribution } = args ?? {};
    const components = asDistribution(componentsDistribution, 'MixtureSameFamily: componentsDistribution');
    if (!(mixtureDistribution instanceof Choice)) this.refuse('mixtureDistribution must be a Categorical.');
    if (components.batchShape.at(-1) !== mixtureDistribution.numCategories) {
      this.refuse(
        `mixtureDistribution has ${mixtureDistribution.numCategories} categories, so the batch shape of ` +
          `componentsDistribution must end with that, but is ${show(components.batchShape)}.`,
      );
    }
    this.holdPart('mixtureDistribution', mixtureDistribution);
    this.holdPart('componentsDistribution', components, 1);
  }

  override get eventShape(): EventShape<Value> {
    return this.componentsDistribution.eventShape;
  }

  protected draw(key: RandomKey, shape: Shape): Value {
    const [choiceKey, drawKey] = random.split(key);
    const chosen = drawAs(this.mixtureDistribution, choiceKey, shape);
    const draws = drawAs(this.componentsDistribution, drawKey, [...shape, this.mixtureDistribution.numCategories]);
    return mapEvents(this, [draws], ([all], rank) => pick(all, chosen, rank));
  }

  protected mixLogs(
    value: Input<Value>,
    score: (component: Distribution<Value>, x: Input<Value>) => tf.Tensor,
  ): tf.Tensor {
    const scores = score(this.componentsDistribution, againstLastAxis(this, value));
    return ops.logSumExp(logProduct(this.mixtureDistribution.logits, scores), -1);
  }

  protected average(term: (component: Distribution<Value>, centre?: unknown) => Value, centre?: Value): Value {
    const terms = term(this.componentsDistribution, centre && againstLastAxis(this, centre));
    return mapEvents(this, [terms], ([x], rank) =>
      ops.sum(ops.mulOrZero(perEvent(this.mixtureDistribution.probs, rank), x), -1 - rank),
    );
  }
}
