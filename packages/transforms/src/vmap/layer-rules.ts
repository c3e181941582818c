// Batching rules for the kernels behind tf.layers: matrix products, convolutions and pooling.
import { ops, tf } from '@tensorweave/backend';
import { type StockOperation } from '@tensorweave/backend/internal';
import { TraceError } from '@tensorweave/host/internal';
import type { Batch, BatchingRule } from './batch.js';

export function noRule({ node }: Batch<unknown>, detail = ''): never {
  throw new TraceError(
    `vmap has no batching rule for ${node.operation.name}${detail}. ` +
      'Compute it outside vmap, write it with other operations, or loop over the examples.',
  );
}

const matMul: BatchingRule<tf.BatchMatMulAttrs> = (batch) => {
  const [a, b] = batch.aligned();
  return ops.matMul(a, b, batch.attrs.transposeA, batch.attrs.transposeB);
};

/** A traced fused product has no activation, since tfjs fuses none while it records gradients. */
const fusedMatMul: BatchingRule<tf._FusedMatMulAttrs> = (batch) => {
  if (batch.attrs.activation !== 'linear') noRule(batch, ` with the activation ${batch.attrs.activation}`);
  const [a, b, bias] = batch.aligned();
  const product = ops.matMul(a, b, batch.attrs.transposeA, batch.attrs.transposeB);
  return bias ? ops.add(product, bias) : product;
};

const einsum: BatchingRule<tf.EinsumAttrs> = ({ inputs, batched, attrs: { equation } }) => {
  const label = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'].find(
    (letter) => !equation.includes(letter),
  );
  const [left, right] = equation.split('->');
  const operands = left.split(',').map((labels, i) => (batched[i] ? label + labels : labels));
  return ops.einsum(`${operands.join(',')}->${label}${right}`, ...inputs);
};

const IMAGE_INPUTS = ['x', 'dy', 'input', 'images', 'output'];

/** tfjs has no convolution with a filter for each example, so this kernel alone runs once for each. */
const oneByOne: BatchingRule<unknown> = (batch) => {
  const { inputs, batched, size, node } = batch;
  if (size === 0) return tf.zeros([0, ...node.outputs[0].shape]);
  const examples = inputs.map((input, i) => (batched[i] ? tf.unstack(input) : undefined));
  const run = (_: unknown, example: number): tf.Tensor =>
    batch.apply(inputs.map((input, i) => examples[i]?.[example] ?? input))[0];
  return ops.stack(Array.from({ length: size }, run));
};

/** These kernels have a batch axis of their own, which takes in the mapped one if the examples share the weights. */
const overImages: BatchingRule<{ inputShape?: number[] }> = (batch) => {
  const isImage = (batch.node.operation as StockOperation).inputNames!.map((name) => IMAGE_INPUTS.includes(name));
  if (batch.batched.some((isMapped, i) => isMapped && !isImage[i])) return oneByOne(batch);
  const inputs = batch.inputs.map((input, i) => {
    if (!isImage[i]) return input;
    const images = batch.full(i);
    return tf.reshape(images, [batch.size * images.shape[1]!, ...images.shape.slice(2)]);
  });
  const inputShape = batch.attrs.inputShape?.with(0, inputs[0].shape[0]);
  return batch.asOutput(batch.apply(inputs, inputShape && { inputShape })[0]);
};

const IMAGE_KERNELS = `Conv2D Conv3D FusedConv2D DepthwiseConv2dNative FusedDepthwiseConv2D Conv2DBackpropInput
  DepthwiseConv2dNativeBackpropInput AvgPool AvgPoolGrad AvgPool3D MaxPool MaxPoolGrad MaxPool3D ResizeBilinear
  ResizeBilinearGrad ResizeNearestNeighbor ResizeNearestNeighborGrad DepthToSpace LRN`.split(/\s+/);

const batchNorm: BatchingRule<tf.FusedBatchNormAttrs> = (batch) => {
  const names = (batch.node.operation as StockOperation).inputNames!;
  const {
    x,
    mean,
    variance,
    scale = 1,
    offset = 0,
  } = Object.fromEntries(batch.aligned().map((input, i) => [names[i], input]));
  const deviation = ops.sqrt(ops.add(variance, batch.attrs.varianceEpsilon ?? 0.001));
  return ops.add(ops.mul(ops.sub(x, mean), ops.div(scale, deviation)), offset);
};

export const LAYER_RULES: Record<string, BatchingRule> = {
  BatchMatMul: matMul,
  _FusedMatMul: fusedMatMul,
  Einsum: einsum,
  FusedBatchNorm: batchNorm,
  Conv2DBackpropFilter: oneByOne,
  DepthwiseConv2dNativeBackpropFilter: oneByOne,
  ...Object.fromEntries(IMAGE_KERNELS.map((name) => [name, overImages])),
};
