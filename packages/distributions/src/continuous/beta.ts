import { random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { POSITIVE } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { column, concatAxis } from '../math/axes.js';
import { ALMOST_ONE, TINY } from '../math/constants.js';
import { log1m, safeLog, weighted } from '../math/guarded.js';
import {
  add,
  and,
  clip,
  div,
  greater,
  greaterEqual,
  less,
  lessEqual,
  log,
  mul,
  sigmoid,
  sub,
  where,
} from '../math/ops.js';
import { dirichletEntropy, dirichletKL } from '../math/simplex.js';
import { logBetaCdf } from '../math/tails.js';

export interface BetaArgs extends Validated {
  alpha: Numeric;
  beta: Numeric;
}

/** Beta distribution on [0, 1]: p(x) = x^(alpha − 1) · (1 − x)^(beta − 1) / B(alpha, beta). */
export class Beta extends Univariate {
  constructor(args: BetaArgs) {
    super();
    this.hold(args, { alpha: POSITIVE, beta: POSITIVE });
  }

  get alpha(): tf.Tensor {
    return this.property('alpha');
  }

  get beta(): tf.Tensor {
    return this.property('beta');
  }

  /** `alpha` and `beta` along a last axis, as the Dirichlet of (X, 1 − X) has them. */
  get concentration(): tf.Tensor {
    return this.lend('concentration', () => concatAxis([column(this.alpha), column(this.beta)]));
  }

  protected support(): Support {
    return { low: 0, high: 1, inside: 0.5, kind: 'closed' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const [first, second] = random.split(key);
    const { alpha, beta } = this.given;
    const logOdds = sub(random.loggamma(first, alpha, shape), random.loggamma(second, beta, shape));
    // A draw that rounded to a bound could have an infinite log-density.
    return clip(sigmoid(logOdds), TINY, ALMOST_ONE);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { alpha, beta } = this.given;
    const logKernel = add(weighted(sub(alpha, 1), safeLog(x)), weighted(sub(beta, 1), log1m(x)));
    return sub(logKernel, special.lbeta(alpha, beta));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const { alpha, beta } = this.given;
    return side === 'lower' ? logBetaCdf(alpha, beta, log(x), log1m(x)) : logBetaCdf(beta, alpha, log1m(x), log(x));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => dirichletEntropy(this.concentration));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => div(this.given.alpha, this.total()));
  }

  /** NaN where the density is flat or has two peaks. */
  override mode(): tf.Tensor {
    const { alpha, beta } = this.given;
    return this.statistic(() => {
      const interior = and(greater(alpha, 1), greater(beta, 1));
      const falls = and(lessEqual(alpha, 1), greaterEqual(beta, 1), less(alpha, beta));
      const rises = and(lessEqual(beta, 1), greaterEqual(alpha, 1), less(beta, alpha));
      const peak = div(sub(alpha, 1), sub(this.total(), 2));
      return where(interior, peak, where(falls, 0, where(rises, 1, NaN)));
    });
  }

  override variance(): tf.Tensor {
    return this.statistic(() => div(mul(this.mean(), div(this.given.beta, this.total())), add(this.total(), 1)));
  }

  private total(): tf.Tensor {
    return add(this.given.alpha, this.given.beta);
  }
}

registerKL(Beta, Beta, (p, q) => dirichletKL(p.concentration, q.concentration));
