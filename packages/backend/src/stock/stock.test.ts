import { layers } from '@tensorflow/tfjs-layers';
import { describeOnBackends, expectClose, expectGradients, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { detach, ops, pullback, random, tf } from '../index.js';

const ints = (values: any) => tf.tensor(values, undefined, 'int32');
const exact = { rtol: 0, atol: 0 };

describeOnBackends('gaps in tfjs', () => {
  it.each([
    ['conv2d', 1, 'same'],
    ['conv2d', 2, 'valid'],
    ['depthwiseConv2d', 1, 'valid'],
    ['depthwiseConv2d', 2, 'same'],
  ] as const)('has gradients of %s with stride %i and %s padding', (name, stride, pad) => {
    const convolve = (x: any, filter: any) => tf[name](x, filter, stride, pad);
    const inputs = [random.normal(1, [2, 4, 3, 2]), random.normal(2, [3, 2, 2, 2])];
    expectGradients(convolve, inputs, { step: 0.5 });
    expectNoLeak(() => tf.grads(convolve)(inputs));
  });

  it('trains an embedding', () => {
    const embedding = layers.embedding({ inputDim: 3, outputDim: 1 });
    const total = () => tf.sum(embedding.apply(ints([[2, 0, 2]])) as tf.Tensor) as tf.Scalar;
    total();
    const weight = embedding.trainableWeights[0].read() as tf.Variable;
    expectClose(Object.values(tf.variableGrads(total, [weight]).grads), [1, 0, 2]);
  });

  it('passes gradients by every step function', () => {
    const masks: ((x: tf.Tensor) => tf.Tensor)[] = [
      (x) => tf.logicalOr(tf.equal(x, 1), tf.lessEqual(x, -5)),
      (x) => tf.logicalNot(tf.notEqual(x, 1)),
      (x) => tf.logicalAnd(tf.any(tf.less(x, 2)), tf.logicalXor(tf.all(tf.greater(x, 0)), tf.greater(x, 2))),
    ];
    for (const mask of masks) expectClose(tf.grad((x) => tf.where(mask(x), x, 0))(tf.tensor([1, 3])), [1, 0]);
    expectGradients((x) => tf.linalg.bandPart(x, 0, 1), [random.normal(1, [3, 3])]);
  });

  it('stops a gradient without a copy, and gives zeros for an unused input', () => {
    const [x, unused] = [tf.tensor([2, 3]), tf.scalar(1)];
    expectClose(
      pullback(() => ops.mul(x, ops.stopGradient(x)), [x, unused]),
      [2, 3, 0],
    );
    expect(detach(x).dataId).toBe(x.dataId);
  });

  it('has second derivatives through a saved output', () => {
    const curvature = (f: (x: tf.Tensor) => tf.Tensor) => tf.grad(tf.grad(f))(tf.scalar(1));
    expectClose(
      curvature((x) => ops.mul(x, ops.exp(x))),
      3 * Math.E,
    );
    expectClose(curvature(ops.tanh), (-2 * Math.tanh(1)) / Math.cosh(1) ** 2);
  });

  it('sums along a first axis, square or not, with the right gradient', () => {
    for (const columns of [3, 4]) expectGradients((x) => ops.cumsum(x, 0), [random.normal(1, [3, columns])]);
  });

  it('computes with bools', () => {
    const flags = tf.tensor([1, 0, 1], [3], 'bool');
    expectClose([ops.add(flags, flags), ops.min(flags), ops.oneHot([1], 2, 1, 0, 'bool')], [2, 0, 2, 0, 0, 1]);
    expect(ops.stridedSlice(ints([1, 2, 3, 4]), [0], [4], [2]).dtype).toBe('int32');
  });

  it('counts past 2²⁴', () => {
    tf.tidy(() => expectClose(ops.sum(tf.fill([2 ** 24 + 2], 1)), 2 ** 24 + 2, exact));
  });

  it('broadcasts on alternate axes, which cannot be merged', () => {
    const [a, b] = [tf.ones([2, 1, 2, 1, 2, 1, 2]), tf.reshape(tf.range(0, 8), [1, 2, 1, 2, 1, 2, 1])];
    const expected = Array.from({ length: 128 }, (_, i) => ((i >> 3) & 4) + ((i >> 2) & 2) + ((i >> 1) & 1));
    expectClose(ops.mul(a, b), expected);
    expectClose(
      ops.greater(b, a),
      expected.map((x) => x > 1),
    );
    expectGradients((x) => ops.broadcastTo(x, [2, 2, 1, 2, 2, 2, 1]), [b], { step: 0.5 });
  });

  it('refuses strings, which kernels garble', () => {
    const words = tf.tensor([
      ['a', 'b'],
      ['c', 'd'],
    ]);
    const calls = [
      () => ops.equal(words, words),
      () => ops.tile(words, [2, 1]),
      () => ops.gather(words, [0]),
      () => ops.transpose(words),
    ];
    for (const call of calls) expect(call).toThrow('string tensor');
  });
});

describeOnBackends('fused operations', () => {
  it('take a bias that was reshaped', () => {
    const bias = tf.reshape(tf.tensor([[10, 20]]), [2]);
    expectClose(tf.fused.matMul({ a: [[1]], b: [[1, 2]], bias }), [[11, 22]]);
    const [x, filter] = [tf.ones<tf.Rank.R4>([1, 1, 1, 1]), tf.tensor4d([1, 2], [1, 1, 1, 2])];
    for (const convolve of [tf.fused.conv2d, tf.fused.depthwiseConv2d]) {
      expectClose(convolve({ x, filter, bias, strides: 1, pad: 'valid' }), [11, 22]);
    }
  });
});
