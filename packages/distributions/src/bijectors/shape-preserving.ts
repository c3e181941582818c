import type { tf } from '@tensorweave/backend';
import { Bijector } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';

/** A bijector whose result has the shape of its argument, broadcast with its parameters. */
export abstract class ShapePreserving extends Bijector {
  override forwardShape(shape: Shape): Shape {
    return this.broadcastShape(shape);
  }

  override inverseShape(shape: Shape): Shape {
    return this.forwardShape(shape);
  }

  protected override readInput(x: Numeric): tf.Tensor {
    const input = super.readInput(x);
    this.forwardShape(input.shape); // throws if the shape does not fit
    return input;
  }

  protected override readOutput(y: Numeric): tf.Tensor {
    return this.readInput(y);
  }
}
