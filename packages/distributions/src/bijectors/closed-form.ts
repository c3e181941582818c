import { tf } from '@tensorweave/backend';
import type { WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { leading } from '../core/shapes.js';
import { toShape } from '../math/axes.js';
import { greaterEqual, lessEqual, neg, or } from '../math/ops.js';
import type { Operand } from '../math/ops.js';
import { ShapePreserving } from './shape-preserving.js';

/** A bijector with a separate formula for each part, so that `forward` alone computes no determinant. */
export abstract class ClosedForm extends ShapePreserving {
  protected abstract map(x: tf.Tensor): tf.Tensor;
  protected abstract unmap(y: tf.Tensor): tf.Tensor;

  /** log |det| of the Jacobian of `map` at `x`. It need only broadcast to the batch. */
  protected abstract logDet(x: tf.Tensor): Operand;

  /** The open interval that an elementwise map reaches, if not all numbers. */
  protected image(): [low: number, high: number] | undefined {
    return undefined;
  }

  override forward(x: Numeric): tf.Tensor {
    return tf.tidy(() => this.map(this.readInput(x)));
  }

  override inverse(y: Numeric): tf.Tensor {
    return tf.tidy(() => this.unmap(this.readOutput(y)));
  }

  override forwardLogDetJacobian(x: Numeric): tf.Tensor {
    return tf.tidy(() => {
      const input = this.readInput(x);
      return toShape(this.logDet(input), leading(this.forwardShape(input.shape), this.eventNdimsIn));
    });
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => [this.forward(x), this.forwardLogDetJacobian(x)]);
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => {
      const x = this.inverse(y);
      return [x, neg(this.forwardLogDetJacobian(x))];
    });
  }

  override pullBack(y: Numeric): WithLogDet {
    const image = this.image();
    if (!image) return this.inverseAndLogDet(y);
    return tf.tidy(() => {
      const output = this.readOutput(y);
      const unreached = or(lessEqual(output, image[0]), greaterEqual(output, image[1]));
      return this.withStandIns(unreached, this.inverseAndLogDet(output));
    });
  }
}
