import { ops, random, special } from '@tensorweave/backend';
import type { RandomKey, tf } from '@tensorweave/backend';
import { registerKL, requireAlike } from '../core/kl-registry.js';
import { POSITIVE, REAL } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { locationScaleKL, logPhi } from '../math/gaussian.js';
import { log1mexp, safeLog } from '../math/guarded.js';
import { abs, add, clip, div, greater, less, log, minimum, mul, neg, sub, where } from '../math/ops.js';
import type { LocationScaleArgs } from './location-scale.js';

export interface TanhNormalArgs extends LocationScaleArgs {
  /** The least action, by default −1. */
  low?: number;
  /** The greatest action, by default 1. */
  high?: number;
}

/** Within this share of a bound, float32 no longer tells which draw an action came from. */
const MARGIN = 2 ** -20;
const EDGE = 1 - MARGIN;

/**
 * The distribution of tanh(X) for X ~ Normal(loc, scale), stretched to [low, high]: a policy over bounded actions.
 * The mass in the last 2⁻²⁰ at each end is spread evenly there. So a saturated action has a finite log-density whose
 * gradient still moves the policy, and since only the action is used, it scores the same when stored and scored again.
 */
export class TanhNormal extends Univariate {
  readonly low: number;
  readonly high: number;

  constructor(args: TanhNormalArgs) {
    super();
    this.hold(args, { loc: REAL, scale: POSITIVE });
    ({ low: this.low = -1, high: this.high = 1 } = args);
    if (!Number.isFinite(this.low) || !Number.isFinite(this.high) || this.low >= this.high) {
      this.refuse('low and high must be finite plain numbers, with low less than high.');
    }
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get scale(): tf.Tensor {
    return this.property('scale');
  }

  protected support(): Support {
    return { low: this.low, high: this.high, inside: this.centre, kind: 'closed' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return this.squash(add(this.given.loc, mul(this.given.scale, random.normal(key, shape))));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { loc, scale } = this.given;
    const { y, z, saturated } = this.unsquash(x);
    const interior = sub(logPhi(z), log(scale), log(mul(sub(1, y), add(1, y))));
    const beyond = div(sub(where(less(y, 0), neg(loc), loc), Math.atanh(EDGE)), scale);
    return sub(where(saturated, sub(special.logNdtr(beyond), Math.log(MARGIN)), interior), Math.log(this.radius));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const { y, z, saturated } = this.unsquash(x);
    const onLeft = less(y, 0);
    const toBound = div(where(onLeft, sub(x, this.low), sub(this.high, x)), this.radius * MARGIN);
    const logOuter = add(special.logNdtr(where(onLeft, z, neg(z))), safeLog(where(saturated, minimum(toBound, 1), 1)));
    const logInner = where(saturated, log1mexp(logOuter), special.logNdtr(where(onLeft, neg(z), z)));
    return side === 'lower' ? where(onLeft, logOuter, logInner) : where(onLeft, logInner, logOuter);
  }

  /** The squashed `loc`, which is the usual deterministic action. */
  override median(): tf.Tensor {
    return this.statistic(() => this.squash(this.given.loc));
  }

  override mode(): never {
    throw this.noFormula('the mode', 'For a deterministic action use median(), which is tanh(loc).');
  }

  private get centre(): number {
    return (this.low + this.high) / 2;
  }

  private get radius(): number {
    return (this.high - this.low) / 2;
  }

  private squash(x: tf.Tensor): tf.Tensor {
    return clip(add(this.centre, mul(this.radius, ops.tanh(x))), this.low, this.high);
  }

  /** An action on [−1, 1] short of the margins, and the standard normal value that gives it. */
  private unsquash(action: tf.Tensor): { y: tf.Tensor; z: tf.Tensor; saturated: tf.Tensor } {
    const exact = div(sub(action, this.centre), this.radius);
    const y = clip(exact, -EDGE, EDGE);
    const z = div(sub(ops.atanh(y), this.given.loc), this.given.scale);
    return { y, z, saturated: greater(abs(exact), EDGE) };
  }
}

registerKL(TanhNormal, TanhNormal, (p, q) => {
  requireAlike(p, q, 'range', [
    [p.low, p.high],
    [q.low, q.high],
  ]);
  return locationScaleKL(p, q);
});
