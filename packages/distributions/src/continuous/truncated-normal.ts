import { random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { BOUND, POSITIVE, REAL } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { logPhi } from '../math/gaussian.js';
import { eitherTail } from '../math/guarded.js';
import { add, clip, div, isInfinite, less, log, mul, square, sub, where } from '../math/ops.js';
import { logNormalMass, truncatedMoments, truncatedQuantile } from '../math/truncation.js';
import type { LocationScaleArgs } from './location-scale.js';

export interface TruncatedNormalArgs extends LocationScaleArgs {
  /** May be `-Infinity`. */
  low: Numeric;
  /** May be `Infinity`. */
  high: Numeric;
}

/** An infinite bound stands this many scales from `loc`, where it changes no result and no gradient is 0 · ∞. */
const FAR_AWAY = 1e9;

/** Normal(loc, scale), given that the value lies in [low, high]. */
export class TruncatedNormal extends Univariate {
  constructor(args: TruncatedNormalArgs) {
    super();
    this.hold(args, { loc: REAL, scale: POSITIVE, low: BOUND, high: BOUND });
    this.require(args, ['low', 'high'], 'low must be less than high.', () => less(this.given.low, this.given.high));
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get scale(): tf.Tensor {
    return this.property('scale');
  }

  get low(): tf.Tensor {
    return this.property('low');
  }

  get high(): tf.Tensor {
    return this.property('high');
  }

  protected support(): Support {
    const { loc, low, high } = this.given;
    return { low, high, inside: clip(loc, low, high), kind: 'closed' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const { loc, scale, low, high } = this.given;
    const z = truncatedQuantile(...this.interval(low, high), random.openUniform(key, shape));
    return clip(add(loc, mul(scale, z)), low, high);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { loc, scale, low, high } = this.given;
    return sub(logPhi(div(sub(x, loc), scale)), this.logMass(low, high), log(scale));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const { low, high } = this.given;
    const logTotal = this.logMass(low, high);
    return eitherTail(side, sub(this.logMass(low, x), logTotal), sub(this.logMass(x, high), logTotal));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => add(this.moments().entropy, log(this.given.scale)));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => add(this.given.loc, mul(this.given.scale, this.moments().mean)));
  }

  override median(): tf.Tensor {
    const { loc, scale, low, high } = this.given;
    return this.statistic(() => add(loc, mul(scale, truncatedQuantile(...this.interval(low, high), tf.scalar(0.5)))));
  }

  override mode(): tf.Tensor {
    return this.statistic(() => clip(this.given.loc, this.given.low, this.given.high));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => mul(square(this.given.scale), this.moments().variance));
  }

  /** The ends and the width of an interval, in standard units. */
  private interval(from: tf.Tensor, to: tf.Tensor): [a: tf.Tensor, b: tf.Tensor, width: tf.Tensor] {
    const { loc, scale } = this.given;
    const standard = (bound: tf.Tensor, limit: number): tf.Tensor =>
      where(isInfinite(bound), limit, div(sub(bound, loc), scale));
    const gap = sub(to, from);
    const width = where(isInfinite(gap), FAR_AWAY, div(gap, scale));
    return [standard(from, -FAR_AWAY), standard(to, FAR_AWAY), width];
  }

  private logMass(from: tf.Tensor, to: tf.Tensor): tf.Tensor {
    return logNormalMass(...this.interval(from, to));
  }

  private moments(): ReturnType<typeof truncatedMoments> {
    return truncatedMoments(...this.interval(this.given.low, this.given.high));
  }
}
