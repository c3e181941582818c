import type { tf } from '@tensorweave/backend';
import { DiagPlusLowRankLinear } from '../bijectors/diag-plus-low-rank-linear.js';
import { matrix, optional, POSITIVE, REAL, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { ones, sameShape, show, trailing } from '../core/shapes.js';
import { MultivariateNormal } from './multivariate-normal.js';

export interface MultivariateNormalDiagPlusLowRankArgs extends Validated {
  /** By default zeros. */
  loc?: Numeric;
  /** By default ones. */
  scaleDiag?: Numeric;
  /** Of shape `[..., n, k]`. */
  scaleUMatrix: Numeric;
  /** By default `scaleUMatrix`. */
  scaleVMatrix?: Numeric;
}

/** A normal vector with covariance A · Aᵀ, for A = diag(scaleDiag) + U · Vᵀ. Scoring a value costs n · k. */
export class MultivariateNormalDiagPlusLowRank extends MultivariateNormal {
  constructor(args: MultivariateNormalDiagPlusLowRankArgs) {
    super();
    this.allowOnly(MultivariateNormalDiagPlusLowRank, args, ['loc', 'scaleDiag', 'scaleUMatrix', 'scaleVMatrix']);
    this.hold(args, { scaleUMatrix: matrix(REAL) });
    const [size, rank] = trailing(this.given.scaleUMatrix.shape, 2);
    this.hold(args, { scaleDiag: optional(vector(POSITIVE), ones(size)) });
    this.holdLoc(args, { scaleUMatrix: [size], scaleDiag: trailing(this.given.scaleDiag.shape, 1) });
    if (args.scaleVMatrix === undefined) return;
    this.hold(args, { scaleVMatrix: matrix(REAL) });
    const found = trailing(this.given.scaleVMatrix.shape, 2);
    if (!sameShape(found, [size, rank])) {
      this.refuse(`scaleVMatrix must end with the axes ${show([size, rank])} of scaleUMatrix, not ${show(found)}.`);
    }
  }

  get scaleDiag(): tf.Tensor {
    return this.property('scaleDiag');
  }

  get scaleUMatrix(): tf.Tensor {
    return this.property('scaleUMatrix');
  }

  get scaleVMatrix(): tf.Tensor {
    return this.given.scaleVMatrix ? this.property('scaleVMatrix') : this.scaleUMatrix;
  }

  protected linear(): DiagPlusLowRankLinear {
    const { scaleDiag: diag, scaleUMatrix: uMatrix, scaleVMatrix: vMatrix = uMatrix } = this.given;
    return new DiagPlusLowRankLinear({ diag, uMatrix, vMatrix });
  }
}
