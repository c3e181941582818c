// Batching rules for the operations that read or write at positions.
import { ops, tf } from '@tensorweave/backend';
import { moveAxis, normalizeAxis, segmentSum, tensorOf } from '@tensorweave/backend/internal';
import { sizeOf } from '@tensorweave/host/internal';
import type { Batch, BatchingRule } from './batch.js';

/** Each example's number, in the shape `[size, 1, ..., 1]` of `rank` axes. */
const exampleNumbers = (size: number, rank: number): tf.Tensor =>
  tensorOf(
    Int32Array.from({ length: size }, (_, i) => i),
    [size, ...Array<number>(rank - 1).fill(1)],
  );

const gather: BatchingRule<tf.GatherV2Attrs> = (batch) => {
  const {
    inputs: [x, indices],
    batched,
    attrs: { batchDims },
  } = batch;
  const axis = normalizeAxis('gather', batch.attrs.axis, batch.rank);
  if (batchDims === 0 && !batched[1]) return ops.gather(x, indices, axis + 1);
  // A shared table, such as an embedding, is not repeated.
  if (batchDims === 0 && !batched[0]) return moveAxis(ops.gather(x, indices, axis), axis, 0);
  return ops.gather(batch.full(0), batch.full(1), axis + 1, batchDims + 1);
};

/** Coordinates with each example's number in front. */
function withExampleNumbers(coordinates: tf.Tensor, size: number): tf.Tensor {
  const numbers = ops.broadcastTo(exampleNumbers(size, coordinates.rank), coordinates.shape.with(-1, 1));
  return ops.concat([numbers, coordinates], -1);
}

const sumSegments: BatchingRule<tf.UnsortedSegmentSumAttrs> = (batch) => {
  const [rows, ids] = batch.allFull();
  const {
    size,
    attrs: { numSegments },
  } = batch;
  // An id out of range is dropped, and must not land among the next example's.
  const inRange = ops.logicalAnd(ops.greaterEqual(ids, 0), ops.less(ids, numSegments));
  const moved = ops.where(inRange, ops.add(ids, ops.mul(exampleNumbers(size, ids.rank), numSegments)), -1);
  const flat = [tf.reshape(rows, [ids.size, sizeOf(rows.shape.slice(ids.rank))]), tf.reshape(moved, [ids.size])];
  return batch.asOutput(segmentSum(flat, { numSegments: size * numSegments }));
};

export const INDEX_RULES: Record<string, BatchingRule> = {
  GatherV2: gather,
  GatherNd: (batch) =>
    batch.batched[0]
      ? ops.gatherND(batch.inputs[0], withExampleNumbers(batch.full(1), batch.size))
      : ops.gatherND(batch.inputs[0], batch.inputs[1]),
  ScatterNd: (batch: Batch<tf.ScatterNdAttrs>) =>
    ops.scatterND(withExampleNumbers(batch.full(0), batch.size), batch.full(1), [batch.size, ...batch.attrs.shape]),
  TensorScatterUpdate: (batch) =>
    batch.apply([batch.full(0), withExampleNumbers(batch.full(1), batch.size), batch.full(2)]),
  UnsortedSegmentSum: sumSegments,
  OneHot: ({ inputs: [indices], attrs }: Batch<tf.OneHotAttrs>) =>
    ops.oneHot(indices, attrs.depth, attrs.onValue, attrs.offValue, attrs.dtype as 'int32'),
  TopK: (batch) => batch.apply(batch.inputs),
  Diag: (batch) => {
    const length = sizeOf(batch.node.inputs[0].shape);
    return batch.asOutput(
      ops.where(ops.cast(tf.eye(length), 'bool'), tf.reshape(batch.inputs[0], [batch.size, length, 1]), 0),
    );
  },
};
