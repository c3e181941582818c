import { linalg, ops, tf } from '@tensorweave/backend';
import { diagonalOf, keepEntries, logAbsProduct, triangle } from '../math/matrices.js';
import { add } from '../math/ops.js';
import { UnconstrainedAffine } from './unconstrained-affine.js';

/**
 * y = L · U · x + bias. The argument `matrix` packs both factors: U is its upper triangle, and L the rest, with ones on
 * the diagonal. The inverse costs n² and the determinant n. The property `matrix` is the product.
 */
export class LowerUpperTriangularAffine extends UnconstrainedAffine {
  get lower(): tf.Tensor {
    return this.property('lower', () => this.lowerFactor(), 2);
  }

  get upper(): tf.Tensor {
    return this.property('upper', () => triangle(this.given.matrix, false), 2);
  }

  protected override fullMatrix(): tf.Tensor {
    return ops.matMul(this.lowerFactor(), triangle(this.given.matrix, false));
  }

  protected override solve(columns: tf.Tensor): tf.Tensor {
    return linalg.triangularSolve(this.given.matrix, linalg.triangularSolve(this.lowerFactor(), columns), {
      lower: false,
    });
  }

  protected override logDet(): tf.Tensor {
    return logAbsProduct(diagonalOf(this.given.matrix));
  }

  private lowerFactor(): tf.Tensor {
    return add(
      keepEntries(this.given.matrix, (i, j) => j < i),
      tf.eye(this.eventDims),
    );
  }
}
