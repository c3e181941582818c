import { ops, tf } from '@tensorweave/backend';
import { leading, sizeOf, trailing } from '../core/shapes.js';
import { add, toCount } from './ops.js';

/**
 * Looks up one entry for each member of a batch: `table` is `[...batch, K, ...entry]`, with `entryRank` entry axes, and
 * `index`, which must lie in 0 to K − 1, broadcasts with the batch. It costs the result's size, whatever K is.
 */
export function pick(table: tf.Tensor, index: tf.Tensor, entryRank = 0): tf.Tensor {
  const batch = leading(table.shape, entryRank + 1);
  const entry = trailing(table.shape, entryRank);
  const [rows, count] = [sizeOf(batch), table.shape[batch.length]];
  const starts = Int32Array.from({ length: rows }, (_, row) => row * count);
  const positions = add(tf.tensor(starts, batch, 'int32'), toCount(index));
  const entries = ops.gather(tf.reshape(table, [rows * count, sizeOf(entry)]), tf.reshape(positions, [positions.size]));
  return tf.reshape(entries, [...positions.shape, ...entry]);
}
