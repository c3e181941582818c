import { tf, tidy } from '@tensorweave/backend';
import type { Shape } from '@tensorweave/backend';
import type { Distribution } from '@tensorweave/distributions';
import { InputTypeError } from '@tensorweave/host/internal';
import { ShapeError } from '@tensorweave/tensordict';
import { checkInteger, showShape, sizeOf } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { cutLastAxis } from '../core/shapes.js';

/** Turns any real numbers, such as the output of a layer, into a valid distribution. */
export interface Head<D = Distribution> {
  /** How many numbers it needs for each row: the width of the last layer. */
  readonly size: number;
  /** `output` has the shape `[...batchShape, size]`. The result is the caller's. */
  distribution(output: tf.Tensor, ...others: tf.Tensor[]): D;
}

/** The shape of one value. A number is the length of a vector. */
export type EventSize = number | Shape;

export function eventShapeOf(name: string, event: EventSize): number[] {
  return [event].flat().map((length) => checkInteger(`heads.${name}: each length`, length, 1));
}

/** A head that cuts the output into pieces of the given shapes, and builds a distribution from them inside a tidy. */
export function defineHead<D>(
  name: string,
  shapes: readonly Shape[],
  build: (pieces: tf.Tensor[], ...others: tf.Tensor[]) => D,
): Head<D> {
  const size = shapes.reduce((sum, shape) => sum + sizeOf(shape), 0);
  const distribution = (output: tf.Tensor, ...others: tf.Tensor[]): D => {
    if (!(output instanceof tf.Tensor))
      throw new InputTypeError(`The ${name} head takes a tensor, not ${describe(output)}.`);
    if (output.shape.at(-1) === size) return tidy(() => build(cutLastAxis(output, shapes), ...others));
    throw new ShapeError(
      `The ${name} head needs ${size} numbers along the last axis, but got the shape ${showShape(output.shape)}. ` +
        'Give the last layer head.size units.',
    );
  };
  return { size, distribution };
}
