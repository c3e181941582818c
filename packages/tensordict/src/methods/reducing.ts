import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { splitOptions } from '../core/arguments.js';
import { describe, ShapeError } from '../core/errors.js';
import { defineMethod } from '../core/install-methods.js';
import { NodeWrapper, nodeOf, produce, produceAll } from '../core/wrapper.js';
import { scoped } from '../core/ownership.js';
import { checkDim, range } from '../core/shapes.js';
import { heldLeaves } from '../core/walk.js';
import { plainValues } from '../leaves/numeric.js';
import { type ReduceDims, reduceNode, type Reducer, reduceTogether } from '../maths/reduce.js';
import * as reducers from '../maths/reducers.js';

export interface ReduceOptions {
  /** Keep each reduced dim, with size 1. */
  keepDims?: boolean;
  /** Reduce over the leaves too, and give one tensor. */
  reduce?: boolean;
}

type PerLeaf = { keepDims?: boolean; reduce?: false };
type Together = { keepDims?: boolean; reduce: true };

/** Without dims, a reduction covers all of each leaf. */
export interface Reduction<Self, Options = unknown, Dims = ReduceDims> {
  (dims?: Dims, options?: PerLeaf & Options): Self;
  (options: PerLeaf & Options): Self;
  (dims: Dims | undefined, options: Together & Options): tf.Tensor;
  (options: Together & Options): tf.Tensor;
}

export interface ValuesAndIndices<Self> {
  values: Self;
  indices: Self;
}

/** Along one dim it gives the values and their positions; otherwise the values alone. */
export interface ExtremeReduction<Self> extends Reduction<Self, { returnIndices?: boolean }, 'feature'> {
  (dim: number, options?: PerLeaf & { returnIndices?: true }): ValuesAndIndices<Self>;
  (dim: number, options: PerLeaf & { returnIndices: false }): Self;
  (dim: number, options: Together): tf.Tensor;
}

export interface RunningExtreme<Self> {
  (dim: number, options?: { returnIndices?: true }): ValuesAndIndices<Self>;
  (dim: number, options: { returnIndices: false }): Self;
}

export interface TruthReduction<Self> {
  (): boolean;
  (dims: ReduceDims, options?: { keepDims?: boolean }): Self;
}

export interface QuantileOptions {
  /** What to give between two values; `'linear'` by default. */
  interpolation?: reducers.Interpolation;
}

type AnyOptions = ReduceOptions & QuantileOptions & { correction?: number; returnIndices?: boolean };

export interface ReducingMethods {
  /** Booleans are counted, as int32. */
  sum: Reduction<this>;
  /** The sum with NaN left out. */
  nansum: Reduction<this>;
  prod: Reduction<this>;
  mean: Reduction<this>;
  /** The mean with NaN left out. */
  nanmean: Reduction<this>;
  /** `Σ (x − mean)² / (n − correction)`, with a correction of 1 by default. */
  var: Reduction<this, { correction?: number }>;
  /** The square root of `var`. */
  std: Reduction<this, { correction?: number }>;
  amax: Reduction<this>;
  amin: Reduction<this>;
  /** `log Σ exp(x)`. Without dims it covers the batch dims. */
  logSumExp: Reduction<this>;
  /** `√Σ x²`. With `{reduce: true}` it is the global norm by which gradients are clipped. */
  norm: Reduction<this>;
  max: ExtremeReduction<this>;
  min: ExtremeReduction<this>;
  /** The largest value so far along a dim, and its position. */
  cummax: RunningExtreme<this>;
  /** The smallest value so far along a dim, and its position. */
  cummin: RunningExtreme<this>;
  /** Whether no value is 0 or false. */
  all: TruthReduction<this>;
  /** Whether some value is neither 0 nor false. */
  any: TruthReduction<this>;
}

/** A dim that went unseen would reduce over everything, so `sum({dim: 0})` and `sum(0, true)` are refused. */
function readArguments(name: string, args: readonly unknown[]): [ReduceDims | undefined, AnyOptions] {
  const [[dims, ...surplus], options] = splitOptions<[ReduceDims?, ...unknown[]], AnyOptions>(args);
  const misplaced = ['dim', 'dims', 'axis', 'axes'].find((key) => key in options);
  if (!misplaced && surplus.length === 0) return [dims, options];
  const got = misplaced ? `the option "${misplaced}"` : `${describe(surplus[0])} after it`;
  throw new InputTypeError(`${name} takes a dim and then options, as in (0, {keepDims: true}), but got ${got}.`);
}

function reduce(wrapper: NodeWrapper, dims: ReduceDims | undefined, options: ReduceOptions, reducer: Reducer): unknown {
  const [node, keepDims] = [nodeOf(wrapper), options.keepDims ?? false];
  if (options.reduce) return scoped(() => reduceTogether(node, dims, keepDims, reducer));
  return produce(() => reduceNode(node, dims, keepDims, reducer));
}

function withIndices(wrapper: NodeWrapper, dim: number, options: ReduceOptions, pair: readonly Reducer[]): unknown {
  const reduceWith = (reducer: Reducer) => reduceNode(nodeOf(wrapper), dim, options.keepDims ?? false, reducer);
  const [values, indices] = produceAll(() => pair.map(reduceWith));
  return { values, indices };
}

/** Reductions of every tensor. A dim is a batch dim, and results are the caller's. */
export class ReducingMethods extends NodeWrapper {
  /** The value below which the fraction `q` of the values lies. Without a dim it covers all of each leaf. */
  quantile(q: number, dim?: number | 'feature', options?: PerLeaf & QuantileOptions): this;
  quantile(q: number, options: PerLeaf & QuantileOptions): this;
  quantile(q: number, ...args: [...dim: [] | [number | 'feature'], options: Together & QuantileOptions]): tf.Tensor;
  quantile(q: number, ...args: unknown[]): unknown {
    const [dim, options] = readArguments('quantile', args);
    if (Array.isArray(dim)) throw new ShapeError(`quantile takes one dim, but got ${describe(dim)}. Flatten them.`);
    return reduce(this, dim, options, reducers.quantile(q, options.interpolation ?? 'linear'));
  }

  /** `exp(x) / Σ exp(x)` along a batch dim. */
  softmax(dim: number): this {
    return reduce(this, checkDim(dim, nodeOf(this).batchSize), {}, reducers.softmax) as this;
  }
}

function defineReduction(
  name: string,
  run: (wrapper: NodeWrapper, dims: ReduceDims | undefined, options: AnyOptions) => unknown,
): void {
  defineMethod(ReducingMethods, name, function (...args: unknown[]) {
    return run(this, ...readArguments(name, args));
  });
}

for (const [name, reducerFor] of Object.entries(reducers.REDUCERS)) {
  defineReduction(name, (wrapper, dims, options) => reduce(wrapper, dims, options, reducerFor(options)));
}

defineReduction('norm', (wrapper, dims, options) => reduce(wrapper, dims, options, reducers.norm));

defineReduction('logSumExp', (wrapper, dims, options) => {
  const batchDims = options.reduce ? undefined : range(nodeOf(wrapper).batchSize.length);
  return reduce(wrapper, dims ?? batchDims, options, reducers.logSumExp);
});

for (const which of ['max', 'min'] as const) {
  defineReduction(which, (wrapper, dims, options) => {
    const hasIndices = typeof dims === 'number' && !options.reduce && options.returnIndices !== false;
    if (!hasIndices) return reduce(wrapper, dims, options, reducers.extreme(which));
    return withIndices(wrapper, dims, options, [reducers.extreme(which), reducers.extremePosition(which)]);
  });
  defineReduction(`cum${which}`, (wrapper, dims, { returnIndices = true }) => {
    const [dim, values] = [checkDim(dims as number, nodeOf(wrapper).batchSize), reducers.runningExtreme(which)];
    if (!returnIndices) return reduce(wrapper, dim, {}, values);
    return withIndices(wrapper, dim, {}, [values, reducers.runningExtremePosition(which)]);
  });
}

for (const [name, test] of [
  ['all', 'every'],
  ['any', 'some'],
] as const) {
  defineReduction(name, (wrapper, dims, options) => {
    if (dims !== undefined) return reduce(wrapper, dims, options, reducers.truth(name));
    return heldLeaves(nodeOf(wrapper))[test]((leaf) => plainValues(leaf, [name])[test]((value) => Number(value) !== 0));
  });
}
