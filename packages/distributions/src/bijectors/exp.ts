import type { tf } from '@tensorweave/backend';
import { exp, log } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';

/** y = exp(x), elementwise. */
export class Exp extends ClosedForm {
  protected map(x: tf.Tensor): tf.Tensor {
    return exp(x);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return log(y);
  }

  protected logDet(x: tf.Tensor): tf.Tensor {
    return x;
  }

  protected override image(): [number, number] {
    return [0, Infinity];
  }
}
