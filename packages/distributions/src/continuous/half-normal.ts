import { ops, random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { POSITIVE } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { HALF_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { logPhi, NORMAL_ENTROPY, normalKL } from '../math/gaussian.js';
import { eitherTail, safeLog } from '../math/guarded.js';
import { abs, add, div, log, mul, neg, square, sub } from '../math/ops.js';

export interface HalfNormalArgs extends Validated {
  scale: Numeric;
}

/** The distribution of |X|, for X ~ Normal(0, scale). */
export class HalfNormal extends Univariate {
  constructor(args: HalfNormalArgs) {
    super();
    this.hold(args, { scale: POSITIVE });
  }

  get scale(): tf.Tensor {
    return this.property('scale');
  }

  protected support(): Support {
    return { ...HALF_LINE, inside: this.given.scale };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return mul(this.given.scale, abs(random.normal(key, shape)));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { scale } = this.given;
    return add(logPhi(div(x, scale)), sub(Math.LN2, log(scale)));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const z = div(x, this.given.scale);
    return eitherTail(side, safeLog(ops.erf(mul(z, Math.SQRT1_2))), add(Math.LN2, special.logNdtr(neg(z))));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => add(NORMAL_ENTROPY - Math.LN2, log(this.given.scale)));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => mul(Math.sqrt(2 / Math.PI), this.given.scale));
  }

  override median(): tf.Tensor {
    return this.statistic(() => mul(NORMAL_UPPER_QUARTILE, this.given.scale));
  }

  override mode(): tf.Tensor {
    return this.statistic(() => 0);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => mul(1 - 2 / Math.PI, square(this.given.scale)));
  }
}

const NORMAL_UPPER_QUARTILE = 0.6744897501960817;

registerKL(HalfNormal, HalfNormal, (p, q) => normalKL(0, sub(log(p.scale), log(q.scale))));
