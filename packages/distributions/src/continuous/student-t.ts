import { random, special, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { POSITIVE } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { NORMAL_ENTROPY } from '../math/gaussian.js';
import { log1mexp, log1pSquare } from '../math/guarded.js';
import {
  abs,
  add,
  div,
  exp,
  greater,
  less,
  log,
  maximum,
  minimum,
  mul,
  neg,
  sqrt,
  square,
  sub,
  where,
} from '../math/ops.js';
import { logBetaCdf } from '../math/tails.js';
import { LocationScale } from './location-scale.js';
import type { LocationScaleArgs } from './location-scale.js';

export interface StudentTArgs extends LocationScaleArgs {
  /** Degrees of freedom. */
  df: Numeric;
}

/** Student's t distribution: p(x) ∝ (1 + z² / df)^(−(df + 1) / 2), with z = (x − loc) / scale. */
export class StudentT extends LocationScale {
  constructor(args: StudentTArgs) {
    super(args);
    this.hold(args, { df: POSITIVE });
  }

  get df(): tf.Tensor {
    return this.property('df');
  }

  protected drawStandard(key: RandomKey, shape: Shape): tf.Tensor {
    const [normalKey, gammaKey] = random.split(key);
    const half = div(this.given.df, 2);
    const logSpread = mul(0.5, sub(log(half), random.loggamma(gammaKey, half, shape)));
    // With df far below 1, a draw may otherwise overflow.
    return mul(random.normal(normalKey, shape), exp(minimum(logSpread, 80)));
  }

  protected standardLogDensity(z: tf.Tensor): tf.Tensor {
    const { df } = this.given;
    return sub(mul(-0.5, add(df, 1), log1pSquare(div(z, sqrt(df)))), this.logNormalizer());
  }

  protected standardLogCdf(z: tf.Tensor): tf.Tensor {
    const { df } = this.given;
    // At the centre the cdf is a straight line, whose slope the beta function would give as 0 · ∞.
    const central = less(abs(z), mul(1e-3, minimum(sqrt(df), 1)));
    const line = log(add(0.5, mul(z, exp(neg(this.logNormalizer())))));
    const t = div(z, sqrt(df));
    const logBothTails = logBetaCdf(div(df, 2), tf.scalar(0.5), neg(log1pSquare(t)), neg(log1pSquare(div(1, t))));
    const logTail = sub(logBothTails, Math.LN2);
    return where(central, line, where(less(z, 0), logTail, log1mexp(logTail)));
  }

  protected standardEntropy(): tf.Tensor {
    const { df } = this.given;
    const [half, next] = [div(df, 2), div(add(df, 1), 2)];
    const exact = add(mul(next, sub(special.digamma(next), special.digamma(half))), this.logNormalizer());
    // The two digammas cancel as df grows.
    const r = div(1, maximum(df, 1));
    return where(greater(df, 30), add(NORMAL_ENTROPY, r, div(square(r), 4), div(mul(r, r, r), -6)), exact);
  }

  /** NaN for df ≤ 1, where there is none. */
  override mean(): tf.Tensor {
    return this.statistic(() => where(greater(this.given.df, 1), this.given.loc, NaN));
  }

  /** Infinite for 1 < df ≤ 2, and NaN below. */
  override variance(): tf.Tensor {
    const { df, scale } = this.given;
    return this.statistic(() =>
      where(greater(df, 2), mul(square(scale), div(df, sub(df, 2))), where(greater(df, 1), Infinity, NaN)),
    );
  }

  private logNormalizer(): tf.Tensor {
    const { df } = this.given;
    return add(mul(0.5, log(df)), special.lbeta(div(df, 2), 0.5));
  }
}
