import { ops } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { add, logSigmoid, mul, neg } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';

/** y = tanh(x), elementwise. For the density of a saturated action use `TanhNormal`. */
export class Tanh extends ClosedForm {
  protected map(x: tf.Tensor): tf.Tensor {
    return ops.tanh(x);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return ops.atanh(y);
  }

  /** log(1 − tanh² x) = log(4 · σ(2x) · σ(−2x)), which is finite where tanh rounds to 1. */
  protected logDet(x: tf.Tensor): tf.Tensor {
    const twice = mul(2, x);
    return add(2 * Math.LN2, logSigmoid(twice), logSigmoid(neg(twice)));
  }

  protected override image(): [number, number] {
    return [-1, 1];
  }
}
