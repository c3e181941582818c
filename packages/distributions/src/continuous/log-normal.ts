import { random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { POSITIVE, REAL } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { HALF_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { locationScaleKL, logPhi, NORMAL_ENTROPY } from '../math/gaussian.js';
import { add, div, exp, expm1, log, mul, neg, square, sub } from '../math/ops.js';
import type { LocationScaleArgs } from './location-scale.js';

/** The distribution of exp(X), for X ~ Normal(loc, scale). */
export class LogNormal extends Univariate {
  constructor(args: LocationScaleArgs) {
    super();
    this.hold(args, { loc: REAL, scale: POSITIVE });
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get scale(): tf.Tensor {
    return this.property('scale');
  }

  protected support(): Support {
    return { ...HALF_LINE, kind: 'open' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return exp(add(this.given.loc, mul(this.given.scale, random.normal(key, shape))));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const logX = log(x);
    return sub(logPhi(this.toStandard(logX)), log(this.given.scale), logX);
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const z = this.toStandard(log(x));
    return special.logNdtr(side === 'lower' ? z : neg(z));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => add(NORMAL_ENTROPY, log(this.given.scale), this.given.loc));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => exp(add(this.given.loc, div(square(this.given.scale), 2))));
  }

  override median(): tf.Tensor {
    return this.statistic(() => exp(this.given.loc));
  }

  override mode(): tf.Tensor {
    return this.statistic(() => exp(sub(this.given.loc, square(this.given.scale))));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => mul(expm1(square(this.given.scale)), square(this.mean())));
  }

  private toStandard(logX: tf.Tensor): tf.Tensor {
    return div(sub(logX, this.given.loc), this.given.scale);
  }
}

registerKL(LogNormal, LogNormal, locationScaleKL);
