import { isTracing, ops, random, special, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { noKL, registerKL } from '../core/kl-registry.js';
import { optional, POSITIVE, REAL } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { locationScaleKL, logPhi } from '../math/gaussian.js';
import { log1mexp, safeLog } from '../math/guarded.js';
import {
  abs,
  add,
  clip,
  div,
  equal,
  greater,
  less,
  log,
  minimum,
  mul,
  neg,
  notEqual,
  or,
  sub,
  where,
} from '../math/ops.js';
import type { Operand } from '../math/ops.js';
import type { LocationScaleArgs } from './location-scale.js';

export interface TanhNormalArgs extends LocationScaleArgs {
  /** The least action, by default −1. */
  low?: Numeric;
  /** The greatest action, by default 1. */
  high?: Numeric;
}

/** Within this share of a bound, float32 no longer tells which draw an action came from. */
const MARGIN = 2 ** -20;
const EDGE = 1 - MARGIN;

/**
 * The distribution of tanh(X) for X ~ Normal(loc, scale), stretched to [low, high]: a policy over bounded actions.
 * The mass in the last 2⁻²⁰ at each end is spread evenly there. So a saturated action has a finite log-density whose
 * gradient still moves the policy, and since only the action is used, it scores the same when stored and scored again.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { TanhNormal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * using torque = new TanhNormal({ loc: 30, scale: 1, low: -2, high: 2 });
 * const action = torque.sample({ seed: 0 });
 * console.log(action.arraySync(), Number.isFinite(torque.logProb(action).arraySync())); // => 2 true
 * ```
 */
export class TanhNormal extends Univariate {
  constructor(args: TanhNormalArgs) {
    super();
    this.allowOnly(TanhNormal, args, ['loc', 'scale', 'low', 'high']);
    this.hold(args, { loc: REAL, scale: POSITIVE });
    if (args.low === undefined && args.high === undefined) return;
    this.hold(args, { low: optional(REAL, -1), high: optional(REAL, 1) });
    this.require(args, ['low', 'high'], 'low must be less than high.', () => less(this.given.low, this.given.high));
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get scale(): tf.Tensor {
    return this.property('scale');
  }

  get low(): tf.Tensor {
    return this.property('low', () => this.given.low ?? tf.scalar(-1));
  }

  get high(): tf.Tensor {
    return this.property('high', () => this.given.high ?? tf.scalar(1));
  }

  protected support(): Support {
    const { low, high, centre } = this.range();
    return { low, high, inside: centre, kind: 'closed' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return this.squash(add(this.given.loc, mul(this.given.scale, random.normal(key, shape))));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { loc, scale } = this.given;
    const { y, z, saturated } = this.unsquash(x);
    const interior = sub(logPhi(z), log(mul(scale, sub(1, y), add(1, y))));
    const beyond = div(sub(where(less(y, 0), neg(loc), loc), Math.atanh(EDGE)), scale);
    return sub(where(saturated, sub(special.logNdtr(beyond), Math.log(MARGIN)), interior), log(this.range().radius));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const { y, z, saturated } = this.unsquash(x);
    const onLeft = less(y, 0);
    const { low, high, radius } = this.range();
    const toBound = div(where(onLeft, sub(x, low), sub(high, x)), mul(radius, MARGIN));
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

  private range(): Record<'low' | 'high' | 'centre' | 'radius', Operand> {
    const { low, high } = this.given;
    if (!low) return { low: -1, high: 1, centre: 0, radius: 1 };
    return { low, high, centre: div(add(low, high), 2), radius: div(sub(high, low), 2) };
  }

  private squash(x: tf.Tensor): tf.Tensor {
    const { low, high, centre, radius } = this.range();
    return clip(add(centre, mul(radius, ops.tanh(x))), low, high);
  }

  /** An action on [−1, 1] short of the margins, and the standard normal value that gives it. */
  private unsquash(action: tf.Tensor): { y: tf.Tensor; z: tf.Tensor; saturated: tf.Tensor } {
    const { low, high, centre, radius } = this.range();
    // Far from 0, rounding may leave a bound short of ±1 by more than the margin.
    const exact = where(equal(action, high), 1, where(equal(action, low), -1, div(sub(action, centre), radius)));
    const y = clip(exact, -EDGE, EDGE);
    const z = div(sub(ops.atanh(y), this.given.loc), this.given.scale);
    return { y, z, saturated: greater(abs(exact), EDGE) };
  }

  static {
    // The same squash on both sides leaves the divergence of the normals.
    registerKL(TanhNormal, TanhNormal, (p, q) => {
      if (!p.given.low && !q.given.low) return locationScaleKL(p, q);
      const [mine, theirs] = [p.range(), q.range()];
      const differs = or(notEqual(mine.low, theirs.low), notEqual(mine.high, theirs.high));
      if (!isTracing() && differs.dataSync().some(Boolean)) throw noKL(p, q, ' with another low or high');
      return where(differs, NaN, locationScaleKL(p, q));
    });
  }
}
