import fc from 'fast-check';
import { describeOnBackends, expectClose, expectGradients, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { linalg, ops, random, tf } from '../index.js';

type Matrix = number[][];

const loose = { rtol: 1e-4, atol: 1e-4 };
const rowsOf = (x: tf.Tensor) => x.arraySync() as Matrix;
const flip = (a: Matrix): Matrix => a[0].map((_, j) => a.map((row) => row[j]));
const times = (a: Matrix, b: Matrix): Matrix =>
  a.map((row) => flip(b).map((column) => row.reduce((sum, value, k) => sum + value * column[k], 0)));

/** By expansion along the first row. */
const determinant = ([first, ...rest]: Matrix): number =>
  first?.reduce((sum, value, j) => sum + (-1) ** j * value * determinant(rest.map((row) => row.toSpliced(j, 1))), 0) ??
  1;

/** Far from singular, with its large entries off the diagonal unless `shift` is 0, so that rows must be swapped. */
const matrix = (seed: number, n: number, shift = 0): Matrix =>
  rowsOf(random.uniform(seed, [n, n])).map((row, i) => row.map((x, j) => x - 0.5 + (j === (i + shift) % n ? n : 0)));

const forSizes = (check: (seed: number, n: number) => void) =>
  fc.assert(fc.property(fc.nat(), fc.integer({ min: 1, max: 5 }), check), { seed: 1, numRuns: 12 });

const FUNCTIONS: Record<string, (a: tf.Tensor, b: tf.Tensor) => tf.Tensor> = {
  cholesky: (a, b) => ops.matMul(linalg.cholesky(a), b),
  solve: linalg.solve,
  inv: (a, b) => ops.matMul(linalg.inv(a), b),
  slogdet: (a, b) => ops.mul(linalg.slogdet(a)[1], b),
  'a lower triangularSolve': (a, b) => linalg.triangularSolve(a, b),
  'an upper, transposed triangularSolve': (a, b) => linalg.triangularSolve(a, b, { lower: false, transpose: true }),
};

describeOnBackends('linalg', () => {
  it('solves, inverts and finds determinants as multiplying back and expanding do', () =>
    forSizes((seed, n) => {
      const [a, b] = [matrix(seed, n, seed), rowsOf(random.normal(seed, [n, 2]))];
      expectClose(times(a, rowsOf(linalg.solve(a, b))), b, loose);
      expectClose(times(a, rowsOf(linalg.inv(a))), tf.eye(n), loose);
      expectClose(linalg.slogdet(a), [Math.sign(determinant(a)), Math.log(Math.abs(determinant(a)))], loose);
    }));

  it('reads one triangle, and finds the factor of a product', () =>
    forSizes((seed, n) => {
      const [a, b] = [matrix(seed, n), rowsOf(random.normal(seed, [n, 2]))];
      const triangle = (lower: boolean) => a.map((row, i) => row.map((x, j) => (i === j || j < i === lower ? x : 0)));
      for (const [lower, transpose] of [
        [true, false],
        [true, true],
        [false, false],
        [false, true],
      ]) {
        const x = rowsOf(linalg.triangularSolve(a, b, { lower, transpose }));
        expectClose(times(transpose ? flip(triangle(lower)) : triangle(lower), x), b, loose);
      }
      expectClose(linalg.cholesky(times(triangle(true), flip(triangle(true)))), triangle(true), loose);
    }));

  it('broadcasts batches, also empty ones', () => {
    const [a, b] = [tf.tensor([2, 4], [2, 1, 1, 1]), tf.tensor([4, 8, 12], [3, 1, 1])];
    expectClose(linalg.solve(a, b), tf.tensor([2, 4, 6, 1, 2, 3], [2, 3, 1, 1]));
    expect(linalg.inv(tf.zeros([0, 2, 2])).shape).toEqual([0, 2, 2]);
    expectClose(linalg.slogdet(tf.zeros([0, 0])), [1, 0]);
  });

  it.each(Object.entries(FUNCTIONS))('has first and second derivatives of %s', (_name, f) => {
    for (const a of [tf.tensor(matrix(1, 2)), tf.tensor([matrix(2, 2), matrix(3, 2)])]) {
      const inputs = [a, random.normal(4, [2, 2, 2])];
      expectGradients(f, inputs);
      const slopes = (...args: tf.Tensor[]) => tf.grads((x, y) => ops.square(f(x, y)))(args);
      expectGradients((...args) => ops.concat(slopes(...args).map((x) => tf.reshape(x, [-1]))), inputs);
      expectNoLeak(() => slopes(...inputs));
    }
  });

  it('marks what has no answer, and refuses wrong shapes', () => {
    const singular = tf.ones([2, 2]);
    expectClose(linalg.slogdet(singular), [0, -Infinity]);
    expectClose(linalg.cholesky(tf.tensor([-1, 4], [2, 1, 1])), [NaN, 2]);
    expect(linalg.inv(singular).dataSync().some(Number.isFinite)).toBe(false);
    expect(() => linalg.cholesky(tf.ones([2, 3]))).toThrow('cholesky: a must be square');
    expect(() => linalg.triangularSolve([[1]], [[1]], false as any)).toThrow('takes { lower, transpose }');
    expect(() => linalg.inv([[1, 0], [0]])).toThrow('equally long');
    expect(() => linalg.inv([[null]] as any)).toThrow('found null');
    expect(() => linalg.solve(singular, [1, 2])).toThrow('Give a vector a last axis');
  });
});
