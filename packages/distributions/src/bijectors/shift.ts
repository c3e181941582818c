import type { tf } from '@tensorweave/backend';
import { REAL } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { add, sub } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';

export interface ShiftArgs extends Validated {
  shift: Numeric;
}

/** y = x + shift, elementwise. */
export class Shift extends ClosedForm {
  constructor(args: ShiftArgs) {
    super({ isConstantJacobian: true });
    this.hold(args, { shift: REAL });
  }

  get shift(): tf.Tensor {
    return this.property('shift');
  }

  protected map(x: tf.Tensor): tf.Tensor {
    return add(x, this.given.shift);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return sub(y, this.given.shift);
  }

  protected logDet(): number {
    return 0;
  }
}
