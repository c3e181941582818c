// The reductions of one tensor, each once.
import { ops, tf } from '@tensorweave/backend';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { alias } from '../core/ownership.js';
import { sizeOf } from '../core/shapes.js';
import { checkScalar } from '../leaves/filled.js';
import { tensorOver } from '../leaves/memory.js';
import { asDType } from '../leaves/numeric.js';
import { lerp } from './formulas.js';
import type { Reducer } from './reduce.js';

export type Extreme = 'max' | 'min';
export type Interpolation = 'linear' | 'lower' | 'higher' | 'nearest' | 'midpoint';

const float = (x: tf.Tensor): tf.Tensor => asDType(x, 'float32');
const number = (x: tf.Tensor): tf.Tensor => (x.dtype === 'bool' ? asDType(x, 'int32') : x);
const isKnown = (x: tf.Tensor): tf.Tensor => ops.equal(x, x);
const withoutNaN = (x: tf.Tensor): tf.Tensor => (x.dtype === 'float32' ? ops.where(isKnown(x), x, 0) : number(x));

function variance(x: tf.Tensor, axes: number[], correction: number): tf.Tensor {
  const count = sizeOf(axes.map((axis) => x.shape[axis]));
  const deviations = ops.sub(float(x), ops.mean(float(x), axes, true));
  return ops.div(ops.sum(ops.square(deviations), axes), Math.max(count - checkScalar(correction, 'correction'), 0));
}

/** A square root whose gradient at 0 is 0, as PyTorch's is in `std` and `norm`. */
function root(x: tf.Tensor): tf.Tensor {
  const isZero = ops.equal(x, 0);
  return ops.where(isZero, 0, ops.sqrt(ops.where(isZero, 1, x)));
}

export function extreme(which: Extreme): Reducer {
  return { needsValues: true, isExact: true, reduce: (x, axes) => asDType(ops[which](number(x), axes), x.dtype) };
}

/** The reductions that take the same arguments, by name. */
export const REDUCERS: Record<string, (options: { correction?: number }) => Reducer> = {
  sum: () => ({ reduce: (x, axes) => ops.sum(number(x), axes) }),
  nansum: () => ({ reduce: (x, axes) => ops.sum(withoutNaN(x), axes) }),
  prod: () => ({ reduce: (x, axes) => ops.prod(number(x), axes) }),
  mean: () => ({ reduce: (x, axes) => ops.mean(float(x), axes) }),
  nanmean: () => ({
    reduce: (x, axes) => ops.div(ops.sum(withoutNaN(float(x)), axes), ops.sum(float(isKnown(number(x))), axes)),
  }),
  var: ({ correction = 1 }) => ({ reduce: (x, axes) => variance(x, axes, correction) }),
  std: ({ correction = 1 }) => ({ reduce: (x, axes) => root(variance(x, axes, correction)) }),
  amax: () => extreme('max'),
  amin: () => extreme('min'),
};

export const logSumExp: Reducer = { reduce: (x, axes) => ops.logSumExp(float(x), axes) };
export const norm: Reducer = { reduce: (x, axes) => root(ops.sum(ops.square(float(x)), axes)) };
export const softmax: Reducer = { keepsShape: true, reduce: (x, [axis]) => ops.softmax(float(x), axis) };

export function truth(which: 'all' | 'any'): Reducer {
  return { reduce: (x, axes) => ops[which](asDType(x, 'bool'), axes) };
}

/** The position of the first extreme. */
export function extremePosition(which: Extreme): Reducer {
  return {
    needsValues: true,
    isExact: true,
    reduce: (x, [axis]) => (which === 'max' ? ops.argMax : ops.argMin)(number(x), axis),
  };
}

/** For each element, the flat position of the extreme so far along the axis: the last of equals, or of NaNs. */
function runningPositions(x: tf.Tensor, axis: number, which: Extreme): Int32Array {
  const [values, stride, length] = [x.dataSync(), sizeOf(x.shape, axis + 1), x.shape[axis]];
  const positions = new Int32Array(x.size);
  for (let i = 0; i < positions.length; i++) {
    const best = Math.floor(i / stride) % length === 0 ? i : positions[i - stride];
    const wins = which === 'max' ? values[i] >= values[best] : values[i] <= values[best];
    positions[i] = wins || Number.isNaN(values[i]) ? i : best;
  }
  return positions;
}

export function runningExtreme(which: Extreme): Reducer {
  const reduce: Reducer['reduce'] = (x, [axis]) =>
    x.size === 0 ? x : ops.gather(alias(x, [x.size]), tf.tensor1d(runningPositions(x, axis, which), 'int32'));
  return { keepsShape: true, isExact: true, reduce };
}

export function runningExtremePosition(which: Extreme): Reducer {
  const reduce: Reducer['reduce'] = (x, [axis]) => {
    const along = (position: number): number => Math.floor(position / sizeOf(x.shape, axis + 1)) % x.shape[axis];
    return tensorOver(runningPositions(x, axis, which).map(along), x.shape, 'int32');
  };
  return { keepsShape: true, isExact: true, reduce };
}

/** How far a quantile lies from the value below it towards the one above, given the exact fraction. */
const WEIGHTS: Record<Interpolation, (fraction: number, below: number) => number> = {
  linear: (fraction) => fraction,
  lower: () => 0,
  higher: Math.ceil,
  nearest: (fraction, below) => (fraction === 0.5 ? below % 2 : Math.round(fraction)),
  midpoint: (fraction) => Math.ceil(fraction) / 2,
};

export function quantile(q: number, interpolation: Interpolation): Reducer {
  if (!(typeof q === 'number' && q >= 0 && q <= 1))
    throw new InputRangeError(`A quantile is from 0 to 1, but got ${q}.`);
  if (!Object.hasOwn(WEIGHTS, interpolation)) {
    throw new InputTypeError(`The interpolation is one of ${Object.keys(WEIGHTS).join(', ')}; got ${interpolation}.`);
  }
  const reduce: Reducer['reduce'] = (x, [axis]) => {
    const sorted = ops.sort(float(x), axis);
    // In float32, as PyTorch does: 0.1 of 30 steps is then step 3, and not just past it.
    const rank = Math.fround(Math.fround(q) * (x.shape[axis] - 1));
    const below = Math.floor(rank);
    const weight = WEIGHTS[interpolation](rank - below, below);
    const at = (position: number): tf.Tensor => ops.gather(sorted, tf.tensor1d([position], 'int32'), axis);
    const value = weight % 1 === 0 ? at(below + weight) : lerp(at(below), at(below + 1), weight);
    return ops.where(ops.all(isKnown(float(x)), axis, true), value, NaN);
  };
  return { needsValues: true, reduce };
}
