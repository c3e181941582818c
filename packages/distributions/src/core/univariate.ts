import { tf } from '@tensorweave/backend';
import { floor, greater, greaterEqual, isInfinite, isNotANumber, less, lessEqual, or, where } from '../math/ops.js';
import type { Operand } from '../math/ops.js';
import { Distribution } from './distribution.js';
import type { Numeric } from './parameters.js';

/** `lower` is P(X ≤ x), and `upper` is P(X > x). */
export type Side = 'lower' | 'upper';

export interface Support {
  low: Operand;
  high: Operand;
  /** Any point at which the formulas are finite. It stands in for values outside, to keep NaN out of gradients. */
  inside: Operand;
  /** `open` leaves out `low`; `atoms` has mass on the bounds; `whole` has it on whole numbers only. */
  kind: 'open' | 'closed' | 'atoms' | 'whole';
}

export const REAL_LINE: Support = { low: -Infinity, high: Infinity, inside: 0, kind: 'closed' };
export const HALF_LINE: Support = { low: 0, high: Infinity, inside: 1, kind: 'closed' };
export const COUNTS: Support = { low: 0, high: Infinity, inside: 0, kind: 'whole' };

/** A distribution of scalars. It answers for values off the support, so that a subclass's formulas never see one. */
export abstract class Univariate extends Distribution {
  protected abstract support(): Support;

  /** The log-density or log-mass at points of the support. */
  protected abstract logDensity(x: tf.Tensor): tf.Tensor;

  /** The log of one tail at points within the support, to relative precision. */
  protected abstract logTail(x: tf.Tensor, side: Side): tf.Tensor;

  /** Whether all the mass lies on whole numbers. */
  get isDiscrete(): boolean {
    return tf.tidy(() => this.support().kind === 'whole');
  }

  override get isReparameterized(): boolean {
    return !this.isDiscrete;
  }

  logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => {
      const { low, high, inside, kind } = this.support();
      const outside = or(isInfinite(x), kind === 'open' ? lessEqual(x, low) : less(x, low), greater(x, high));
      if (kind !== 'whole') return where(outside, -Infinity, this.logDensity(where(outside, inside, x)));
      const impossible = or(outside, greater(x, floor(x)));
      return atWholeNumbers(x, impossible, -Infinity, inside, (k) => this.logDensity(k));
    });
  }

  override logCdf(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => this.boundedTail(x, 'lower'));
  }

  override logSurvivalFunction(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => this.boundedTail(x, 'upper'));
  }

  private boundedTail(x: tf.Tensor, side: Side): tf.Tensor {
    const { low, high, inside, kind } = this.support();
    const above = greaterEqual(x, high);
    const below = kind === 'atoms' || kind === 'whole' ? less(x, low) : lessEqual(x, low);
    const outside = or(below, above, isInfinite(x));
    const limit = side === 'lower' ? where(above, 0, -Infinity) : where(above, -Infinity, 0);
    if (kind === 'whole') return atWholeNumbers(x, outside, limit, inside, (k) => this.logTail(k, side));
    return where(outside, limit, this.logTail(where(outside, inside, x), side));
  }
}

/** `formula` at the floor of `x`, but `limit` where `outside`. A NaN is passed on, never used as an index. */
function atWholeNumbers(
  x: tf.Tensor,
  outside: tf.Tensor,
  limit: Operand,
  inside: Operand,
  formula: (k: tf.Tensor) => tf.Tensor,
): tf.Tensor {
  const missing = isNotANumber(x);
  return where(missing, x, where(outside, limit, formula(floor(where(or(outside, missing), inside, x)))));
}
