import { normalizeAxis, range, showShape } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { tf } from '../tf.js';
import { toTensor } from './convert.js';
import type { Numeric } from './convert.js';

/** Puts the axes in the order `perm`, or reverses them. It takes empty tensors, and copies only if values move. */
export function transpose(x: Numeric, perm?: Shape): tf.Tensor {
  return tf.tidy(() => {
    const input = toTensor(x);
    const order = perm?.map((axis) => normalizeAxis('transpose', axis, input.rank)) ?? range(input.rank).reverse();
    if (order.length !== input.rank || new Set(order).size !== input.rank) {
      throw new Error(`transpose: ${showShape(order)} must list each axis of ${showShape(input.shape)} once.`);
    }
    const long = order.filter((axis) => input.shape[axis] > 1);
    const moves = input.size > 0 && long.some((axis, i) => axis < long[i - 1]);
    return moves
      ? tf.transpose(input, order)
      : tf.reshape(
          input,
          order.map((axis) => input.shape[axis]),
        );
  });
}

/** Swaps the last two axes. */
export function matrixTranspose(x: tf.Tensor): tf.Tensor {
  if (x.rank < 2) throw new Error(`matrixTranspose: ${showShape(x.shape)} is not a matrix or a batch of them.`);
  return transpose(x, [...range(x.rank - 2), -1, -2]);
}
