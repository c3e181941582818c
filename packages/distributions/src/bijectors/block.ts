import { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { Bijector } from '../core/bijector.js';
import type { WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { isShape } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { sumLast } from '../math/axes.js';
import { asBijector, fullPair } from './as-bijector.js';
import type { BijectorLike } from './as-bijector.js';

/** Treats `ndims` more axes as one event: the same map, with its log-determinants summed over them. */
export class Block extends Bijector {
  declare readonly bijector: Bijector;
  readonly ndims: number;

  constructor(bijector: BijectorLike, ndims: number) {
    const inner = asBijector(bijector, 'Block: bijector');
    if (!isShape([ndims])) throw new InputError(`Block: ndims must be a whole number, 0 or more, got ${ndims}.`);
    super({ eventNdimsIn: inner.eventNdimsIn + ndims, eventNdimsOut: inner.eventNdimsOut + ndims });
    this.ndims = ndims;
    this.holdPart('bijector', inner, ndims);
  }

  override get isConstantJacobian(): boolean {
    return this.bijector.isConstantJacobian;
  }

  override forward(x: Numeric): tf.Tensor {
    return tf.tidy(() => this.bijector.forward(this.readInput(x)));
  }

  override inverse(y: Numeric): tf.Tensor {
    return tf.tidy(() => this.bijector.inverse(this.readOutput(y)));
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => this.summed(this.bijector.forwardAndLogDet(this.readInput(x)), this.eventNdimsOut));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => this.summed(this.bijector.inverseAndLogDet(this.readOutput(y)), this.eventNdimsIn));
  }

  override pullBack(y: Numeric): WithLogDet {
    return tf.tidy(() => this.summed(this.bijector.pullBack(this.readOutput(y)), this.eventNdimsIn));
  }

  override forwardShape(shape: Shape): Shape {
    return this.bijector.forwardShape(shape);
  }

  override inverseShape(shape: Shape): Shape {
    return this.bijector.inverseShape(shape);
  }

  private summed(pair: WithLogDet, eventNdims: number): WithLogDet {
    const [value, logDet] = fullPair(pair, eventNdims - this.ndims);
    return [value, sumLast(logDet, this.ndims)];
  }
}
