import type { RandomKey, tf } from '@tensorweave/backend';
import { Distribution } from '../core/distribution.js';
import { registerKL } from '../core/kl-registry.js';
import { NON_NEGATIVE, optional, REAL, toFloat } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { toShape } from '../math/axes.js';
import { abs, add, greaterEqual, lessEqual, mul, sub, where } from '../math/ops.js';

export interface DeterministicArgs extends Validated {
  /** An int32 tensor gives int32 draws. */
  loc: Numeric;
  atol?: Numeric;
  rtol?: Numeric;
}

/** All the mass at `loc`. A value within atol + rtol · |loc| of it counts as equal; both are 0 by default. */
export class Deterministic extends Distribution {
  constructor(args: DeterministicArgs) {
    super();
    this.allowOnly(Deterministic, args, ['loc', 'atol', 'rtol']);
    const tolerance = optional(NON_NEGATIVE, 0);
    this.hold(args, { loc: { ...REAL, keepType: true }, atol: tolerance, rtol: tolerance });
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get atol(): tf.Tensor {
    return this.property('atol');
  }

  get rtol(): tf.Tensor {
    return this.property('rtol');
  }

  override get isReparameterized(): boolean {
    return true;
  }

  protected draw(_key: RandomKey, shape: Shape): tf.Tensor {
    return toShape(this.given.loc, shape);
  }

  logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => where(lessEqual(abs(sub(x, this.point())), this.slack()), 0, -Infinity));
  }

  override logCdf(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => where(greaterEqual(x, sub(this.point(), this.slack())), 0, -Infinity));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => 0);
  }

  override mean(): tf.Tensor {
    return this.statistic(() => this.point());
  }

  override median(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override mode(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override variance(): tf.Tensor {
    return this.statistic(() => 0);
  }

  private point(): tf.Tensor {
    return toFloat('loc', this.given.loc);
  }

  private slack(): tf.Tensor {
    return add(this.given.atol, mul(this.given.rtol, abs(this.point())));
  }
}

registerKL(Deterministic, Deterministic, (p, q) => sub(0, q.logProb(p.loc)));
