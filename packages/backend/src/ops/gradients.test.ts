import { describeOnBackends, expectClose, expectGradients } from '../../../../tools/testing/tensors.js';
import { defineElementwise, ops, tf } from '../index.js';

type Case = [name: string, f: (...inputs: tf.Tensor[]) => tf.Tensor, ...shapes: number[][]];

/** Well-separated values in (−0.9, 0.9), so that no kink or tie lies within a finite difference. */
const sample = (shape: number[], offset: number) =>
  tf.tensor(
    Array.from(
      { length: shape.reduce((a, b) => a * b, 1) },
      (_, i) => (((i * 7 + offset * 5) % 19) - 9.4 + offset / 3) / 11,
    ),
    shape,
  );
const at = (values: any) => tf.tensor(values, undefined, 'int32');

const UNARY = [
  'exp',
  'expm1',
  'log1p',
  'tanh',
  'sigmoid',
  'softplus',
  'logSigmoid',
  'elu',
  'atanh',
  'asinh',
  'abs',
  'sin',
  'cos',
];
const ALONG_AXIS = [
  'sum',
  'mean',
  'prod',
  'max',
  'min',
  'logSumExp',
  'softmax',
  'logSoftmax',
  'cumsum',
  'cumprod',
  'sort',
];

const OURS: Case[] = [
  ...UNARY.map((name): Case => [name, (x) => (ops as any)[name](ops.mul(x, 0.7)), [4]]),
  ...ALONG_AXIS.map((name): Case => [name, (x) => (ops as any)[name](x, 0), [3, 2]]),
  ['log and sqrt', (x) => ops.log(ops.sqrt(ops.add(x, 2))), [3]],
  ['exclusive reversed cumprod', (x) => ops.cumprod(x, -1, true, true), [5]],
  ['logAddExp', ops.logAddExp, [2, 1], [3]],
  ['maximum', ops.maximum, [2, 1], [3]],
  ['clipByValue', (x, low) => ops.clipByValue(x, low, 0.55), [5], []],
  ['pow', (x, y) => ops.pow(ops.add(x, 2), y), [2], [2]],
  ['where', (x, y) => ops.where(ops.greater(x, 0), x, y), [4], []],
  ['matMul with a shared right side', ops.matMul, [2, 2, 3], [3, 2]],
  ['matMul transposed', (a, b) => ops.matMul(a, b, true, true), [2, 1, 3, 1], [2, 2, 3]],
  ['matMul by a transposed matrix', (a, b) => ops.matMul(a, b, false, true), [2, 1, 3], [2, 3]],
  ['bandPart', (x) => ops.bandPart(x, 1, 0), [3, 3]],
  ['a tensor used twice at rank 7', (x) => ops.mul(ops.exp(x), ops.tanh(x)), [2, 1, 1, 1, 1, 1, 2]],
  ['tile at rank 5', (x) => ops.tile(x, [2, 1, 1, 1, 2]), [1, 2, 1, 1, 2]],
  ['add at rank 7', ops.add, [2, 1, 1, 1, 1, 1, 1], [2]],
  [
    'gather',
    (x) =>
      ops.gather(
        x,
        [
          [2, 0],
          [2, 2],
        ],
        -1,
      ),
    [2, 3],
  ],
  [
    'gather in batches',
    (x) =>
      ops.gather(
        x,
        [
          [2, 2],
          [0, 1],
        ],
        2,
        1,
      ),
    [2, 2, 3],
  ],
  ['gather by topk', (x) => ops.gather(x, tf.topk(x, 2).indices), [4]],
  ['einsum', (a, b) => ops.einsum('iij,jk->k', a, b), [2, 2, 2], [2, 2]],
];

const STOCK: Case[] = [
  ['where of a comparison', (x) => tf.where(tf.logicalAnd(tf.greater(x, 0), tf.less(x, 5)), x, tf.neg(x)), [4]],
  ['gather', (x) => tf.gather(x, [2, 0, 2]), [3, 2]],
  [
    'gatherND',
    (x) =>
      tf.gatherND(
        x,
        at([
          [1, 0],
          [1, 0],
        ]),
      ),
    [2, 2],
  ],
  ['scatterND', (x) => tf.scatterND(at([[2], [0]]), x, [3]), [2]],
  ['tensorScatterUpdate', (x, y) => tf.tensorScatterUpdate(x, at([[2], [0]]), y), [3], [2]],
  ['stridedSlice', (x) => tf.stridedSlice(x, [0, 2], [2, 0], [1, -1]), [2, 3]],
  ['einsum', (a, b) => tf.einsum('ij,jk->ik', a, b), [2, 3], [3, 2]],
  ['einsum of one tensor twice', (a) => tf.einsum('ij,jk->ik', a, a), [2, 2]],
  ['cumprod', (x) => tf.cumprod(x, 1), [2, 3]],
  ['topk', (x) => tf.topk(x, 2).values, [2, 3]],
  ['diag', (x) => tf.diag(x), [3]],
  ['bincount', (w) => tf.bincount(at([0, 2, 0]) as tf.Tensor1D, w as tf.Tensor1D, 3), [3]],
];

describeOnBackends('gradients', () => {
  it.each(OURS)('of ops: %s, to the second order', (_name, f, ...shapes) => {
    const inputs = shapes.map(sample);
    expectGradients(f, inputs);
    const slope = (...args: tf.Tensor[]) => tf.grad((x) => ops.square(ops.add(f(x, ...args.slice(1)), 0.5)))(args[0]);
    expectGradients((x) => slope(x, ...inputs.slice(1)), [inputs[0]], { step: 4e-3, atol: 5e-3 });
  });

  it.each(STOCK)('registered for tf: %s', (_name, f, ...shapes) => expectGradients(f, shapes.map(sample)));

  it('are finite at kinks, zeros and infinities', () => {
    const slope = (f: (x: tf.Tensor) => tf.Tensor, x: number[]) => tf.grad(f)(tf.tensor(x));
    expectClose(
      slope((x) => ops.max(x), [1, 1]),
      [0.5, 0.5],
    );
    expectClose(slope(ops.abs, [0]), [0]);
    expectClose(
      slope((x) => ops.pow(x, 0), [0, 2]),
      [0, 0],
    );
    expectClose(
      slope((x) => ops.prod(x), [0, 2, 3]),
      [6, 0, 0],
    );
    expectClose(
      slope((x) => ops.logSumExp(x), [-Infinity, -Infinity]),
      [0, 0],
    );
    expectClose(
      slope((x) => ops.logAddExp(x, -Infinity), [-Infinity, 0]),
      [0.5, 1],
    );
    expectClose(
      slope((x) => ops.where(ops.greater(x, 0), ops.log(x), 0), [0, -1, 2]),
      [0, 0, 0.5],
    );
    expectClose(
      slope((x) => ops.add(x, tf.zeros([0, 2])), [1, 2]),
      [0, 0],
    );
  });

  it('reach a variable through alias, and a function that the user defines', () => {
    const cube = defineElementwise('Cube', { scalar: (x) => x ** 3, derivatives: [(x) => ops.mul(3, ops.square(x))] });
    const weight = tf.variable(tf.scalar(2));
    const { value, grads } = tf.variableGrads(() => cube(ops.alias(weight)) as tf.Scalar, [weight]);
    expectClose([value, grads[weight.name]], [8, 12]);
    expect(() => tf.grad(defineElementwise('Opaque', { scalar: Math.sin }))(weight)).toThrow('Opaque has no gradient');
  });
});
