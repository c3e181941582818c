import { linalg, ops, tf } from '@tensorweave/backend';
import { matrix, NON_ZERO, REAL, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { column } from '../math/axes.js';
import { diagonalMatrix, lastLength, logAbsProduct, matVec, onColumns } from '../math/matrices.js';
import { add, div, mul, sub } from '../math/ops.js';
import { Linear } from './vector-affine.js';

export interface DiagPlusLowRankLinearArgs extends Validated {
  diag: Numeric;
  /** Of shape `[..., n, k]`. */
  uMatrix: Numeric;
  /** Of shape `[..., n, k]`. */
  vMatrix: Numeric;
}

/** y = (S + U · Vᵀ) · x, with S diagonal. The inverse and the determinant solve only a k by k system. */
export class DiagPlusLowRankLinear extends Linear {
  constructor(args: DiagPlusLowRankLinearArgs) {
    super();
    this.hold(args, { diag: vector(NON_ZERO), uMatrix: matrix(REAL), vMatrix: matrix(REAL) });
    const ending = [this.eventDims, lastLength(this.given.uMatrix)];
    this.requireEnding('uMatrix', ending);
    this.requireEnding('vMatrix', ending);
  }

  get diag(): tf.Tensor {
    return this.property('diag');
  }

  get uMatrix(): tf.Tensor {
    return this.property('uMatrix');
  }

  get vMatrix(): tf.Tensor {
    return this.property('vMatrix');
  }

  get eventDims(): number {
    return lastLength(this.given.diag);
  }

  protected fullMatrix(): tf.Tensor {
    const { diag, uMatrix, vMatrix } = this.given;
    return add(diagonalMatrix(diag), ops.matMul(uMatrix, vMatrix, false, true));
  }

  protected map(x: tf.Tensor): tf.Tensor {
    const { diag, uMatrix, vMatrix } = this.given;
    return add(mul(diag, x), matVec(uMatrix, matVec(ops.matrixTranspose(vMatrix), x)));
  }

  /** Woodbury's identity: S⁻¹y − S⁻¹U · C⁻¹ · VᵀS⁻¹y. */
  protected unmap(y: tf.Tensor): tf.Tensor {
    const { diag, uMatrix, vMatrix } = this.given;
    const scaled = div(y, diag);
    const projected = matVec(ops.matrixTranspose(vMatrix), scaled);
    const solved = onColumns(this.batchShape, projected, (columns) => linalg.solve(this.capacitance(), columns));
    return sub(scaled, div(matVec(uMatrix, solved), diag));
  }

  /** det(S) · det(C). */
  protected logDet(): tf.Tensor {
    return add(logAbsProduct(this.given.diag), linalg.slogdet(this.capacitance())[1]);
  }

  /** C = I + VᵀS⁻¹U. */
  private capacitance(): tf.Tensor {
    const { diag, uMatrix, vMatrix } = this.given;
    return add(tf.eye(lastLength(uMatrix)), ops.matMul(vMatrix, div(uMatrix, column(diag)), true, false));
  }
}
