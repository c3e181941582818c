import type { tf } from '@tensorweave/backend';
import { POSITIVE, REAL } from '../core/parameters.js';
import type { Numeric, ParameterSpec, Validated } from '../core/parameters.js';
import { exp, log, softplus, sub } from '../math/ops.js';
import { Normal } from './normal.js';

export interface LogStddevNormalArgs extends Validated {
  loc: Numeric;
  logScale: Numeric;
  /** A soft ceiling: the log of the scale becomes m − softplus(m − logScale), with m = log(maxScale). */
  maxScale?: Numeric;
}

/** A normal distribution given by the log of its scale, as a network outputs it. */
export class LogStddevNormal extends Normal {
  constructor(args: LogStddevNormalArgs) {
    super({ ...args, scale: 1 }); // `specs` leaves this scale out
    this.allowOnly(LogStddevNormal, args, ['loc', 'logScale', 'maxScale']);
    if (args.maxScale !== undefined) this.hold(args, { maxScale: POSITIVE });
  }

  protected override specs(): Record<string, ParameterSpec> {
    return { loc: REAL, logScale: REAL };
  }

  protected override givenLogScale(): tf.Tensor {
    const { logScale, maxScale } = this.given;
    if (!maxScale) return logScale;
    const ceiling = log(maxScale);
    return sub(ceiling, softplus(sub(ceiling, logScale)));
  }

  protected override givenScale(): tf.Tensor {
    return exp(this.givenLogScale());
  }
}
