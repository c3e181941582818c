import type { tf } from '@tensorweave/backend';
import { isNumeric } from '../core/entries.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { wrapperOf, nodeOf } from '../core/wrapper.js';
import type { DictNode } from '../core/node.js';
import { scoped } from '../core/ownership.js';
import { toPath } from '../core/paths.js';
import { sizeOf } from '../core/shapes.js';
import { requireEntry, wrongKind } from '../core/walk.js';
import { moveNumbers } from '../layout/move-leaves.js';
import { moveNode } from '../layout/move-nodes.js';
import { type Move, rowsMove } from '../layout/moves.js';
import { elementsOf, NonTensorDataBase } from '../leaves/non-tensor.js';
import { plainValues, tensorOf } from '../leaves/numeric.js';
import type { Key, Value } from '../types/keys.js';
import type { SchemaOf, TensorCollection } from '../types/schema.js';

export interface Groups<T, V> {
  /** The distinct values in ascending order, with NaN and null last: a tensor, or an array for non-tensor data. */
  values: V;
  /** The elements that have each value, in their order, with one batch dim. */
  groups: T[];
}

function compareLabels(a: unknown, b: unknown): number {
  const isGap = (label: unknown): number => Number(label === null || label === undefined || Number.isNaN(label));
  return isGap(a) - isGap(b) || Number((a as string) > (b as string)) - Number((a as string) < (b as string));
}

/**
 * Splits the batch by an entry that has one value for each element. The results are the caller's.
 *
 * @example
 * ```ts
 * import { groupBy, selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using birds = new TensorDict({ island: ['Dream', 'Biscoe', 'Dream'], mass: [38, 50, 34] }, { batchSize: [3] });
 * const { values, groups } = groupBy(birds, 'island');
 * console.log(values, groups.map((group) => group.mean(0).toJSON().mass)); // => ['Biscoe', 'Dream'] [50, 36]
 * ```
 */
export function groupBy<T extends TensorCollection, const K extends Key<SchemaOf<T>>>(
  tensordict: T,
  key: K,
): Groups<T, Value<SchemaOf<T>, K> extends tf.Tensor ? tf.Tensor : unknown[]> {
  const [node, path] = [nodeOf(tensordict), toPath(key)];
  const { batchSize } = node;
  const pick = (rows: readonly number[]): Move =>
    rowsMove(batchSize, batchSize.length, [rows.length], [batchSize.length === 1 ? 0 : -1], Int32Array.from(rows));
  let distinct: unknown[] = [];
  const [groups, values] = scoped((): [DictNode[], tf.Tensor?] => {
    const entry = requireEntry(node, path);
    if (!isNumeric(entry) && !(entry instanceof NonTensorDataBase)) throw wrongKind(path, entry, 'a leaf');
    if (isNumeric(entry) && sizeOf(entry.shape, batchSize.length) !== 1) {
      throw new ShapeError(
        `groupBy needs one value for each element of ${showShape(batchSize)}, but ${showKey(path)} has the shape ` +
          `${showShape(entry.shape)}.`,
      );
    }
    const labels = isNumeric(entry) ? plainValues(entry, path) : elementsOf(entry, batchSize, path);
    const rowsOf = new Map<unknown, number[]>();
    labels.forEach((label, row) => rowsOf.get(label)?.push(row) ?? rowsOf.set(label, [row]));
    distinct = [...rowsOf.keys()].sort(compareLabels);
    const lists = distinct.map((label) => rowsOf.get(label)!);
    const parts = lists.map((rows) => moveNode(node, pick(rows)));
    return isNumeric(entry) ? [parts, tensorOf(moveNumbers(entry, pick(lists.map(([row]) => row))), path)] : [parts];
  });
  return { values: (values ?? distinct) as never, groups: groups.map((group) => wrapperOf<T>(group)) };
}
