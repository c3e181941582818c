import type { tf } from '@tensorweave/backend';
import { NON_ZERO, optional, REAL } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import { abs, add, div, exp, log, mul, sub } from '../math/ops.js';
import { ClosedForm } from './closed-form.js';
import type { ShiftArgs } from './shift.js';

export type ScalarAffineArgs = ShiftArgs &
  ({ scale?: Numeric; logScale?: undefined } | { logScale: Numeric; scale?: undefined });

/** y = scale · x + shift, elementwise. The scale is 1 by default, and may be negative. */
export class ScalarAffine extends ClosedForm {
  constructor(args: ScalarAffineArgs) {
    super({ isConstantJacobian: true });
    this.allowOnly(ScalarAffine, args, ['shift', 'scale', 'logScale']);
    this.hold(args, { shift: REAL });
    if (args.logScale === undefined) this.hold(args, { scale: optional(NON_ZERO, 1) });
    else if (args.scale === undefined) this.hold(args, { logScale: REAL });
    else this.refuse('pass scale or logScale, not both.');
  }

  get shift(): tf.Tensor {
    return this.property('shift');
  }

  get scale(): tf.Tensor {
    return this.property('scale', () => this.factor());
  }

  /** log |scale|. */
  get logScale(): tf.Tensor {
    return this.property('logScale', () => this.logDet());
  }

  protected map(x: tf.Tensor): tf.Tensor {
    return add(mul(this.factor(), x), this.given.shift);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return div(sub(y, this.given.shift), this.factor());
  }

  protected logDet(): tf.Tensor {
    return this.given.logScale ?? log(abs(this.given.scale));
  }

  private factor(): tf.Tensor {
    return this.given.scale ?? exp(this.given.logScale);
  }
}
