// Reading and adding at positions, which are each other's gradients.
import { InputError, InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { isOnHost, tensorOf, valuesOf } from '../engine/host-data.js';
import type { HostValues } from '../engine/host-data.js';
import { detach } from '../engine/identity.js';
import { primitive } from '../engine/primitive.js';
import type { Primitive } from '../engine/primitive.js';
import { checkShape, normalizeAxis, sameShape, showShape, sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { tf } from '../tf.js';
import { avoidingBool, cast, toTensor } from './convert.js';
import type { Numeric, NumericDType } from './convert.js';
import { equal, where } from './logic.js';

export interface GatherAttrs {
  axis: number;
  batchDims: number;
}

/** Positions as an int32 tensor that is off the tape. Call it inside a tidy. */
function toIndices(caller: string, indices: Numeric): tf.Tensor {
  const given = toTensor(indices, 'int32');
  if (given.dtype !== 'int32')
    throw new InputTypeError(`${caller}: indices must be int32, not ${given.dtype}. Cast them.`);
  return detach(given);
}

/** The sizes of the four groups of axes: shared with the indices, before `axis`, `axis` itself, and after it. */
function groupsOf(shape: Shape, { axis, batchDims }: GatherAttrs): [number, number, number, number] {
  return [
    sizeOf(shape.slice(0, batchDims)),
    sizeOf(shape.slice(batchDims, axis)),
    shape[axis],
    sizeOf(shape.slice(axis + 1)),
  ];
}

/** Adds the rows of `rows` that have the same id. Ids outside `[0, count)` are dropped. */
export const segmentSum: Primitive<{ numSegments: number }> = primitive<{ numSegments: number }>({
  name: 'UnsortedSegmentSum',
  forward: ([rows, ids], { numSegments }) =>
    rows.size === 0 || numSegments === 0
      ? tf.zeros(rows.shape.with(0, numSegments), rows.dtype)
      : tf.unsortedSegmentSum(rows, ids as tf.Tensor1D, numSegments),
  gradient: (dy, { inputs: [, ids] }) => gather(dy, ids),
});

function gatherGradient(dy: tf.Tensor, shape: Shape, indices: tf.Tensor, attrs: GatherAttrs): tf.Tensor {
  if (dy.size === 0) return tf.zeros([...shape]);
  const [batch, outer, length, inner] = groupsOf(shape, attrs);
  const picks = indices.size / batch;
  const swapMiddle = (x: tf.Tensor, first: number, second: number): tf.Tensor =>
    outer === 1 ? x : tf.transpose(tf.reshape(x, [batch, first, second, inner]), [0, 2, 1, 3]);
  const starts = Int32Array.from({ length: batch }, (_, i) => i * length);
  const ids = batch === 1 ? indices : tf.add(tf.reshape(indices, [batch, picks]), tensorOf(starts, [batch, 1]));
  const rows = tf.reshape(swapMiddle(dy, outer, picks), [batch * picks, outer * inner]);
  const sums = segmentSum([rows, tf.reshape(ids, [indices.size])], { numSegments: batch * length });
  return tf.reshape(swapMiddle(sums, length, outer), [...shape]);
}

/** The wasm backend's kernel reads the wrong rows when `batchDims` is set. */
function gatherInBatches(values: HostValues, indices: HostValues, [batch, outer, length, inner]: number[]): HostValues {
  const picks = indices.length / batch;
  const out = new (values.constructor as new (size: number) => HostValues)(batch * outer * picks * inner);
  for (let block = 0, to = 0; block < batch * outer; block++) {
    const first = Math.floor(block / outer) * picks;
    for (let pick = first; pick < first + picks; pick++) {
      const index = indices[pick];
      if (index < 0 || index >= length)
        throw new InputRangeError(`gather: the index ${index} is not in [0, ${length - 1}].`);
      for (let from = (block * length + index) * inner, i = 0; i < inner; i++) out[to++] = values[from + i];
    }
  }
  return out;
}

const gatherPrimitive = primitive<GatherAttrs>({
  name: 'GatherV2',
  forward([x, indices], attrs) {
    const { axis, batchDims } = attrs;
    const shape = [...x.shape.slice(0, axis), ...indices.shape.slice(batchDims), ...x.shape.slice(axis + 1)];
    if (sizeOf(shape) === 0) return tf.zeros(shape, x.dtype);
    const groups = groupsOf(x.shape, attrs);
    const [batch, outer, length, inner] = groups;
    if (batch === 1)
      return tf.reshape(tf.gather(tf.reshape(x, [outer, length, inner]), tf.reshape(indices, [-1]), 1), shape);
    if (isOnHost()) return tensorOf(gatherInBatches(valuesOf(x), valuesOf(indices), groups), shape);
    return tf.reshape(tf.gather(tf.reshape(x, groups), tf.reshape(indices, [batch, -1]), 2, 1), shape);
  },
  gradient: (dy, { inputs: [x, indices], attrs }) => gatherGradient(dy, x.shape, indices, attrs),
});

/**
 * Picks `indices` along `axis`; the first `batchDims` axes of both go together. An index out of range is an error.
 * The result has the shape `[...x.shape[:axis], ...indices.shape[batchDims:], ...x.shape[axis + 1:]]`.
 */
export function gather(x: Numeric, indices: Numeric, axis = 0, batchDims = 0): tf.Tensor {
  return tf.tidy(() => {
    const [input, positions] = [toTensor(x), toIndices('gather', indices)];
    const along = normalizeAxis('gather', axis, input.rank);
    const batchOf = ({ shape }: tf.Tensor): Shape => shape.slice(0, batchDims);
    if (batchDims < 0 || batchDims > along || !sameShape(batchOf(input), batchOf(positions))) {
      const shapes = `${showShape(input.shape)} and ${showShape(positions.shape)}`;
      throw new InputError(`gather: ${shapes} must share their first ${batchDims} axes, all before axis ${along}.`);
    }
    return gatherPrimitive([input, positions], { axis: along, batchDims });
  });
}

/** Turns coordinates `[..., k]` into row-major positions `[...]`, and refuses those outside `bounds`. */
const flatPositions = primitive<{ bounds: Shape }>({
  name: 'FlatPositions',
  batching: 'leading',
  forward([coordinates], { bounds }) {
    const values = valuesOf(coordinates);
    const shape = coordinates.shape.slice(0, -1);
    const positions = new Int32Array(sizeOf(shape));
    values.forEach((value, i) => {
      const [row, axis] = [Math.floor(i / bounds.length), i % bounds.length];
      if (value < 0 || value >= bounds[axis]) {
        throw new InputRangeError(`The index ${value} is out of range for axis ${axis} of ${showShape(bounds)}.`);
      }
      positions[row] = positions[row] * bounds[axis] + value;
    });
    return tensorOf(positions, shape);
  },
});

/** The positions that `indices` names in `shape`, and `shape` with the indexed axes merged into one. */
function locate(caller: string, indices: Numeric, shape: Shape): [tf.Tensor, number[]] {
  const coordinates = toIndices(caller, indices);
  const depth = coordinates.shape.at(-1) ?? Infinity;
  if (depth > shape.length) {
    throw new InputError(
      `${caller}: indices of shape ${showShape(coordinates.shape)} do not address ${showShape(shape)}.`,
    );
  }
  const bounds = shape.slice(0, depth);
  return [flatPositions([coordinates], { bounds }), [sizeOf(bounds), ...shape.slice(depth)]];
}

/** The slices of `x` at the coordinates `indices`, of shape `[..., k]`. An index out of range is an error. */
export function gatherND(x: Numeric, indices: Numeric): tf.Tensor {
  return avoidingBool(x, (input) => {
    const [positions, merged] = locate('gatherND', indices, input.shape);
    return gather(tf.reshape(input, merged), positions);
  });
}

/** Zeros of `shape`, with `updates` added at the coordinates `indices`. An index out of range is an error. */
export function scatterND(indices: Numeric, updates: Numeric, shape: Shape): tf.Tensor {
  checkShape('scatterND', shape);
  return avoidingBool(updates, (values) => {
    const [positions, [numSegments, ...inner]] = locate('scatterND', indices, shape);
    const expected = [...positions.shape, ...inner];
    if (!sameShape(values.shape, expected)) {
      throw new InputError(
        `scatterND: updates must have the shape ${showShape(expected)}, not ${showShape(values.shape)}.`,
      );
    }
    const rows = tf.reshape(values, [positions.size, sizeOf(inner)]);
    return tf.reshape(segmentSum([rows, tf.reshape(positions, [positions.size])], { numSegments }), [...shape]);
  });
}

/** `[..., depth]`, with `on` at each index and `off` elsewhere, for any depth and dtype. */
export function oneHot(indices: Numeric, depth: number, on = 1, off = 0, dtype: NumericDType = 'int32'): tf.Tensor {
  checkShape('oneHot', [depth]);
  return tf.tidy(() => {
    const positions = toIndices('oneHot', indices);
    const classes = Int32Array.from({ length: depth }, (_, i) => i);
    const hot = equal(tf.reshape(positions, [...positions.shape, 1]), tensorOf(classes, [depth]));
    return on === 1 && off === 0 ? cast(hot, dtype) : where(hot, tf.scalar(on, dtype), tf.scalar(off, dtype));
  });
}
