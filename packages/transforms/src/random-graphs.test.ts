import { ops, special, tf } from '@tensorweave/backend';
import fc from 'fast-check';
import { describeOnBackends, expectClose } from '../../../tools/testing/tensors.js';
import { jit, vmap } from './index.js';

type Operation = (a: tf.Tensor, b: tf.Tensor) => tf.Tensor;

const named = (owner: any, prefix: string, names: string, arity: number) =>
  names
    .split(' ')
    .map((name): [string, Operation] => [prefix + name, (...args) => owner[name](...args.slice(0, arity))]);
const asMatrix = (x: tf.Tensor) => ops.broadcastTo(x, [3, 5]);

/** Every result broadcasts to [3, 5]. */
const OPERATIONS: Record<string, Operation> = {
  ...Object.fromEntries([
    ...named(tf, 'tf.', 'add sub mul div maximum minimum squaredDifference', 2),
    ...named(
      tf,
      'tf.',
      'neg abs square sqrt rsqrt reciprocal exp expm1 log log1p tanh sigmoid softplus relu6 elu selu leakyRelu step floor ceil atanh asinh erf atan zerosLike',
      1,
    ),
    ...named(ops, 'ops.', 'add sub mul div maximum minimum logAddExp mulOrZero', 2),
    ...named(ops, 'ops.', 'exp log log1p tanh sigmoid softplus abs sign round', 1),
    ...named(special, 'special.', 'lgamma erfc logNdtr i0e', 1),
  ]),
  // The wasm backend's relu gives 0 for a NaN whose sign bit is set, and which NaNs have it set is not defined.
  relu: (a) => tf.relu(ops.where(tf.isNaN(a), NaN, a)),
  clip: (a) => tf.clipByValue(a, -1, 2),
  powers: (a, b) => tf.add(tf.pow(a, 4), tf.pow(b, -2)),
  cube: (a) => tf.pow(a, 3),
  where: (a, b) => tf.where(tf.less(a, b), a, tf.neg(b)),
  mask: (a, b) => ops.where(ops.logicalOr(tf.isNaN(a), ops.greaterEqual(a, b)), b, 0.5),
  count: (a, b) => tf.cast(ops.add(ops.cast(ops.notEqual(a, b), 'int32'), 2), 'float32'),
  sumRows: (a) => ops.sum(asMatrix(a), 1, true),
  sumColumns: (a) => tf.sum(asMatrix(a), 0),
  mean: (a) => tf.mean(a),
  max: (a) => ops.max(asMatrix(a), 1, true),
  stockMax: (a) => tf.max(asMatrix(a), 0),
  min: (a) => tf.min(asMatrix(a), 0),
  logSumExp: (a) => ops.logSumExp(asMatrix(a), 0),
  cumsum: (a) => ops.cumsum(asMatrix(a), 1),
  column: (a) => tf.slice(asMatrix(a), [0, 2], [3, 1]),
  row: (a) => tf.reshape(tf.slice(asMatrix(a), [1, 0], [1, 5]), [5]),
  shuffle: (a) => tf.transpose(tf.reshape(tf.reverse(asMatrix(a), 1), [5, 3])),
  matMul: (a, b) => ops.matMul(ops.matMul(asMatrix(a), asMatrix(b), false, true), tf.ones([3, 1])),
};

const SHAPES = [[3, 5], [3, 1], [5], []];
const EXAMPLES = 2;
const number = fc.oneof(
  { weight: 12, arbitrary: fc.integer({ min: -23, max: 23 }).map((n) => n / 8 + 1 / 32) },
  fc.constantFrom(0, 1, Infinity, -Infinity, NaN),
);
const data = fc.tuple(
  ...SHAPES.map((shape) => {
    const length = shape.reduce((a, b) => a * b, EXAMPLES);
    return fc.array(number, { minLength: length, maxLength: length });
  }),
);
const program = fc.array(fc.tuple(fc.constantFrom(...Object.keys(OPERATIONS)), fc.nat(5), fc.nat(5)), {
  minLength: 1,
  maxLength: 10,
  size: 'max',
});

/** Each step reads two of the latest values, and every other one is a result. */
const functionOf =
  (steps: [string, number, number][]) =>
  (...inputs: tf.Tensor[]) => {
    const values = [...inputs];
    for (const [name, i, j] of steps)
      values.unshift(OPERATIONS[name](values[i % values.length], values[j % values.length]));
    return values.slice(0, steps.length).filter((_, i) => i % 2 === 0);
  };

const RUNS = Number(process.env.TENSORWEAVE_TEST_RUNS ?? 40);

describeOnBackends('on random graphs', () => {
  it('jit equals eager calls, and vmap equals a loop', () => {
    const check = (steps: [string, number, number][], values: number[][]) =>
      tf.tidy(() => {
        const fn = functionOf(steps);
        const batches = values.map((flat, i) => tf.tensor(flat, [EXAMPLES, ...SHAPES[i]]));
        const [compiled, mapped] = [jit(fn), vmap(fn)(...batches)];
        for (let example = 0; example < EXAMPLES; example++) {
          const pick = (x: tf.Tensor) => ops.gather(x, example);
          const [inputs, tolerance] = [batches.map(pick), { rtol: 1e-3, atol: 1e-4 }];
          const fused = compiled(...inputs);
          fn(...inputs).forEach((expected, i) => {
            expectClose(fused[i], expected, tolerance);
            expectClose(pick(mapped[i]), expected, tolerance);
          });
        }
      });
    fc.assert(fc.property(program, data, check), { seed: 1, numRuns: RUNS });
  });
});
