import { random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { POSITIVE } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { HALF_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { EULER_GAMMA, TINY } from '../math/constants.js';
import { logCdfOfHazard, safeExp, safeLog, weighted } from '../math/guarded.js';
import { add, div, exp, expm1, greater, less, log, log1p, maximum, mul, neg, square, sub, where } from '../math/ops.js';
import type { Operand } from '../math/ops.js';

export interface WeibullArgs extends Validated {
  concentration: Numeric;
  scale: Numeric;
}

/** Weibull distribution on x ≥ 0: P(X > x) = exp(−(x / scale)^concentration). */
export class Weibull extends Univariate {
  constructor(args: WeibullArgs) {
    super();
    this.hold(args, { concentration: POSITIVE, scale: POSITIVE });
  }

  get concentration(): tf.Tensor {
    return this.property('concentration');
  }

  get scale(): tf.Tensor {
    return this.property('scale');
  }

  protected support(): Support {
    return { ...HALF_LINE, inside: this.given.scale };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return maximum(this.fromLogHazard(neg(random.gumbel(key, shape))), TINY);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { concentration: k, scale } = this.given;
    const logZ = safeLog(div(x, scale));
    return sub(add(log(div(k, scale)), weighted(sub(k, 1), logZ)), safeExp(weighted(k, logZ)));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const logHazard = weighted(this.given.concentration, safeLog(div(x, this.given.scale)));
    return side === 'lower' ? logCdfOfHazard(logHazard) : neg(safeExp(logHazard));
  }

  override entropy(): tf.Tensor {
    const { concentration: k, scale } = this.given;
    return this.statistic(() => add(mul(EULER_GAMMA, sub(1, div(1, k))), log(div(scale, k)), 1));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => mul(this.given.scale, exp(this.logMoment(1))));
  }

  override median(): tf.Tensor {
    return this.statistic(() => this.fromLogHazard(Math.log(Math.LN2)));
  }

  override mode(): tf.Tensor {
    const { concentration: k } = this.given;
    return this.statistic(() => where(greater(k, 1), this.fromLogHazard(log1p(div(-1, k))), 0));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => {
      // log Γ(1 + 2r) − 2 log Γ(1 + r) cancels for small r = 1 / concentration, where its series in ζ takes over.
      const r = div(1, maximum(this.given.concentration, 1));
      const series = LOG_MOMENT_SERIES.reduceRight<Operand>((rest, term) => add(term, mul(r, rest)), 0);
      const direct = sub(this.logMoment(2), mul(2, this.logMoment(1)));
      return mul(square(this.mean()), expm1(where(less(r, 0.05), mul(square(r), series), direct)));
    });
  }

  /** log E[(X / scale)ⁿ]. */
  private logMoment(n: number): tf.Tensor {
    return special.lgamma(add(1, div(n, this.given.concentration)));
  }

  private fromLogHazard(logHazard: Operand): tf.Tensor {
    return mul(this.given.scale, exp(div(logHazard, this.given.concentration)));
  }
}

/** (−1)ⁿ ζ(n) (2ⁿ − 2) / n, from n = 2. */
const LOG_MOMENT_SERIES = [1.6449341, -2.4041138, 3.7881313, -6.2215665, 10.512545];
