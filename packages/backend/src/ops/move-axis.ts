import { range } from '../shapes.js';
import type { tf } from '../tf.js';
import { transpose } from './transpose.js';

/** Moves the axis at `from` to `to`. Both may count from the end. It gives `x` itself if nothing moves. */
export function moveAxis(x: tf.Tensor, from: number, to: number): tf.Tensor {
  const order = range(x.rank);
  const [moved] = order.splice(from, 1);
  order.splice(to < 0 ? to + x.rank : to, 0, moved);
  return order.every((axis, i) => axis === i) ? x : transpose(x, order);
}
