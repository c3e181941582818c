import { InputError } from '@tensorweave/host/internal';
import { isOnHost } from '../engine/host-data.js';
import { normalizeAxis, range, showShape, sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { tf } from '../tf.js';
import { toTensor } from './convert.js';
import type { Numeric } from './convert.js';

/** WebGL transposes no higher rank. */
const MOST_DEVICE_RANK = 6;

/** Puts the axes in the order `perm`, or reverses them. It takes empty tensors, and copies only if values move. */
export function transpose(x: Numeric, perm?: Shape): tf.Tensor {
  return tf.tidy(() => {
    const input = toTensor(x);
    const order = perm?.map((axis) => normalizeAxis('transpose', axis, input.rank)) ?? range(input.rank).reverse();
    if (order.length !== input.rank || new Set(order).size !== input.rank) {
      throw new InputError(`transpose: ${showShape(order)} must list each axis of ${showShape(input.shape)} once.`);
    }
    const long = order.filter((axis) => input.shape[axis] > 1);
    const moves = input.size > 0 && long.some((axis, i) => axis < long[i - 1]);
    const shape = order.map((axis) => input.shape[axis]);
    if (!moves) return tf.reshape(input, shape);
    if (input.rank <= MOST_DEVICE_RANK || isOnHost()) return tf.transpose(input, order);
    return tf.reshape(axisByAxis(input, long), shape);
  });
}

/** The values of `x` with its axes longer than 1 in this order, by transposes of rank 4. */
function axisByAxis(x: tf.Tensor, order: readonly number[]): tf.Tensor {
  let [moved, placed] = [x, 1];
  const rest = order.toSorted((a, b) => a - b);
  for (const axis of order) {
    const position = rest.indexOf(axis);
    const passed = sizeOf(rest.slice(0, position).map((other) => x.shape[other]));
    if (position > 0) moved = tf.transpose(tf.reshape(moved, [placed, passed, x.shape[axis], -1]), [0, 2, 1, 3]);
    placed *= x.shape[axis];
    rest.splice(position, 1);
  }
  return moved;
}

/** Swaps the last two axes. */
export function matrixTranspose(x: tf.Tensor): tf.Tensor {
  if (x.rank < 2) throw new InputError(`matrixTranspose: ${showShape(x.shape)} is not a matrix or a batch of them.`);
  return transpose(x, [...range(x.rank - 2), -1, -2]);
}
