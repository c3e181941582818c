import { linalg } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { matrix, REAL } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import {
  diagonalOf,
  hasFullDiagonal,
  lastLength,
  logAbsProduct,
  matVec,
  onColumns,
  triangle,
} from '../math/matrices.js';
import { Linear } from './vector-affine.js';

export interface TriangularLinearArgs extends Validated {
  /** Only one triangle is read. */
  matrix: Numeric;
  /** By default true. */
  isLower?: boolean;
}

/** y = A · x, with A triangular. */
export class TriangularLinear extends Linear {
  readonly isLower: boolean;

  constructor(args: TriangularLinearArgs) {
    super();
    this.allowOnly(TriangularLinear, args, ['matrix', 'isLower']);
    this.hold(args, { matrix: matrix(REAL) });
    this.isLower = args.isLower ?? true;
    this.requireEnding('matrix', [this.eventDims, this.eventDims]);
    this.require(args, ['matrix'], 'matrix must have no 0 on its diagonal.', () => hasFullDiagonal(this.given.matrix));
  }

  get eventDims(): number {
    return lastLength(this.given.matrix);
  }

  protected fullMatrix(): tf.Tensor {
    return triangle(this.given.matrix, this.isLower);
  }

  protected map(x: tf.Tensor): tf.Tensor {
    return matVec(this.fullMatrix(), x);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    const options = { lower: this.isLower };
    return onColumns(this.batchShape, y, (columns) => linalg.triangularSolve(this.given.matrix, columns, options));
  }

  protected logDet(): tf.Tensor {
    return logAbsProduct(diagonalOf(this.given.matrix));
  }
}
