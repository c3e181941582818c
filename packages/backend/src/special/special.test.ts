import { readFileSync } from 'node:fs';
import { describeOnBackends, expectClose, expectGradients, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { ops, special, tf } from '../index.js';

const functions: Record<string, (...inputs: any[]) => tf.Tensor> = special;

/** For each function, a column of numbers for each argument, and last SciPy's results. */
const SCIPY: Record<string, string[]> = JSON.parse(
  readFileSync(new URL('fixtures/scipy.json', import.meta.url), 'utf8'),
);

/** These pass through zero where terms cancel, so only an absolute error can be promised there. */
const ABSOLUTE: Record<string, number> = { lgamma: 1e-7, digamma: 1e-6, lbeta: 2e-6 };

const LINE = [-2.6, -0.4, 0.3, 1.7];
const POINTS: Record<string, number[][]> = {
  ...Object.fromEntries(['erf', 'erfc', 'ndtr', 'logNdtr', 'i0e', 'i1e', 'log1mexp'].map((name) => [name, [LINE]])),
  lgamma: [[-1.4, 0.6, 3, 9]],
  digamma: [[-1.4, 0.6, 3, 9]],
  erfinv: [[-0.7, 0, 0.4]],
  ndtri: [[0.2, 0.5, 0.7]],
  lbeta: [[0.7, 3, 9], [2]],
  xlogy: [[0.5, -1], [2]],
  xlog1py: [[0.5, -1], [2]],
  gammainc: [[0.7, 3], [2]],
  gammaincc: [[0.7, 3], [2]],
  betainc: [[0.8, 3], [2], [0.4]],
};

describeOnBackends('special', () => {
  it.each(Object.keys(functions))('%s matches SciPy from tail to tail', (name) => {
    const columns = SCIPY[name].map((text) => Float32Array.from(text.split(' ').map(Number)));
    const expected = columns.pop()!;
    expectClose(functions[name](...columns), expected, { rtol: 1e-5, atol: ABSOLUTE[name] ?? 2e-38 });
  });

  it.each(Object.keys(functions))('%s has first and second derivatives in every argument', (name) => {
    const inputs = POINTS[name].map((values) => tf.tensor(values));
    expectGradients(functions[name], inputs, { step: 4e-3, atol: 5e-4 });
    // The product keeps every argument in every slope.
    const product = (...args: tf.Tensor[]) => ops.square(functions[name](...args));
    const slopes = (...args: tf.Tensor[]) => ops.concat(tf.grads(product)(args));
    expectGradients(slopes, inputs, { step: 4e-3 });
  });

  it('has finite gradients at the ends of its ranges', () => {
    const slope = (f: (x: tf.Tensor) => tf.Tensor, x: number[]) => tf.grad(f)(tf.tensor(x));
    // The slope of log Φ(x) tends to −x − 1 / x on the left.
    expectClose(slope(special.logNdtr, [-1e4, -100, 40]), [1e4, 100.01, 0]);
    expectClose(slope(special.ndtr, [-Infinity, Infinity]), [0, 0]);
    expectClose(slope(special.i1e, [0]), [0.5]);
    expectClose(
      slope((y) => special.xlogy(0, y), [0]),
      [0],
    );
    expectClose(
      slope((a) => special.gammainc(a, [0, Infinity]), [2, 2]),
      [0, 0],
    );
  });

  it('broadcasts, takes integers, and leaves nothing behind', () => {
    expectClose(special.lbeta([[1], [2]], [1, 3]), [
      [0, -Math.log(3)],
      [-Math.log(2), -Math.log(12)],
    ]);
    expectClose(special.lgamma(tf.tensor([5], [1], 'int32')), [Math.log(24)]);
    expect(() => special.lbeta([1, 2], [1, 2, 3])).toThrow('Lbeta');
    for (const [name, inputs] of Object.entries(POINTS)) expectNoLeak(() => functions[name](...inputs));
  });
});
