import type { tf } from '@tensorweave/backend';
import { NON_ZERO, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { diagonalMatrix, lastLength, logAbsProduct } from '../math/matrices.js';
import { div, mul } from '../math/ops.js';
import { Linear } from './vector-affine.js';

export interface DiagLinearArgs extends Validated {
  diag: Numeric;
}

/** y = diag ⊙ x. */
export class DiagLinear extends Linear {
  constructor(args: DiagLinearArgs) {
    super();
    this.hold(args, { diag: vector(NON_ZERO) });
  }

  get diag(): tf.Tensor {
    return this.property('diag');
  }

  get eventDims(): number {
    return lastLength(this.given.diag);
  }

  protected fullMatrix(): tf.Tensor {
    return diagonalMatrix(this.given.diag);
  }

  protected map(x: tf.Tensor): tf.Tensor {
    return mul(this.given.diag, x);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return div(y, this.given.diag);
  }

  protected logDet(): tf.Tensor {
    return logAbsProduct(this.given.diag);
  }
}
