import { tf, tidy } from '@tensorweave/backend';
import { Distribution } from '../core/distribution.js';
import type { Input } from '../core/distribution.js';
import type { Side } from '../core/univariate.js';
import { eitherTail } from '../math/guarded.js';
import { add, square, sub } from '../math/ops.js';
import { mapEvents } from './events.js';

/** A weighted sum of distributions. A subclass says how to weigh values over its components. */
export abstract class Mixture<Value = tf.Tensor> extends Distribution<Value> {
  /** log Σ wᵢ · exp(scoreᵢ), where `score` gives a log for each component. */
  protected abstract mixLogs(
    value: Input<Value>,
    score: (component: Distribution<Value>, x: Input<Value>) => tf.Tensor,
  ): tf.Tensor;

  /** Σ wᵢ · termᵢ, where `term` also gets `centre` in a shape that lines up with the component's statistics. */
  protected abstract average(term: (component: Distribution<Value>, centre?: unknown) => Value, centre?: Value): Value;

  logProb(value: Input<Value>): tf.Tensor {
    return tf.tidy(() => this.mixLogs(value, (component, x) => component.logProb(x)));
  }

  override logCdf(value: Input<Value>): tf.Tensor {
    return this.logTail(value, 'lower');
  }

  override logSurvivalFunction(value: Input<Value>): tf.Tensor {
    return this.logTail(value, 'upper');
  }

  override mean(): Value {
    return tidy(() => this.average((component) => component.mean()));
  }

  /** The mean of the components' variances, plus the variance of their means. */
  override variance(): Value {
    const spread = (component: Distribution<Value>, centre: unknown): Value =>
      mapEvents(component, [component.variance(), component.mean(), centre], ([variance, mean, overall]) =>
        add(variance, square(sub(mean, overall))),
      );
    return tidy(() => this.average(spread, this.mean()));
  }

  private logTail(value: Input<Value>, side: Side): tf.Tensor {
    return tf.tidy(() => {
      const lower = this.mixLogs(value, (component, x) => component.logCdf(x));
      return eitherTail(
        side,
        lower,
        this.mixLogs(value, (component, x) => component.logSurvivalFunction(x)),
      );
    });
  }
}
