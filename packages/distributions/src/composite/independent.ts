import { tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { asDistribution } from '../core/adapters.js';
import type { DistributionLike } from '../core/adapters.js';
import { Distribution } from '../core/distribution.js';
import type { EventShape, Input, SampleOptions } from '../core/distribution.js';
import { registerKL, requireAlike } from '../core/kl-registry.js';
import { mapNest } from '../core/nests.js';
import { isShape, leading, show, trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { sumLast } from '../math/axes.js';

/**
 * Treats the last `ndims` batch axes of a distribution as one event, whose log-probability is the sum over them.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Independent, Normal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const vector = new Independent(new Normal({ loc: [0, 0], scale: 1 }), 1);
 * console.log(vector.eventShape, vector.logProb([0, 0]).arraySync()); // => [2] -1.837…
 * ```
 */
export class Independent<Value = tf.Tensor> extends Distribution<Value> {
  declare readonly distribution: Distribution<Value>;
  readonly ndims: number;

  constructor(distribution: Distribution<Value> | DistributionLike<Value>, ndims: number) {
    super();
    const inner = asDistribution(distribution, 'Independent: distribution');
    if (!isShape([ndims]) || ndims > inner.batchShape.length) {
      this.refuse(`ndims must be from 0 to the rank of the batch shape ${show(inner.batchShape)}, got ${ndims}.`);
    }
    this.ndims = ndims;
    this.holdPart('distribution', inner, ndims);
  }

  override get eventShape(): EventShape<Value> {
    const joined = trailing(this.distribution.batchShape, this.ndims);
    return mapNest(this.distribution.eventShape, isShape, (event) => [...joined, ...event]) as EventShape<Value>;
  }

  override get isReparameterized(): boolean {
    return this.distribution.isReparameterized;
  }

  protected draw(key: RandomKey, shape: Shape): Value {
    return this.distribution.sample(this.innerOptions(key, shape));
  }

  protected override drawAndScore(key: RandomKey, shape: Shape): [Value, tf.Tensor] {
    const [value, logProb] = this.distribution.sampleAndLogProb(this.innerOptions(key, shape));
    return [value, sumLast(logProb, this.ndims)];
  }

  logProb(value: Input<Value>): tf.Tensor {
    return this.summed(value, (x) => this.distribution.logProb(x));
  }

  /** log P(Xᵢ ≤ valueᵢ for every i). */
  override logCdf(value: Input<Value>): tf.Tensor {
    return this.summed(value, (x) => this.distribution.logCdf(x));
  }

  override entropy(): tf.Tensor {
    return tf.tidy(() => sumLast(this.distribution.entropy(), this.ndims));
  }

  override mean(): Value {
    return this.distribution.mean();
  }

  override median(): Value {
    return this.distribution.median();
  }

  override mode(): Value {
    return this.distribution.mode();
  }

  override variance(): Value {
    return this.distribution.variance();
  }

  override stddev(): Value {
    return this.distribution.stddev();
  }

  private innerOptions(seed: RandomKey, shape: Shape): SampleOptions {
    return { seed, sampleShape: leading(shape, this.batchShape.length) };
  }

  private summed(value: Input<Value>, perMember: (value: Input<Value>) => tf.Tensor): tf.Tensor {
    if (!isShape(this.eventShape)) return tf.tidy(() => sumLast(perMember(value), this.ndims));
    // A tensor goes on as it came, since a distribution of the user's may index by it.
    const passed = (x: tf.Tensor): Input<Value> => (value instanceof tf.Tensor ? value : x) as Input<Value>;
    return this.evaluate(value, (x) => sumLast(perMember(passed(x)), this.ndims));
  }
}

registerKL(Independent, Independent, (p, q) => {
  requireAlike(p, q);
  requireAlike(p, q, 'ndims', [p.ndims, q.ndims]);
  return sumLast(p.distribution.klDivergence(q.distribution), p.ndims);
});
