import { random } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { POSITIVE } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { HALF_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { logCdfOfHazard } from '../math/guarded.js';
import { add, div, expm1, log, mul, neg, square, sub } from '../math/ops.js';

export interface RateArgs extends Validated {
  rate: Numeric;
}

/** Exponential distribution on x ≥ 0: p(x) = rate · exp(−rate · x). */
export class Exponential extends Univariate {
  constructor(args: RateArgs) {
    super();
    this.hold(args, { rate: POSITIVE });
  }

  get rate(): tf.Tensor {
    return this.property('rate');
  }

  protected support(): Support {
    return HALF_LINE;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return div(random.exponential(key, shape), this.given.rate);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    return sub(log(this.given.rate), mul(this.given.rate, x));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const { rate } = this.given;
    return side === 'lower' ? logCdfOfHazard(add(log(rate), log(x))) : neg(mul(rate, x));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => sub(1, log(this.given.rate)));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => div(1, this.given.rate));
  }

  override median(): tf.Tensor {
    return this.statistic(() => div(Math.LN2, this.given.rate));
  }

  override mode(): tf.Tensor {
    return this.statistic(() => 0);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => square(this.mean()));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => this.mean());
  }
}

registerKL(Exponential, Exponential, (p, q) => {
  const logRatio = sub(log(q.rate), log(p.rate));
  return sub(expm1(logRatio), logRatio);
});
