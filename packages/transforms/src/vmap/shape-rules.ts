// Batching rules for the operations that rearrange or reduce along axes: each axis moves up by one.
import { ops, tf } from '@tensorweave/backend';
import type { Shape } from '@tensorweave/backend';
import { normalizeAxes, normalizeAxis, sliceAxis } from '@tensorweave/backend/internal';
import { range } from '@tensorweave/host/internal';
import { axesAttribute, reducedAxes } from '../trace/graph.js';
import type { Batch, BatchingRule } from './batch.js';

const movedAxis = ({ attrs, rank, node }: Batch<{ axis: number }>): number =>
  normalizeAxis(node.operation.name, attrs.axis, rank) + 1;

const reshape: BatchingRule = (batch) => batch.asOutput(batch.inputs[0]);

const reduction: BatchingRule = (batch) =>
  batch.asOutput(
    batch.apply(batch.inputs, { [axesAttribute(batch.node)]: reducedAxes(batch.node).map((axis) => axis + 1) })[0],
  );

const position =
  (find: typeof ops.argMax): BatchingRule<{ axis: number }> =>
  (batch) =>
    find(batch.inputs[0], movedAxis(batch));

const scan =
  (run: typeof ops.cumsum): BatchingRule<tf.CumsumAttrs> =>
  (batch) =>
    run(batch.inputs[0], movedAxis(batch), batch.attrs.exclusive, batch.attrs.reverse);

/** For Unpack and SplitV: cuts along the axis into the node's outputs. */
function cut(batch: Batch<{ axis: number }>, lengthOf: (shape: Shape, axis: number) => number): tf.Tensor[] {
  const axis = movedAxis(batch);
  let start = 0;
  return batch.node.outputs.map(({ shape }, i) => {
    const length = lengthOf(shape, axis - 1);
    return batch.asOutput(sliceAxis(batch.inputs[0], axis, (start += length) - length, length), i);
  });
}

const slice: BatchingRule<tf.SliceAttrs> = ({ inputs: [x], attrs, node }) => {
  const [begin, size] = tf.slice_util.parseSliceParams(
    { shape: node.inputs[0].shape } as tf.Tensor,
    attrs.begin,
    attrs.size,
  );
  return ops.slice(x, [0, ...begin], [-1, ...size]);
};

const stridedSlice: BatchingRule<tf.StridedSliceAttrs> = ({ inputs: [x], attrs, size }) => {
  const {
    begin,
    end,
    strides = begin.map(() => 1),
    beginMask,
    endMask,
    ellipsisMask,
    newAxisMask,
    shrinkAxisMask,
  } = attrs;
  const masks = [beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask].map((mask) => mask << 1);
  return ops.stridedSlice(x, [0, ...begin], [size, ...end], [1, ...strides], ...masks);
};

export const SHAPE_RULES: Record<string, BatchingRule> = {
  Reshape: reshape,
  ExpandDims: reshape,
  Transpose: ({ inputs: [x], attrs }: Batch<tf.TransposeAttrs>) =>
    ops.transpose(x, [0, ...attrs.perm.map((axis) => axis + 1)]),
  BroadcastTo: ({ inputs: [x], attrs: { shape }, size, rank }: Batch<{ shape: Shape }>) =>
    ops.broadcastTo(tf.reshape(x, [size, ...range(shape.length - rank).fill(1), ...x.shape.slice(1)]), [
      size,
      ...shape,
    ]),
  Tile: ({ inputs: [x], attrs }: Batch<tf.TileAttrs>) => ops.tile(x, [1, ...attrs.reps]),
  Reverse: ({ inputs: [x], attrs, rank }: Batch<tf.ReverseAttrs>) =>
    ops.reverse(
      x,
      normalizeAxes('reverse', attrs.dims, rank).map((axis) => axis + 1),
    ),
  PadV2: ({ inputs: [x], attrs }: Batch<tf.PadV2Attrs>) => ops.pad(x, [[0, 0], ...attrs.paddings], attrs.constantValue),
  MirrorPad: (batch: Batch<tf.MirrorPadAttrs>) =>
    batch.apply(batch.inputs, { paddings: [[0, 0], ...batch.attrs.paddings] }),
  Slice: slice,
  StridedSlice: stridedSlice,
  Concat: (batch: Batch<tf.ConcatAttrs>) => ops.concat(batch.allFull(), movedAxis(batch)),
  Pack: (batch: Batch<tf.PackAttrs>) =>
    ops.stack(batch.allFull(), normalizeAxis('stack', batch.attrs.axis, batch.rank + 1) + 1),
  Unpack: (batch: Batch<tf.UnpackAttrs>) => cut(batch, () => 1),
  SplitV: (batch: Batch<tf.SplitVAttrs>) => cut(batch, (shape, axis) => shape[axis]),
  ...Object.fromEntries(['Sum', 'Mean', 'Prod', 'Max', 'Min', 'All', 'Any'].map((name) => [name, reduction])),
  ArgMax: position(ops.argMax),
  ArgMin: position(ops.argMin),
  Cumsum: scan(ops.cumsum),
  Cumprod: scan(ops.cumprod),
  Softmax: (batch) => batch.apply(batch.inputs, { dim: batch.rank }),
};
