import fc from 'fast-check';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { ops, tf } from '../index.js';

const ints = (values: any) => tf.tensor(values, undefined, 'int32');
const bools = (values: any) => tf.tensor(values, undefined, 'bool');
const counting = (...shape: number[]) =>
  tf.tensor(
    Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => i + 1),
    shape,
  );
const exact = { rtol: 0, atol: 0 };

describeOnBackends('repaired values', () => {
  it('keeps integers exact', () => {
    expectClose(ops.add(ints([16777217]), 1), [16777218], exact);
    expectClose(ops.neg(ints([16777217])), [-16777217], exact);
    expectClose(ops.abs(ints([-16777217])), [16777217], exact);
    expectClose(ops.mul(ints([123456789]), ints([987654321])), [Math.imul(123456789, 987654321)], exact);
    expectClose(ops.div(ints([1]), ints([2])), [0.5]);
    expectClose(ops.add(ints([1]), 0.5), [1.5]);
    expectClose(ops.clipByValue(ints([5, -1]), 0, 3), [3, 0]);
    expectClose(ops.matMul(ints([[4097, 1]]), ints([[4097], [2]])), [[4097 * 4097 + 2]], exact);
  });

  it('converts every typed array and dtype', () => {
    expectClose(ops.tensor(Uint8Array.of(0, 2), [2], 'bool'), [0, 1]);
    expect(ops.tensor(Float64Array.of(0.5)).dtype).toBe('float32');
    expect(ops.tensor(Int16Array.of(-3)).dtype).toBe('int32');
    expectClose(ops.cast([0.5, 256, -1, 0, NaN], 'bool'), [1, 1, 1, 0, 1]);
    expectClose(ops.cast([NaN, -1.5], 'int32'), [0, -1]);
    expectClose(ops.where([true, false], [0.5, 0.5], ints([7, 7])), [0.5, 7]);
    expectClose(ops.where([true, false], ints([16777217, 0]), 3), [16777217, 3], exact);
    expectClose(ops.oneHot([0, 1], 2, 1, 0, 'float32'), [1, 0, 0, 1]);
    expectClose(ops.oneHot([0], 1, 5, 2), [[5]]);
  });

  it('moves bools', () => {
    const x = bools([1, 0, 0]);
    const moved = [ops.reverse(x), ops.where(x, x, bools([0, 1, 0])), ops.stridedSlice(x, [0], [3], [2]), ops.max(x)];
    expectClose(moved, [0, 0, 1, 1, 1, 0, 1, 0, 1]);
    expect(moved.map(({ dtype }) => dtype)).toEqual(Array(4).fill('bool'));
  });

  it('carries NaN and infinities', () => {
    expectClose([ops.maximum([1, NaN], [NaN, 1]), ops.minimum([1, NaN], [NaN, 1])], [NaN, NaN, NaN, NaN]);
    expectClose(ops.clipByValue([NaN, 2], 0, 1), [NaN, 1]);
    expectClose(
      ops.logSumExp(
        [
          [-Infinity, -Infinity],
          [Infinity, 1],
          [1000, 1000],
        ],
        1,
      ),
      [-Infinity, Infinity, 1000 + Math.LN2],
    );
    expectClose(ops.logAddExp([-Infinity, Infinity, 0, NaN], [-Infinity, Infinity, 0, 1]), [
      -Infinity,
      Infinity,
      Math.LN2,
      NaN,
    ]);
    expectClose(
      ops.softmax(
        [
          [0, -Infinity],
          [Math.log(3), -Infinity],
        ],
        0,
      ),
      [0.25, 0, 0.75, 0],
    );
    expectClose(ops.logSoftmax([-Infinity, -Infinity]), [-Infinity, -Infinity]);
    expectClose(Object.values(ops.topk([1, NaN, 3, 2], 4)), [NaN, 3, 2, 1, 1, 2, 3, 0]);
    expectClose(
      ops.sort(
        [
          [3, NaN],
          [1, 0],
        ],
        0,
      ),
      [1, 0, 3, NaN],
    );
  });

  it('gives the identity over an empty axis', () => {
    const empty = tf.zeros([1, 0]);
    const { sum, prod, mean, max, min, all, any, logSumExp } = ops;
    const results = [sum, prod, mean, max, min, all, any, logSumExp].map((reduce) => reduce(empty, 1));
    expectClose(results, [0, 1, NaN, -Infinity, Infinity, 1, 0, -Infinity]);
    expectClose(ops.matMul(empty, tf.zeros([0, 2])), [[0, 0]]);
    expect(ops.matrixTranspose(tf.zeros([0, 2, 3])).shape).toEqual([0, 3, 2]);
    expect(ops.broadcastTo([1], [0]).shape).toEqual([0]);
    expect(ops.stridedSlice([1, 2, 3, 4], [3], [1], [1]).shape).toEqual([0]);
    expect(() => ops.argMax(empty, 1)).toThrow('empty');
  });

  it('sums long rows without drift', () => {
    expectClose(ops.mean(tf.fill([1e6], 0.1)), 0.1, { rtol: 1e-6, atol: 0 });
    expect(ops.sum(tf.fill([1e6], 0.1)).arraySync()).toBe(100_000);
    expect(ops.sum(tf.fill([1000, 2], 0.1), 0).arraySync()).toEqual([100, 100]);
  });

  const REFERENCES = {
    exp: Math.exp,
    expm1: Math.expm1,
    log: Math.log,
    log1p: Math.log1p,
    tanh: Math.tanh,
    atanh: Math.atanh,
    asinh: Math.asinh,
    sigmoid: (x: number) => 1 / (1 + Math.exp(-x)),
    softplus: (x: number) => (x > 50 ? x : Math.log1p(Math.exp(x))),
  };
  it.each(Object.entries(REFERENCES))('%s keeps its relative accuracy', (name, reference) => {
    const sizes = [0, 1e-30, 1e-10, 1e-5, 0.01, 0.17, 0.34, 0.36, 0.9, 0.9999, 1, 3, 15, 80, 1e12, 1e30, Infinity];
    const x = Float32Array.from([NaN, ...sizes, ...sizes.map((size) => -size)]);
    expectClose((ops as any)[name](x), x.map(reference), { rtol: 2e-6, atol: 0 });
  });

  it('works at high ranks', () => {
    const x = counting(2, 1, 1, 1, 1, 1, 1, 1, 2);
    expectClose([ops.add(x, 1), ops.mul(x, [1, 10])], [2, 3, 4, 5, 1, 20, 3, 40]);
    expectClose(ops.pad(x, [...Array(8).fill([0, 0]), [1, 0]], 9), [9, 1, 2, 9, 3, 4]);
    expectClose(
      [ops.reverse(x, 0), ops.slice(x, 1), ops.argMax(x, -1), ops.cumsum(x, -1)],
      [3, 4, 1, 2, 3, 4, 1, 1, 1, 3, 3, 7],
    );
  });

  it('broadcasts and tiles as indexing by hand does', () => {
    const axis = fc.tuple(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 2 }));
    const check = (axes: [number, number][]) => {
      const x = counting(...axes.map(([length]) => length)).bufferSync();
      const tiled = ops
        .tile(
          x.toTensor(),
          axes.map(([, reps]) => reps),
        )
        .bufferSync();
      const expected = Array.from(tiled.values, (_, i) =>
        x.get(...tiled.indexToLoc(i).map((at, k) => at % x.shape[k])),
      );
      expectClose(tiled.values, expected);
    };
    fc.assert(fc.property(fc.array(axis, { minLength: 1, maxLength: 4 }), check), { seed: 1, numRuns: 30 });
  });

  it('pairs broadcast batches in matMul', () => {
    expectClose(ops.matMul(counting(2, 2, 1, 2), counting(2, 1, 2, 1)), [5, 11, 39, 53]);
    expectClose(ops.matMul(counting(2, 1, 1, 2), counting(1, 3, 2, 1)), [5, 11, 17, 11, 25, 39]);
  });

  it('multiplies matrices of any size as three loops do', () => {
    const size = fc.integer({ min: 1, max: 19 });
    const check = (count: number, n: number, k: number, m: number, flipA: boolean, flipB: boolean) => {
      const [a, b] = [counting(count, n, k), counting(count, k, m)];
      const [left, right] = [a, b].map((x) => x.arraySync() as number[][][]);
      const expected = left.map((rows, s) =>
        rows.map((row) => right[s][0].map((_, j) => row.reduce((sum, value, i) => sum + value * right[s][i][j], 0))),
      );
      expectClose(
        ops.matMul(flipA ? ops.matrixTranspose(a) : a, flipB ? ops.matrixTranspose(b) : b, flipA, flipB),
        expected,
      );
    };
    fc.assert(fc.property(fc.constantFrom(1, 2), size, size, size, fc.boolean(), fc.boolean(), check), {
      seed: 1,
      numRuns: 40,
    });
  });

  it('multiplies by one buffer under two shapes', () => {
    for (const length of [4, 70000]) {
      const w = counting(1, length);
      expectClose(ops.matMul(tf.zeros([1, length]), w, false, true), [[0]]);
      expectClose(ops.matMul([[1]], w), w);
    }
  });

  it('has the whole of einsum', () => {
    const m = counting(2, 2);
    expectClose(ops.einsum('ij,jk,kl->il', m, m, m), [
      [37, 54],
      [81, 118],
    ]);
    expectClose([ops.einsum('ii', m), ops.einsum('ii->i', m), ops.einsum('ji', m)], [5, 1, 4, 1, 3, 2, 4]);
    expectClose(ops.einsum('...i,...i->...', m, [1, 10]), [21, 43]);
    expectClose(tf.einsum('ij,jk->ik', m, m), [7, 10, 15, 22]);
    expect(() => ops.einsum('ij,j', m, [1, 2, 3])).toThrow('both 2 and 3');
  });

  it('gathers and scatters, and refuses indices out of range', () => {
    expectClose(ops.gather(counting(2, 3), [[2], [0]], -1, 1), [[3], [4]]);
    expectClose(ops.stridedSlice(ints([1, 2, 3, 4]), [3], [0], [-2]), [4, 2]);
    expectClose(ops.scatterND([[1], [1]], [2, 3], [3]), [0, 5, 0]);
    expect(() => ops.gatherND(counting(2, 2), [[0, 2]])).toThrow('index 2 is out of range for axis 1');
    expect(() => ops.scatterND([[-1]], [1], [3])).toThrow('out of range');
    expect(() => ops.gather(counting(2, 3), [[3], [0]], 1, 1)).toThrow();
  });

  it('leaves nothing behind, and never returns its input', () => {
    const x = counting(2, 2);
    for (const name of [
      'sum',
      'max',
      'prod',
      'logSumExp',
      'softmax',
      'exp',
      'abs',
      'cumsum',
      'sort',
      'topk',
      'alias',
    ]) {
      expectNoLeak(() => (ops as any)[name](x));
    }
    expectNoLeak(() => [ops.cast(x, 'float32'), ops.broadcastTo(x, [2, 2]), ops.reverse(x, []), ops.einsum('ij', x)]);
    expectNoLeak(() => tf.grad((y) => ops.logSumExp(ops.matMul(y, y)))(x));
  });
});
