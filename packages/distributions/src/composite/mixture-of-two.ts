import { ops, random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { asDistribution } from '../core/adapters.js';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution, EventShape, Input } from '../core/distribution.js';
import { drawAs } from '../core/draws.js';
import { PROBABILITY } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { show } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { perEvent } from '../math/axes.js';
import { log1m, logProduct, safeLog } from '../math/guarded.js';
import { add, less, logAddExp, sub, where } from '../math/ops.js';
import { mapEvents } from './events.js';
import { Mixture } from './mixture.js';

export interface MixtureOfTwoArgs<Value = tf.Tensor> extends Validated {
  probA: Numeric;
  componentA: Distribution<Value> | DistributionLike<Value>;
  componentB: Distribution<Value> | DistributionLike<Value>;
}

/** p(x) = probA · a(x) + (1 − probA) · b(x), for components of any two classes. Draws carry no gradient to `probA`. */
export class MixtureOfTwo<Value = tf.Tensor> extends Mixture<Value> {
  declare readonly componentA: Distribution<Value>;
  declare readonly componentB: Distribution<Value>;

  constructor(args: MixtureOfTwoArgs<Value>) {
    super();
    const a = asDistribution(args?.componentA, 'MixtureOfTwo: componentA');
    const b = asDistribution(args.componentB, 'MixtureOfTwo: componentB');
    if (show(a.eventShape) !== show(b.eventShape)) {
      this.refuse(`componentA has the event shape ${show(a.eventShape)}, but componentB ${show(b.eventShape)}.`);
    }
    this.hold(args, { probA: PROBABILITY });
    this.holdPart('componentA', a);
    this.holdPart('componentB', b);
  }

  get probA(): tf.Tensor {
    return this.property('probA');
  }

  override get eventShape(): EventShape<Value> {
    return this.componentA.eventShape;
  }

  protected draw(key: RandomKey, shape: Shape): Value {
    const [choiceKey, keyA, keyB] = random.split(key, 3);
    const isA = less(random.openUniform(choiceKey, shape), this.given.probA);
    const draws = [drawAs(this.componentA, keyA, shape), drawAs(this.componentB, keyB, shape)];
    return mapEvents(this, draws, ([a, b], rank) => where(perEvent(isA, rank), a, b));
  }

  protected mixLogs(
    value: Input<Value>,
    score: (component: Distribution<Value>, x: Input<Value>) => tf.Tensor,
  ): tf.Tensor {
    const { probA } = this.given;
    const [a, b] = [score(this.componentA, value), score(this.componentB, value)];
    return logAddExp(logProduct(safeLog(probA), a), logProduct(log1m(probA), b));
  }

  protected average(term: (component: Distribution<Value>, centre?: unknown) => Value, centre?: Value): Value {
    return mapEvents(this, [term(this.componentA, centre), term(this.componentB, centre)], ([a, b], rank) => {
      const weight = perEvent(this.given.probA, rank);
      return add(ops.mulOrZero(weight, a), ops.mulOrZero(sub(1, weight), b));
    });
  }
}
