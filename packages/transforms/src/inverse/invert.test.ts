import { defineElementwise, ops, special, tf } from '@tensorweave/backend';
import {
  describeOnBackends,
  expectClose,
  expectGradients,
  expectNoLeak,
  finiteDifferences,
} from '../../../../tools/testing/tensors.js';
import { invert, isAffine, logDerivative, registerInverse } from '../index.js';
import type { TensorFunction } from '../index.js';

const STOCK =
  'neg reciprocal square sqrt rsqrt exp expm1 log log1p sigmoid softplus logSigmoid tanh atanh sinh asinh tan atan asin acos erf'.split(
    ' ',
  );

const FUNCTIONS: [string, TensorFunction][] = [
  ...STOCK.map((name): [string, TensorFunction] => [name, (tf as any)[name]]),
  ['acosh', (x) => tf.acosh(tf.add(x, 1))],
  ['elu and leakyRelu', (x) => tf.leakyRelu(tf.elu(tf.sub(x, 0.4)), 0.5)],
  ['constants on either side', (x) => tf.div(3, tf.sub(2, tf.div(tf.mul([1, -2, 1], x), 2)))],
  ['an odd power of a negative number', (x) => tf.pow(tf.neg(x), 3)],
  ['an exponent', (x) => ops.pow(2, x)],
  ['our own functions', (x) => special.ndtr(ops.logSigmoid(special.erfinv(x)))],
  ['ndtri', special.ndtri],
];

describeOnBackends('inversion', () => {
  it.each(FUNCTIONS)('undoes %s, and knows its slope', (_name, fn) => {
    const x = tf.tensor([0.25, 0.5, 0.7]);
    expectClose(invert(fn)(fn(x)), x, { rtol: 1e-4 });
    const slopes = finiteDifferences(fn, x, 4e-3).map((slope) => Math.log(Math.abs(slope)));
    expectClose(logDerivative(fn)(x), slopes, { atol: 2e-3 });
  });

  it('gives NaN off the image, and a finite slope deep in a tail', () => {
    expectClose(
      [tf.sqrt, tf.softplus, (x: tf.Tensor) => tf.pow(x, 2)].map((fn) => invert(fn)(-1)),
      [NaN, NaN, NaN],
    );
    expectClose(logDerivative(tf.tanh)(60), Math.log(4) - 120);
  });

  it('passes gradients to the argument and to what the function captured', () => {
    const inputs = [tf.tensor([0.3, 0.6]), tf.scalar(1.5)];
    expectGradients((y, scale) => invert((x) => tf.exp(tf.mul(x, scale)))(y), inputs);
    expectGradients((at, scale) => logDerivative((x) => tf.tanh(tf.mul(x, scale)))(at), inputs);
    expectGradients((at, scale) => logDerivative((x) => tf.mul(x, tf.exp(tf.mul(x, scale))))(at), inputs);
    expectNoLeak(() => [invert(tf.exp)(inputs[0]), logDerivative(tf.tan)(inputs[0]), isAffine(tf.exp)]);
  });

  it('gives a slope for each element of a broadcast result', () => {
    expectClose(logDerivative((x) => tf.add(x, tf.mul(x, [1, 2])))(0), [Math.log(2), Math.log(3)]);
  });

  it('refuses the slope of a function that mixes elements', () => {
    expect(() => logDerivative((x) => tf.cumsum(x))([1, 2])).toThrow('Cumsum is not elementwise');
    const kinked: TensorFunction = (x) => tf.where(tf.greater(x, 0), x, tf.mul(x, tf.sum([1, 2])));
    expectClose(logDerivative(kinked)([1, -1]), [0, Math.log(3)]);
  });

  it('names what it cannot invert, and learns new rules', () => {
    expect(() => invert((x) => tf.add(x, tf.exp(x)))(1)).toThrow('reaches Add twice');
    expect(() => invert(tf.floor)(1)).toThrow('Cannot invert Floor');
    expect(() => invert(() => tf.scalar(1))(1)).toThrow('does not depend');
    const cube = defineElementwise('Cube', { scalar: (x) => x ** 3 });
    registerInverse(cube, (y) => defineElementwise('CubeRoot', { scalar: Math.cbrt })(y));
    expectClose(invert((x) => cube(tf.add(x, 1)))(-8), -3);
    registerInverse('Cosh', (y) => tf.acosh(y));
    expectClose(invert(tf.cosh)(Math.cosh(2)), 2);
  });

  it('tells affine functions from others', () => {
    const affine: TensorFunction[] = [(x) => x, (x) => tf.div(tf.sub(tf.mul(x, tf.exp(2)), x), 3)];
    const others: TensorFunction[] = [(x) => tf.mul(x, x), (x) => tf.div(1, x), tf.relu];
    expect([...affine, ...others].map((fn) => isAffine(fn))).toEqual([true, true, false, false, false]);
  });
});
