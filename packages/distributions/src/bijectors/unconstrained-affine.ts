import { linalg } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { matrix, REAL, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { leading } from '../core/shapes.js';
import { lastLength, matVec, onColumns } from '../math/matrices.js';
import { add, greater, sub } from '../math/ops.js';
import { VectorAffine } from './vector-affine.js';

export interface AffineArgs extends Validated {
  matrix: Numeric;
  bias: Numeric;
}

/** y = matrix · x + bias, for any invertible matrix. The inverse and the determinant cost n³. */
export class UnconstrainedAffine extends VectorAffine {
  constructor(args: AffineArgs) {
    super();
    this.hold(args, { matrix: matrix(REAL), bias: vector(REAL) });
    this.requireEnding('matrix', [this.eventDims, this.eventDims]);
    this.requireEnding('bias', [this.eventDims]);
    this.require(args, ['matrix'], 'matrix must be invertible.', () => greater(this.logDet(), -Infinity));
  }

  get bias(): tf.Tensor {
    return this.property('bias');
  }

  get eventDims(): number {
    return lastLength(this.given.matrix);
  }

  protected fullMatrix(): tf.Tensor {
    return this.given.matrix;
  }

  /** A⁻¹ · columns. */
  protected solve(columns: tf.Tensor): tf.Tensor {
    return linalg.solve(this.given.matrix, columns);
  }

  protected map(x: tf.Tensor): tf.Tensor {
    return add(matVec(this.fullMatrix(), x), this.given.bias);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    const matrixBatch = leading(this.given.matrix.shape, 2);
    return onColumns(matrixBatch, sub(y, this.given.bias), (columns) => this.solve(columns));
  }

  protected logDet(): tf.Tensor {
    return linalg.slogdet(this.given.matrix)[1];
  }
}
