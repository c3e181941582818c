import { tf } from '@tensorweave/backend';
import { Bijector } from '../core/bijector.js';
import type { WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { asBijector } from './as-bijector.js';
import type { BijectorLike } from './as-bijector.js';

/** A bijector run backwards. */
export class Inverse extends Bijector {
  declare readonly bijector: Bijector;

  constructor(bijector: BijectorLike) {
    const inner = asBijector(bijector, 'Inverse: bijector');
    super({ eventNdimsIn: inner.eventNdimsOut, eventNdimsOut: inner.eventNdimsIn });
    this.holdPart('bijector', inner);
  }

  override get isConstantJacobian(): boolean {
    return this.bijector.isConstantJacobian;
  }

  override forward(x: Numeric): tf.Tensor {
    return tf.tidy(() => this.bijector.inverse(this.readInput(x)));
  }

  override inverse(y: Numeric): tf.Tensor {
    return tf.tidy(() => this.bijector.forward(this.readOutput(y)));
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => this.bijector.inverseAndLogDet(this.readInput(x)));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => this.bijector.forwardAndLogDet(this.readOutput(y)));
  }

  /** For whole events it does not run the map again, as that would triple the cost of an inverted flow under `jit`. */
  override pullBack(y: Numeric): WithLogDet {
    if (this.eventNdimsIn + this.eventNdimsOut === 0) return super.pullBack(y);
    return tf.tidy(() => {
      const output = this.readOutput(y);
      const pair = this.inverseAndLogDet(output);
      return this.withStandIns(this.unreachedEvents(output, pair[0]), pair);
    });
  }

  override forwardShape(shape: Shape): Shape {
    return this.bijector.inverseShape(shape);
  }

  override inverseShape(shape: Shape): Shape {
    return this.bijector.forwardShape(shape);
  }
}
