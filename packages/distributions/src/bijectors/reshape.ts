import { ops, tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { Bijector } from '../core/bijector.js';
import type { WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { isShape, leading, sameShape, show, sizeOf, trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';

export interface ReshapeArgs {
  eventShapeIn: Shape;
  eventShapeOut: Shape;
}

/** The same numbers in the same order, as an event of another shape. */
export class Reshape extends Bijector {
  readonly eventShapeIn: Shape;
  readonly eventShapeOut: Shape;

  constructor(args: ReshapeArgs) {
    const { eventShapeIn: from, eventShapeOut: to } = args ?? {};
    if (!isShape(from) || !isShape(to)) {
      throw new InputError('Reshape: pass { eventShapeIn, eventShapeOut }, two arrays of whole numbers, 0 or more.');
    }
    super({ eventNdimsIn: from.length, eventNdimsOut: to.length, isConstantJacobian: true });
    if (sizeOf(from) !== sizeOf(to)) this.refuse(`the event shapes ${show(from)} and ${show(to)} differ in size.`);
    this.eventShapeIn = [...from];
    this.eventShapeOut = [...to];
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => this.reshaped(this.readInput(x), this.eventShapeIn, this.eventShapeOut));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => this.reshaped(this.readOutput(y), this.eventShapeOut, this.eventShapeIn));
  }

  private reshaped(value: tf.Tensor, from: Shape, to: Shape): WithLogDet {
    if (!sameShape(trailing(value.shape, from.length), from)) {
      throw new InputError(`Reshape: the value of shape ${show(value.shape)} does not end with ${show(from)}.`);
    }
    const batch = leading(value.shape, from.length);
    return [ops.alias(tf.reshape(value, [...batch, ...to])), tf.zeros(batch)];
  }
}
