// Operations that move values along axes. At high ranks they work on one axis at a time, with the others merged.
import { InputError, InputRangeError } from '@tensorweave/host/internal';
import { tensorOf } from '../engine/host-data.js';
import { aroundAxis, checkShape, normalizeAxes, showShape } from '../shapes.js';
import type { Axes, Shape } from '../shapes.js';
import { tf } from '../tf.js';
import { broadcastTo, SAFE_RANK } from './broadcast.js';
import { avoidingBool } from './convert.js';
import type { Numeric } from './convert.js';
import { gather } from './gather.js';

type Padding = readonly [before: number, after: number];

function alongAxis(x: tf.Tensor, axis: number, length: number, move: (x: tf.Tensor) => tf.Tensor): tf.Tensor {
  return tf.reshape(move(tf.reshape(x, aroundAxis(x.shape, axis))), x.shape.with(axis, length));
}

export function sliceAxis(x: tf.Tensor, axis: number, start: number, length: number): tf.Tensor {
  if (length === x.shape[axis]) return x;
  if (length === 0 || x.size === 0) return tf.zeros(x.shape.with(axis, length), x.dtype);
  return alongAxis(x, axis, length, (grouped) => tf.slice(grouped, [0, start, 0], [-1, length, -1]));
}

export function padAxis(x: tf.Tensor, axis: number, [before, after]: Padding, value: number): tf.Tensor {
  if (before + after === 0) return x;
  const length = before + x.shape[axis] + after;
  if (x.size === 0) return tf.fill(x.shape.with(axis, length), value, x.dtype);
  return alongAxis(x, axis, length, (grouped) =>
    tf.pad(
      grouped,
      [
        [0, 0],
        [before, after],
        [0, 0],
      ],
      value,
    ),
  );
}

/** `size` values from `begin` on each axis. A size of −1, or none, takes the rest. */
export function slice(x: Numeric, begin: number | Shape, size?: number | Shape): tf.Tensor {
  return avoidingBool(x, (input) => {
    const [starts, sizes] = [[begin].flat(), [size ?? []].flat()];
    const from = input.shape.map((_, axis) => starts[axis] ?? 0);
    const lengths = input.shape.map((length, axis) => ((sizes[axis] ?? -1) === -1 ? length - from[axis] : sizes[axis]));
    const fits = (length: number, axis: number): boolean =>
      from[axis] >= 0 && length >= 0 && from[axis] + length <= input.shape[axis];
    if (Math.max(starts.length, sizes.length) > input.rank || !lengths.every(fits)) {
      throw new InputRangeError(
        `slice: ${showShape(sizes)} from ${showShape(starts)} leaves ${showShape(input.shape)}.`,
      );
    }
    if (input.rank > 0 && input.rank <= SAFE_RANK && !lengths.includes(0)) return tf.slice(input, from, lengths);
    return lengths.reduce((part, length, axis) => sliceAxis(part, axis, from[axis], length), input);
  });
}

/** Adds `[before, after]` copies of `value` on each axis. */
export function pad(x: Numeric, paddings: readonly Padding[], value = 0): tf.Tensor {
  return avoidingBool(x, (input) => {
    checkShape('pad', paddings.flat());
    if (paddings.length !== input.rank) {
      throw new InputError(`pad: ${showShape(input.shape)} needs ${input.rank} pairs, but got ${paddings.length}.`);
    }
    return paddings.reduce((padded, padding, axis) => padAxis(padded, axis, padding, value), input);
  });
}

/** Reverses the order along `axis`, or along all. */
export function reverse(x: Numeric, axis?: Axes): tf.Tensor {
  const reverseAxis = (input: tf.Tensor, along: number): tf.Tensor =>
    input.size === 0 ? input : alongAxis(input, along, input.shape[along], (grouped) => tf.reverse(grouped, 1));
  return avoidingBool(x, (input) => normalizeAxes('reverse', axis, input.rank).reduce(reverseAxis, input));
}

/** Repeats the whole of `x` `reps[i]` times along axis `i`. */
export function tile(x: Numeric, reps: Shape): tf.Tensor {
  checkShape('tile', reps);
  return avoidingBool(x, (input) => {
    const { shape } = input;
    if (reps.length !== shape.length) throw new InputError(`tile: ${showShape(shape)} needs ${shape.length} counts.`);
    const spread = tf.reshape(
      input,
      shape.flatMap((length) => [1, length]),
    );
    const repeated = broadcastTo(
      spread,
      shape.flatMap((length, axis) => [reps[axis], length]),
    );
    return tf.reshape(
      repeated,
      shape.map((length, axis) => reps[axis] * length),
    );
  });
}

/** `tf.stridedSlice` for every dtype and for empty ranges, with a gradient. */
export function stridedSlice(
  x: Numeric,
  begin: Shape,
  end: Shape,
  strides: Shape = begin.map(() => 1),
  beginMask = 0,
  endMask = 0,
  ellipsisMask = 0,
  newAxisMask = 0,
  shrinkAxisMask = 0,
): tf.Tensor {
  return avoidingBool(x, (input) => {
    const masks = [beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask] as const;
    const plan = tf.slice_util.sliceInfo(input.shape, [...begin], [...end], [...strides], ...masks);
    const picked = plan.strides.reduce((part, step, axis) => {
      const start = plan.begin[axis];
      const length = Math.max(0, Math.ceil((plan.end[axis] - start) / step));
      if (step === 1) return sliceAxis(part, axis, start, length);
      const positions = Int32Array.from({ length }, (_, i) => start + i * step);
      return gather(part, tensorOf(positions, [length]), axis);
    }, input);
    return tf.reshape(picked, plan.finalShape);
  });
}
