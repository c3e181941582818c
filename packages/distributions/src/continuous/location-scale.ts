import type { RandomKey, tf } from '@tensorweave/backend';
import { POSITIVE, REAL } from '../core/parameters.js';
import type { Numeric, ParameterSpec, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { REAL_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { add, div, log, mul, neg, sub } from '../math/ops.js';
import type { Operand } from '../math/ops.js';

export interface LocationScaleArgs extends Validated {
  loc: Numeric;
  scale: Numeric;
}

/** The family of loc + scale · Z. A subclass describes Z, which unless it says otherwise is symmetric about 0. */
export abstract class LocationScale extends Univariate {
  constructor(args: LocationScaleArgs) {
    super();
    this.hold(args, this.specs());
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get scale(): tf.Tensor {
    return this.property('scale', () => this.givenScale());
  }

  get logScale(): tf.Tensor {
    return this.property('logScale', () => this.givenLogScale());
  }

  protected abstract drawStandard(key: RandomKey, shape: Shape): tf.Tensor;
  protected abstract standardLogDensity(z: tf.Tensor): tf.Tensor;
  protected abstract standardLogCdf(z: tf.Tensor): tf.Tensor;
  protected abstract standardEntropy(): Operand;

  protected standardLogSurvival(z: tf.Tensor): tf.Tensor {
    return this.standardLogCdf(neg(z));
  }

  protected specs(): Record<string, ParameterSpec> {
    return { loc: REAL, scale: POSITIVE };
  }

  protected givenScale(): tf.Tensor {
    return this.given.scale;
  }

  protected givenLogScale(): tf.Tensor {
    return log(this.given.scale);
  }

  protected support(): Support {
    return REAL_LINE;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    return this.fromStandard(this.drawStandard(key, shape));
  }

  protected override drawAndScore(key: RandomKey, shape: Shape): [tf.Tensor, tf.Tensor] {
    const z = this.drawStandard(key, shape);
    return [this.fromStandard(z), sub(this.standardLogDensity(z), this.givenLogScale())];
  }

  /** No finite value is off the support, so this skips the passes that look for one. */
  override logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => this.logDensity(x));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    return sub(this.standardLogDensity(this.toStandard(x)), this.givenLogScale());
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const z = this.toStandard(x);
    return side === 'lower' ? this.standardLogCdf(z) : this.standardLogSurvival(z);
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => add(this.standardEntropy(), this.givenLogScale()));
  }

  override median(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override mode(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  protected fromStandard(z: Operand): tf.Tensor {
    return add(this.given.loc, mul(this.givenScale(), z));
  }

  private toStandard(x: tf.Tensor): tf.Tensor {
    return div(sub(x, this.given.loc), this.givenScale());
  }
}
