// Broadcasting and summing, which are each other's gradients.
import { InputError } from '@tensorweave/host/internal';
import { canCompile } from '@tensorweave/kernels';
import { eagerLoop } from '../elementwise/evaluate.js';
import { isOnHost, tensorOf, valuesOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import type { Primitive } from '../engine/primitive.js';
import { sum as lowerSum } from '../lowerings/sums.js';
import type { Element, Ref } from '../plan/builder.js';
import {
  broadcastShapes,
  checkShape,
  normalizeAxes,
  padShape,
  range,
  sameShape,
  showShape,
  sizeOf,
} from '../shapes.js';
import type { Axes, Shape } from '../shapes.js';
import { EagerPlans } from '../plan/eager.js';
import { plansRunInPlace } from '../plan/memory.js';
import { tf } from '../tf.js';
import { toNumbers, toTensor } from './convert.js';
import type { Numeric } from './convert.js';
import { transpose } from './transpose.js';

/** The highest rank at which every backend's elementwise kernels and their gradients are sound. */
export const SAFE_RANK = 4;

/** Beyond this many terms, the wasm backend's running float32 sum drifts. */
const LONG_SUM = 256;

export interface ReduceAttrs {
  axis: number[];
  keepDims: boolean;
}

export function reducedShape(shape: Shape, { axis, keepDims }: ReduceAttrs): number[] {
  return shape.flatMap((length, i) => (!axis.includes(i) ? [length] : keepDims ? [1] : []));
}

/** `x` as a matrix with one row for each result of a reduction over `axes`. */
export function toRows(x: tf.Tensor, axes: readonly number[]): tf.Tensor {
  const kept = range(x.rank).filter((axis) => !axes.includes(axis));
  const moved = kept.every((axis, i) => axis === i) ? x : transpose(x, [...kept, ...axes]);
  const sizeOver = (some: readonly number[]): number => sizeOf(some.map((axis) => x.shape[axis]));
  return tf.reshape(moved, [sizeOver(kept), sizeOver(axes)]);
}

/** Reduces by `reduceRows`, which sees only matrices with values: an empty reduction gives `identity`. */
export function reduceBy(
  x: tf.Tensor,
  attrs: ReduceAttrs,
  identity: number,
  reduceRows: (rows: tf.Tensor) => tf.Tensor,
): tf.Tensor {
  const shape = reducedShape(x.shape, attrs);
  return x.size === 0 ? tf.fill(shape, identity, x.dtype) : tf.reshape(reduceRows(toRows(x, attrs.axis)), shape);
}

function sumRows(rows: tf.Tensor): tf.Tensor {
  const [count, length] = rows.shape as [number, number];
  if (length <= LONG_SUM || rows.dtype !== 'float32' || !['cpu', 'wasm'].includes(tf.getBackend()))
    return tf.sum(rows, 1);
  const values = valuesOf(rows);
  const sums = new Float32Array(count);
  for (let row = 0; row < count; row++) {
    let total = 0;
    for (let i = row * length, end = i + length; i < end; i++) total += values[i];
    sums[row] = total;
  }
  return tensorOf(sums, [count]);
}

/** The result of a reduction, reshaped so that it broadcasts against the input. */
export function keepingDims(reduced: tf.Tensor, inputShape: Shape, axis: number[]): tf.Tensor {
  return tf.reshape(reduced, reducedShape(inputShape, { axis, keepDims: true }));
}

const sums = new EagerPlans();

/** With `isQuick` kernels add in stages of float32, which is exact enough for a gradient. */
type SumAttrs = ReduceAttrs & { isQuick?: boolean };

function sumOver(x: tf.Tensor, attrs: SumAttrs): tf.Tensor {
  const isShort = x.size <= LONG_SUM * sizeOf(reducedShape(x.shape, attrs));
  const isPlanned = (attrs.isQuick || isShort) && x.size > LONG_SUM && x.dtype === 'float32' && plansRunInPlace();
  const planned =
    isPlanned &&
    sums.run(
      [x],
      `${attrs.axis} ${attrs.keepDims}`,
      (plan) => lowerSum(plan, { x: plan.inputs[0] }, attrs) as Ref | undefined,
    );
  return planned || reduceBy(x, attrs, 0, sumRows);
}

const sumPrimitive: Primitive<SumAttrs> = primitive<SumAttrs>({
  name: 'Sum',
  forward: ([x], attrs) => sumOver(x, attrs),
  gradient: (dy, { inputs: [x], attrs }) => broadcastTo(keepingDims(dy, x.shape, attrs.axis), x.shape),
});

/** Sums over `axis`, or over everything. An empty sum is 0, and a long one does not drift. */
export function sum(x: Numeric, axis?: Axes, keepDims = false): tf.Tensor {
  return tf.tidy(() => {
    const input = toNumbers(x);
    return sumPrimitive([input], { axis: normalizeAxes('sum', axis, input.rank), keepDims });
  });
}

/** Sums `x` down to `shape`, from which it was broadcast. */
export function sumTo(x: tf.Tensor, shape: Shape): tf.Tensor {
  const padded = padShape(shape, x.rank);
  const axes = range(x.rank).filter((axis) => padded[axis] !== x.shape[axis]);
  const attrs = { axis: axes, keepDims: false, isQuick: true };
  return tf.tidy(() => tf.reshape(axes.length > 0 ? sumPrimitive([toNumbers(x)], attrs) : x, [...shape]));
}

const copy = eagerLoop((value) => value);

function repeat(x: tf.Tensor, shape: Shape): tf.Tensor {
  if (sizeOf(shape) === 0) return tf.zeros([...shape], x.dtype);
  if (isOnHost() && canCompile() && x.dtype !== 'string' && x.dtype !== 'complex64')
    return copy([x], shape, x.dtype as Element, `${shape}`);
  const from = padShape(x.shape, shape.length);
  let result = x;
  // From the last axis to the first, one run of new axes at a time, so that tile sees only matrices.
  for (let end = shape.length; end > 0; end--) {
    if (from[end - 1] === shape[end - 1]) continue;
    let start = end - 1;
    while (start > 0 && from[start - 1] === 1) start--;
    const blocks = tf.reshape(result, [sizeOf(from.slice(0, start)), sizeOf(shape.slice(end))]);
    result = tf.tile(blocks, [1, sizeOf(shape.slice(start, end))]);
    end = start + 1;
  }
  return tf.reshape(result, [...shape]);
}

const broadcastPrimitive: Primitive<{ shape: Shape }> = primitive<{ shape: Shape }>({
  name: 'BroadcastTo',
  forward: ([x], { shape }) => repeat(x, shape),
  gradient: (dy, { inputs: [x] }) => sumTo(dy, x.shape),
});

/** Repeats `x` to `shape` by NumPy's rules, at any rank and to empty shapes. The same shape costs no copy. */
export function broadcastTo(x: Numeric, shape: Shape): tf.Tensor {
  checkShape('broadcastTo', shape);
  return tf.tidy(() => {
    const input = toTensor(x);
    if (!sameShape(broadcastShapes('broadcastTo', [input.shape, shape]), shape)) {
      throw new InputError(`broadcastTo: ${showShape(input.shape)} does not fit in ${showShape(shape)}.`);
    }
    return input.size === sizeOf(shape)
      ? tf.reshape(input, [...shape])
      : broadcastPrimitive([input], { shape: [...shape] });
  });
}

/** Applies a stock elementwise operation, on flattened inputs where their rank or emptiness would break it. */
export function atAnyRank(
  caller: string,
  inputs: readonly tf.Tensor[],
  operation: (...inputs: tf.Tensor[]) => tf.Tensor,
): tf.Tensor {
  const shapes = inputs.map((input) => input.shape);
  const shape = broadcastShapes(caller, shapes);
  const size = sizeOf(shape);
  if (shape.length <= SAFE_RANK && size > 0) return operation(...inputs);
  const flatten = (input: tf.Tensor): tf.Tensor =>
    input.size === 1 && size > 0 ? tf.reshape(input, []) : tf.reshape(broadcastTo(input, shape), [size]);
  return tf.tidy(() => tf.reshape(operation(...inputs.map(flatten)), shape));
}
