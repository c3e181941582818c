import { detach, tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { Bijector } from '../core/bijector.js';
import type { WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { leading, show, trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { perEvent } from '../math/axes.js';
import { neg, where } from '../math/ops.js';

/** A map from free vectors onto the events that obey a constraint. The inverse of any other event is NaN. */
export abstract class Constraining extends Bijector {
  protected constructor(eventNdimsOut: number) {
    super({ eventNdimsIn: 1, eventNdimsOut });
  }

  /** The shape of the event that a vector of this length gives, if it gives one. */
  protected abstract eventShapeFor(length: number): Shape | undefined;

  /** The length of the vector that gives an event of this shape, if one does. */
  protected abstract lengthFor(eventShape: Shape): number | undefined;

  /** What it maps, to complete "it maps …". */
  protected abstract get description(): string;

  protected abstract map(x: tf.Tensor): WithLogDet;
  protected abstract unmap(y: tf.Tensor): tf.Tensor;

  /** For each event, whether it breaks the constraint. NaN breaks none, so that it is passed on. */
  protected abstract isOutside(y: tf.Tensor): tf.Tensor;

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => {
      const input = this.readInput(x);
      this.forwardShape(input.shape); // throws if the shape does not fit
      return this.map(input);
    });
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => this.invert(y, NaN, NaN));
  }

  override pullBack(y: Numeric): WithLogDet {
    return tf.tidy(() => this.invert(y, 0, -Infinity));
  }

  override forwardShape(shape: Shape): Shape {
    return [...leading(shape, 1), ...(this.eventShapeFor(shape[shape.length - 1]) ?? this.misfit(shape))];
  }

  override inverseShape(shape: Shape): Shape {
    const length = this.lengthFor(trailing(shape, this.eventNdimsOut)) ?? this.misfit(shape);
    return [...leading(shape, this.eventNdimsOut), length];
  }

  /** An event that is outside gets the two given results, and is replaced first, to keep NaN out of gradients. */
  private invert(value: Numeric, xOutside: number, logDetOutside: number): WithLogDet {
    const y = this.readOutput(value);
    const [inside] = this.map(tf.zeros(trailing(this.inverseShape(y.shape), 1)));
    const outside = this.isOutside(detach(y));
    const x = this.unmap(where(perEvent(outside, this.eventNdimsOut), inside, y));
    return [where(perEvent(outside, 1), xOutside, x), where(outside, logDetOutside, neg(this.map(x)[1]))];
  }

  private misfit(shape: Shape): never {
    throw new InputError(`${this.className}: it maps ${this.description}, but the value has shape ${show(shape)}.`);
  }
}
