import type { tf } from '@tensorweave/backend';
import { add, log, log1p, logSigmoid, neg, sigmoid, sub } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';

/** y = 1 / (1 + exp(−x)), elementwise. */
export class Sigmoid extends ClosedForm {
  protected map(x: tf.Tensor): tf.Tensor {
    return sigmoid(x);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return sub(log(y), log1p(neg(y)));
  }

  protected logDet(x: tf.Tensor): tf.Tensor {
    return add(logSigmoid(x), logSigmoid(neg(x)));
  }

  protected override image(): [number, number] {
    return [0, 1];
  }
}
