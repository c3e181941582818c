import { tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { asBijector } from '../bijectors/as-bijector.js';
import type { BijectorLike } from '../bijectors/as-bijector.js';
import { asDistribution } from '../core/adapters.js';
import type { DistributionLike } from '../core/adapters.js';
import type { BatchIndex } from '../core/batch-maps.js';
import type { Bijector } from '../core/bijector.js';
import { Distribution } from '../core/distribution.js';
import { drawAndScoreAs, drawAs } from '../core/draws.js';
import { noKL, registerKL } from '../core/kl-registry.js';
import { sharesEverything } from '../core/ownership.js';
import { toFloat } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import { isShape, leading, ones, padShape, sameShape, show, trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { add, equal, sub, where } from '../math/ops.js';

const outputShapes = new WeakMap<Transformed, Shape>();

/**
 * The distribution of bijector.forward(X): log p(y) = log p(x) + log |det ∂x/∂y|, at x = bijector.inverse(y).
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Exp, Normal, Transformed } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const logNormal = new Transformed(new Normal({ loc: 0, scale: 1 }), new Exp());
 * console.log(logNormal.logProb([1, -1]).arraySync()); // => [-0.918…, -Infinity]
 * ```
 */
export class Transformed extends Distribution {
  declare readonly distribution: Distribution;
  declare readonly bijector: Bijector;

  constructor(distribution: Distribution | DistributionLike, bijector: BijectorLike) {
    super();
    const base = asDistribution(distribution, 'Transformed: distribution');
    const map = asBijector(bijector, 'Transformed: bijector');
    if (!isShape(base.eventShape)) this.refuse('distribution must have one tensor as its value.');
    if (base.eventShape.length !== map.eventNdimsIn) {
      this.refuse(
        `distribution has the event shape ${show(base.eventShape)}, but bijector takes ${map.eventNdimsIn} event axes. ` +
          'Wrap the bijector in Block, or the distribution in Independent.',
      );
    }
    this.holdPart('distribution', base);
    this.holdPart('bijector', map);
  }

  override get batchShape(): Shape {
    return leading(this.outputShape(), this.bijector.eventNdimsOut);
  }

  override get eventShape(): Shape {
    return trailing(this.outputShape(), this.bijector.eventNdimsOut);
  }

  override get isReparameterized(): boolean {
    return this.distribution.isReparameterized;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return this.bijector.forward(this.readBase(drawAs(this.distribution, key, shape)));
  }

  /** Needs no inverse, so it is faster than `logProb` of the draws, and finite where the bijector saturates. */
  protected override drawAndScore(key: RandomKey, shape: Shape): [tf.Tensor, tf.Tensor] {
    const [x, logProb] = drawAndScoreAs(this.distribution, key, shape);
    const [y, logDet] = this.bijector.forwardAndLogDet(this.readBase(x));
    return [y, sub(logProb, logDet)];
  }

  logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (y) => {
      const [x, logDet] = this.bijector.pullBack(y);
      return where(equal(logDet, -Infinity), -Infinity, add(this.distribution.logProb(x), logDet));
    });
  }

  override entropy(): tf.Tensor {
    this.requireAffine('the entropy');
    const origin = (): tf.Tensor => tf.zeros([...this.distribution.eventShape]);
    return this.statistic(() => add(this.distribution.entropy(), this.bijector.forwardLogDetJacobian(origin())));
  }

  override mean(): tf.Tensor {
    this.requireAffine('the mean');
    return this.mapped(() => this.distribution.mean());
  }

  override mode(): tf.Tensor {
    this.requireAffine('the mode');
    return this.mapped(() => this.distribution.mode());
  }

  /** For scalars, since a monotone map keeps the middle in the middle. */
  override median(): tf.Tensor {
    if (this.bijector.eventNdimsIn > 0) throw this.noFormula('the median of vectors');
    return this.mapped(() => this.distribution.median());
  }

  override at(...index: BatchIndex[]): this {
    // The batch that the bijector makes of a single member must come from its own parameters, which can be indexed.
    const single = ones(this.batchShape.length);
    const output = this.bijector.forwardShape([...single, ...this.distribution.eventShape]);
    const fromParameters = padShape(this.bijector.batchShape, single.length);
    if (sameShape(leading(output, this.bijector.eventNdimsOut), fromParameters)) return super.at(...index);
    throw new InputError(
      'Transformed.at: part of the batch lives in tensors that the bijector closes over. Index those.',
    );
  }

  private readBase(x: tf.Tensor): tf.Tensor {
    return toFloat('Transformed: a draw', x);
  }

  private mapped(point: () => tf.Tensor): tf.Tensor {
    return this.statistic(() => this.bijector.forward(this.readBase(point())), this.eventShape);
  }

  private requireAffine(what: string): void {
    if (!this.bijector.isConstantJacobian) throw this.noFormula(`${what}, since its bijector is not affine`);
  }

  private outputShape(): Shape {
    const { batchShape, eventShape } = this.distribution;
    const shape = outputShapes.get(this) ?? this.bijector.forwardShape([...batchShape, ...eventShape]);
    outputShapes.set(this, shape);
    return shape;
  }
}

registerKL(Transformed, Transformed, (p, q) => {
  if (!sharesEverything(p.bijector, q.bijector)) throw noKL(p, q, ' with another bijector');
  return p.distribution.klDivergence(q.distribution);
});
