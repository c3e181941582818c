import { random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { optional, REAL } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { eitherTail, safeLog } from '../math/guarded.js';
import { add, clip, div, greater, less, log, mul, or, square, sub, where } from '../math/ops.js';

export interface UniformArgs extends Validated {
  /** By default 0. */
  low?: Numeric;
  /** By default 1. */
  high?: Numeric;
}

/** Uniform distribution on [low, high]. */
export class Uniform extends Univariate {
  constructor(args: UniformArgs = {}) {
    super();
    this.allowOnly(Uniform, args, ['low', 'high']);
    this.hold(args, { low: optional(REAL, 0), high: optional(REAL, 1) });
    this.require(args, ['low', 'high'], 'low must be less than high.', () => less(this.given.low, this.given.high));
  }

  get low(): tf.Tensor {
    return this.property('low');
  }

  get high(): tf.Tensor {
    return this.property('high');
  }

  protected support(): Support {
    const { low, high } = this.given;
    return { low, high, inside: this.midpoint(), kind: 'closed' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const { low, high } = this.given;
    return clip(add(low, mul(this.width(), random.uniform(key, shape))), low, high);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    // The term in x passes a NaN on.
    return sub(mul(x, 0), log(this.width()));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const logShare = (length: tf.Tensor): tf.Tensor => safeLog(div(length, this.width()));
    return eitherTail(side, logShare(sub(x, this.given.low)), logShare(sub(this.given.high, x)));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => log(this.width()));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.midpoint());
  }

  override median(): tf.Tensor {
    return this.statistic(() => this.midpoint());
  }

  override variance(): tf.Tensor {
    return this.statistic(() => div(square(this.width()), 12));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => div(this.width(), Math.sqrt(12)));
  }

  private width(): tf.Tensor {
    return sub(this.given.high, this.given.low);
  }

  private midpoint(): tf.Tensor {
    return div(add(this.given.low, this.given.high), 2);
  }
}

registerKL(Uniform, Uniform, (p, q) =>
  where(or(less(p.low, q.low), greater(p.high, q.high)), Infinity, sub(q.entropy(), p.entropy())),
);
