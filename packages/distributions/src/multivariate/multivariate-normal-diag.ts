import { special } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { DiagLinear } from '../bijectors/diag-linear.js';
import { registerKL, requireAlike } from '../core/kl-registry.js';
import { optional, POSITIVE, shapeOfValue, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { ones, trailing } from '../core/shapes.js';
import { sumLast } from '../math/axes.js';
import { locationScaleKL } from '../math/gaussian.js';
import { abs, div, square, sub } from '../math/ops.js';
import { MultivariateNormal } from './multivariate-normal.js';

export interface MultivariateNormalDiagArgs extends Validated {
  /** By default zeros. */
  loc?: Numeric;
  /** By default ones. One of the two is needed. */
  scaleDiag?: Numeric;
}

/** A normal vector with independent entries, whose standard deviations are |scaleDiag|. */
export class MultivariateNormalDiag extends MultivariateNormal {
  constructor(args: MultivariateNormalDiagArgs) {
    super();
    this.allowOnly(MultivariateNormalDiag, args, ['loc', 'scaleDiag']);
    if (args?.loc === undefined && args?.scaleDiag === undefined) this.refuse('pass loc, scaleDiag or both.');
    this.hold(args, { scaleDiag: optional(vector(POSITIVE), ones(shapeOfValue(args.loc).at(-1) ?? 1)) });
    this.holdLoc(args, { scaleDiag: trailing(this.given.scaleDiag.shape, 1) });
  }

  get scaleDiag(): tf.Tensor {
    return this.property('scaleDiag');
  }

  protected linear(): DiagLinear {
    return new DiagLinear({ diag: this.given.scaleDiag });
  }

  /** log P(Xᵢ ≤ valueᵢ for every i). */
  override logCdf(value: Numeric): tf.Tensor {
    const { loc, scaleDiag } = this.given;
    return this.evaluate(value, (x) => sumLast(special.logNdtr(div(sub(x, loc), abs(scaleDiag)))));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => square(this.given.scaleDiag), this.eventShape);
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => abs(this.given.scaleDiag), this.eventShape);
  }
}

registerKL(MultivariateNormalDiag, MultivariateNormalDiag, (p, q) => {
  requireAlike(p, q);
  return sumLast(locationScaleKL({ loc: p.loc, scale: p.stddev() }, { loc: q.loc, scale: q.stddev() }));
});
