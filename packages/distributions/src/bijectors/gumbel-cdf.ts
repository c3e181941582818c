import type { tf } from '@tensorweave/backend';
import { finitePart } from '../math/guarded.js';
import { exp, isInfinite, log, neg, sub, where } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';

/** y = exp(−exp(−x)), the cdf of the standard Gumbel distribution, elementwise. */
export class GumbelCDF extends ClosedForm {
  protected map(x: tf.Tensor): tf.Tensor {
    return exp(neg(exp(neg(x))));
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return neg(log(neg(log(y))));
  }

  protected logDet(x: tf.Tensor): tf.Tensor {
    return sub(neg(finitePart(x)), where(isInfinite(x), Infinity, exp(neg(x))));
  }

  protected override image(): [number, number] {
    return [0, 1];
  }
}
