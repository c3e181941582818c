// Gradients that tfjs lacks, registered so that users' own code gains them. No stock result changes.
import { pullback } from '../engine/tape.js';
import * as ops from '../ops/index.js';
import { cumprodGradient } from '../ops/scans.js';
import type { ScanAttrs } from '../ops/scans.js';
import { range } from '../shapes.js';
import { tf } from '../tf.js';

type Gradient = (dy: tf.Tensor, saved: tf.Tensor[], attrs: never) => tf.Tensor;

/** Lists each input of a kernel with its gradient. `null` marks one on which the output depends only in steps. */
function config(kernelName: string, gradients: Record<string, Gradient | null>): tf.GradConfig {
  const names = Object.keys(gradients);
  return {
    kernelName,
    inputsToSave: names,
    gradFunc(dys, saved, attrs) {
      const [dy] = [dys].flat();
      const of = (name: string, i: number) => () =>
        gradients[name]?.(dy, saved, attrs as never) ?? tf.zeros(saved[i].shape);
      return Object.fromEntries(names.map((name, i) => [name, of(name, i)]));
    },
  };
}

/** The gradient for the first input, through the repaired operation that gives the same values. */
function through<Attrs>(operation: (saved: tf.Tensor[], attrs: Attrs) => tf.Tensor): Gradient {
  return (dy, saved, attrs) => pullback(() => operation(saved, attrs), [saved[0]], dy)[0];
}

const stridedSlice = through<tf.StridedSliceAttrs>(([x], { begin, end, strides, ...masks }) =>
  ops.stridedSlice(
    x,
    begin,
    end,
    strides,
    masks.beginMask,
    masks.endMask,
    masks.ellipsisMask,
    masks.newAxisMask,
    masks.shrinkAxisMask,
  ),
);

const untouched: Gradient = (dy, [tensor, indices, updates]) =>
  ops.where(ops.scatterND(indices, tf.onesLike(updates), tensor.shape), 0, dy);

const diagonal: Gradient = (dy, [x]) => tf.reshape(ops.einsum('ii->i', tf.reshape(dy, [x.size, x.size])), x.shape);

/** Each weight gets the gradient of its bin, and none if it fell beyond the last. */
const binWeights: Gradient = (dy, [bins, weights]) =>
  weights.size === 0 ? tf.zerosLike(weights) : ops.gather(ops.pad(dy, [[0, 1]]), ops.minimum(bins, dy.size));

const einsum: tf.GradConfig = {
  kernelName: 'Einsum',
  saveAllInputs: true,
  gradFunc(dy, saved, { equation }) {
    const of = (operand: tf.Tensor) => () =>
      pullback(() => ops.einsum(equation as string, ...saved), [operand], dy as tf.Tensor)[0];
    return Object.fromEntries(range(saved.length).map((i) => [i, of(saved[i])]));
  },
};

/** The tape hands over a lone gradient without its list, on which these throw. `tf.linalg.bandPart` meets that. */
function acceptOneOutput(kernelName: string): void {
  const stock = tf.getGradient(kernelName)!;
  const { gradFunc } = stock;
  stock.gradFunc = (dys, saved, attrs) => gradFunc([dys].flat(), saved, attrs);
}

export function registerGradients(): void {
  ['Unpack', 'SplitV'].forEach(acceptOneOutput);
  const comparisons = ['Equal', 'NotEqual', 'Greater', 'Less', 'LessEqual', 'LogicalAnd', 'LogicalOr'];
  const configs = [
    ...comparisons.map((name) => config(name, { a: null, b: null })),
    ...['LogicalNot', 'All', 'Any'].map((name) => config(name, { x: null })),
    config('SearchSorted', { sortedSequence: null, values: null }),
    config('GatherNd', { params: through(([x, indices]) => ops.gatherND(x, indices)), indices: null }),
    config('ScatterNd', { indices: null, updates: (dy, [indices]) => ops.gatherND(dy, indices) }),
    config('TensorScatterUpdate', {
      tensor: untouched,
      indices: null,
      updates: (dy, [, indices]) => ops.gatherND(dy, indices),
    }),
    config('StridedSlice', { x: stridedSlice }),
    config('TopK', { x: through<tf.TopKAttrs>(([x], { k }) => ops.topk(x, k).values) }),
    config('Cumprod', { x: (dy, [x], attrs: ScanAttrs) => cumprodGradient(dy, x, attrs) }),
    config('Diag', { x: diagonal }),
    config('Bincount', { x: null, weights: binWeights }),
    einsum,
  ];
  for (const gradient of configs) if (!tf.getGradient(gradient.kernelName)) tf.registerGradient(gradient);
}
