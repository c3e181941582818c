import { ops, tf } from '@tensorweave/backend';
import type { Shape } from '@tensorweave/backend';
import { sameShape, sizeOf } from '@tensorweave/tensordict/internal';

/** `x` itself if it has that shape. Call it inside a tidy. */
export function reshaped(x: tf.Tensor, shape: Shape): tf.Tensor {
  return sameShape(x.shape, shape) ? x : tf.reshape(x, [...shape]);
}

/** Cuts the last axis into consecutive pieces, and gives each one of `shapes` in its place. Call it inside a tidy. */
export function cutLastAxis(x: tf.Tensor, shapes: readonly Shape[]): tf.Tensor[] {
  const rows = x.shape.slice(0, -1);
  let start = 0;
  return shapes.map((shape) => {
    const size = sizeOf(shape);
    const piece = shapes.length === 1 ? x : ops.slice(x, [...rows.map(() => 0), start], [...rows, size]);
    start += size;
    return reshaped(piece, [...rows, ...shape]);
  });
}
