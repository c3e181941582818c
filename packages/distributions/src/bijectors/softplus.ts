import type { tf } from '@tensorweave/backend';
import { add, expm1, log, logSigmoid, neg, softplus } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';

/** y = log(1 + exp(x)), elementwise. */
export class Softplus extends ClosedForm {
  protected map(x: tf.Tensor): tf.Tensor {
    return softplus(x);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return add(y, log(neg(expm1(neg(y)))));
  }

  protected logDet(x: tf.Tensor): tf.Tensor {
    return logSigmoid(x);
  }

  protected override image(): [number, number] {
    return [0, Infinity];
  }
}
