import { random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { POSITIVE } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { HALF_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { TINY } from '../math/constants.js';
import { logPoissonTerm } from '../math/counts.js';
import { gammaEntropy } from '../math/gamma-entropy.js';
import { safeLog } from '../math/guarded.js';
import { add, div, expm1, less, log, maximum, mul, sqrt, sub, where } from '../math/ops.js';
import { logGammaTail } from '../math/tails.js';

export interface GammaArgs extends Validated {
  concentration: Numeric;
  rate: Numeric;
}

/** Gamma distribution on x ≥ 0: p(x) = rateᵃ · xᵃ⁻¹ · exp(−rate · x) / Γ(a), with a = concentration. */
export class Gamma extends Univariate {
  constructor(args: GammaArgs) {
    super();
    this.hold(args, { concentration: POSITIVE, rate: POSITIVE });
  }

  get concentration(): tf.Tensor {
    return this.property('concentration');
  }

  get rate(): tf.Tensor {
    return this.property('rate');
  }

  protected support(): Support {
    return HALF_LINE;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    // A draw that underflowed to 0 would have an infinite log-density.
    return maximum(div(random.gamma(key, this.given.concentration, shape), this.given.rate), TINY);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { concentration: a, rate } = this.given;
    const logRate = log(rate);
    return add(logRate, logPoissonTerm(sub(a, 1), mul(rate, x), add(logRate, safeLog(x)), special.lgamma(a)));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    return logGammaTail(this.given.concentration, mul(this.given.rate, x), side);
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => sub(gammaEntropy(this.given.concentration), log(this.given.rate)));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => div(this.given.concentration, this.given.rate));
  }

  /** NaN for a concentration under 1, where the density has no maximum. */
  override mode(): tf.Tensor {
    const { concentration: a, rate } = this.given;
    return this.statistic(() => where(less(a, 1), NaN, div(sub(a, 1), rate)));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => div(this.mean(), this.given.rate));
  }

  override stddev(): tf.Tensor {
    return this.statistic(() => div(sqrt(this.given.concentration), this.given.rate));
  }
}

registerKL(Gamma, Gamma, (p, q) => {
  const [a, b, logRatio] = [p.concentration, q.concentration, sub(log(q.rate), log(p.rate))];
  const ofShapes = add(mul(sub(a, b), special.digamma(a)), sub(special.lgamma(b), special.lgamma(a)));
  return add(ofShapes, sub(mul(a, expm1(logRatio)), mul(b, logRatio)));
});
