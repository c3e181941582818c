import { tf } from '@tensorweave/backend';
import type { Distribution, Input } from '../core/distribution.js';
import { mapNest } from '../core/nests.js';
import { toFloat } from '../core/parameters.js';
import { isShape, leading, trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';

/**
 * Maps values of a distribution tensor by tensor, also when they are the nests of a `Joint`. `visit` gets the matching
 * tensor of each value, and its number of event axes. Call it inside `tidy`.
 */
export function mapEvents<Value>(
  distribution: Distribution<Value>,
  values: unknown[],
  visit: (tensors: tf.Tensor[], eventRank: number) => tf.Tensor,
): Value {
  const read = (value: unknown, path: string): tf.Tensor =>
    value instanceof tf.Tensor ? value : toFloat(`${distribution.constructor.name}: the value ${path}`.trim(), value);
  const visitLeaf = (event: Shape, leaves: unknown[], path: string): tf.Tensor =>
    visit(
      leaves.map((leaf) => read(leaf, path)),
      event.length,
    );
  return mapNest(distribution.eventShape, isShape, visitLeaf, values) as Value;
}

/** Adds an axis of length 1 before the event axes of a value, to score it under every member along that axis. */
export const againstLastAxis = <Value>(distribution: Distribution<Value>, value: unknown): Input<Value> =>
  mapEvents(distribution, [value], ([x], rank) => {
    return tf.reshape(x, [...leading(x.shape, rank), 1, ...trailing(x.shape, rank)]);
  }) as Input<Value>;
