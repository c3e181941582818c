import type { tf } from '@tensorweave/backend';
import { primitive } from '@tensorweave/backend/internal';
import type { Primitive } from '@tensorweave/backend/internal';

export interface CustomGradientAttrs {
  /** The number of arguments of the function. */
  arity: number;
  /** The gradient for one of them. */
  backward(dy: tf.Tensor, residuals: tf.Tensor[], index: number): tf.Tensor;
}

/**
 * What a `tf.customGrad` leaves in a graph. Its inputs are the function's arguments, the residuals that its gradient
 * reads, and last its value, which is handed on.
 */
export const customGradient: Primitive<CustomGradientAttrs> = primitive<CustomGradientAttrs>({
  name: 'CustomGradient',
  forward: (inputs) => inputs[inputs.length - 1],
  differentiable: ({ arity }) => arity,
  gradient: (dy, { inputs, attrs }, index) => attrs.backward(dy, inputs.slice(attrs.arity, -1), index),
});
