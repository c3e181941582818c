import type { tf } from '@tensorweave/backend';
import { TriangularLinear } from '../bijectors/triangular-linear.js';
import { matrix, REAL } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { trailing } from '../core/shapes.js';
import { hasFullDiagonal } from '../math/matrices.js';
import { MultivariateNormal } from './multivariate-normal.js';

export interface MultivariateNormalTriArgs extends Validated {
  /** By default zeros. */
  loc?: Numeric;
  /** Only one triangle is read. */
  scaleTri: Numeric;
  /** By default true. */
  isLower?: boolean;
}

/**
 * A normal vector with covariance A · Aᵀ, for the triangular matrix A = `scaleTri`.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { MultivariateNormalTri } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * using pair = new MultivariateNormalTri({ scaleTri: [[2, 0], [1, 1]] });
 * console.log(pair.covariance().arraySync()); // => [[4, 2], [2, 2]]
 * ```
 */
export class MultivariateNormalTri extends MultivariateNormal {
  readonly isLower: boolean;

  constructor(args: MultivariateNormalTriArgs) {
    super();
    this.allowOnly(MultivariateNormalTri, args, ['loc', 'scaleTri', 'isLower']);
    this.hold(args, { scaleTri: matrix(REAL) });
    this.isLower = args.isLower ?? true;
    this.holdLoc(args, { scaleTri: trailing(this.given.scaleTri.shape, 2) });
    const problem = 'scaleTri must have no 0 on its diagonal.';
    this.require(args, ['scaleTri'], problem, () => hasFullDiagonal(this.given.scaleTri));
  }

  get scaleTri(): tf.Tensor {
    return this.scaleMatrix;
  }

  protected linear(): TriangularLinear {
    return new TriangularLinear({ matrix: this.given.scaleTri, isLower: this.isLower });
  }
}
