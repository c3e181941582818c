import { FLATTEN, linalg, ops, random, tf } from '@tensorweave/backend';
import { describeOnBackends, expectClose, expectGradients, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { jit, vmap } from '../index.js';

type Fn = (...inputs: any[]) => tf.Tensor;
const at = (values: any) => tf.tensor(values, undefined, 'int32');
const order = (x: tf.Tensor) => tf.argMax(x, 1);
const row = (x: tf.Tensor, i: number) => tf.reshape(ops.slice(x, i, 1), x.shape.slice(1));
const square = (x: tf.Tensor) => ops.add(ops.matMul(x, x, false, true), tf.eye(2));
const image = (x: tf.Tensor) => tf.reshape(x, [2, 3, 1]) as tf.Tensor3D;

const sine: Fn = tf.customGrad((x: any, save: any) => {
  save([x]);
  return {
    value: tf.sin(ops.stopGradient(x)),
    gradFunc: (dy: tf.Tensor, [saved]: tf.Tensor[]) => tf.mul(dy, tf.cos(saved)),
  };
});

/** Functions of two [2, 3] tensors. */
const CASES: Record<string, Fn> = {
  joins: (a, b) => tf.concat([tf.stack([a, b], 2), tf.expandDims(a, -1)], -1),
  cuts: (a, b) => tf.addN([tf.unstack(a, 1)[2], tf.squeeze(tf.split(b, [1, 2], 1)[0])]),
  pads: (a, b) =>
    tf.add(
      tf.pad(
        a,
        [
          [1, 0],
          [0, 1],
        ],
        2,
      ),
      tf.mirrorPad(
        b,
        [
          [0, 1],
          [1, 0],
        ],
        'reflect',
      ),
    ),
  strides: (a, b) => tf.add(tf.stridedSlice(a, [1, 0], [2, 3], [1, 2]), tf.tile(tf.slice(b, [0, 1], [1, 1]), [1, 2])),
  gather: (a, b) => tf.add(tf.gather(a, order(b), 1), ops.gather(a, ops.slice(ops.argsort(b), 0, [2, 2]), 1, 1)),
  gatherND: (a, b) => tf.add(tf.gatherND(a, tf.stack([at([1, 0]), order(b)], 1)), ops.gatherND(b, [[0, 2]])),
  scatter: (a, b) => tf.tensorScatterUpdate(tf.scatterND(at([[1], [0]]), a, [3, 3]), at([[2], [1]]), b),
  segments: (a, b) => tf.unsortedSegmentSum(a, order(b) as tf.Tensor1D, 2),
  oneHot: (a, b) => tf.mul(tf.cast(tf.oneHot(order(a), 3), 'float32'), tf.softmax(b)),
  topk: (a, b) => tf.add(tf.topk(a, 2).values, tf.diag(tf.prod(b, 1))),
  products: (a, b) => tf.matMul(tf.einsum('ij,kj->ik', a, b), tf.logSoftmax(b)),
  linalg: (a, b) =>
    ops.add(
      linalg.triangularSolve(linalg.cholesky(square(a)), tf.stack([b, a])),
      linalg.slogdet(linalg.inv(square(b)))[1],
    ),
  batchNorm: (a, b) => tf.batchNorm(a, tf.mean(b, 0), tf.ones([3]), undefined, tf.sum(b, 0)),
};

describeOnBackends('vmap', () => {
  let [left, right]: tf.Tensor[] = [];
  beforeAll(() => void ([left, right] = [1, 2].map((seed) => random.normal(seed, [3, 2, 3]))));

  it.each(Object.entries(CASES))('equals a loop for %s, with either argument shared', (_name, fn) => {
    for (const inAxes of [
      [0, 0],
      [0, null],
      [null, 0],
    ]) {
      const pick = (i: number) => [left, right].map((x, k) => row(x, inAxes[k] === null ? 0 : i));
      const args = [left, right].map((x, k) => (inAxes[k] === null ? row(x, 0) : x));
      expectClose(vmap(fn, { inAxes })(...args), tf.stack([0, 1, 2].map((i) => fn(...pick(i)))), {
        rtol: 1e-4,
        atol: 1e-5,
      });
    }
  });

  it('maps convolutions with shared filters, and names an operation that it cannot map', () => {
    const convolve: Fn = (x, w) =>
      tf.maxPool(tf.conv2d(image(x), tf.reshape(w, [2, 3, 1, 1]) as tf.Tensor4D, 1, 'same'), 2, 1, 'valid');
    expectClose(
      vmap(convolve, { inAxes: [0, null] })(left, row(right, 0)),
      tf.stack([0, 1, 2].map((i) => convolve(row(left, i), row(right, 0)))),
    );
    expect(() => vmap((x: any) => tf.bincount(x, [], 2))(at([[0], [1]]))).toThrow('no batching rule for Bincount');
  });

  it('takes and gives other axes, by entry, and nests', () => {
    const [x, y] = [
      tf.tensor([
        [1, 2],
        [3, 4],
      ]),
      tf.tensor([10, 20]),
    ];
    const fn = ({ a, b }: any) => ({ sum: ops.add(a, b), shared: tf.neg(b), one: tf.scalar(1) });
    const result = vmap(fn, { inAxes: [{ a: -1, b: null }], outAxes: { sum: 1, shared: null, one: 0 } })({
      a: x,
      b: y,
    });
    expectClose(Object.values(result), [11, 12, 23, 24, -10, -20, 1, 1]);
    const outer = vmap((a: tf.Tensor) => vmap((b: tf.Tensor) => tf.sub(b, a))(y));
    expectClose(outer(tf.tensor([1, 2, 3])), [
      [9, 19],
      [8, 18],
      [7, 17],
    ]);
    expect(outer(tf.zeros([0])).shape).toEqual([0, 2]);
  });

  it('tells containers of the axis', () => {
    class Rows {
      constructor(
        readonly data: tf.Tensor,
        readonly batchSize: number[],
      ) {}
      [FLATTEN]() {
        const resized = ({ kind, axis, size }: any) =>
          kind === 'added' ? this.batchSize.toSpliced(axis, 0, size) : this.batchSize.toSpliced(axis, 1);
        return { children: [this.data], rebuild: ([data]: any[], change: any) => new Rows(data, resized(change)) };
      }
    }
    const flip = vmap((rows: Rows) => (expect(rows.batchSize).toEqual([3]), rows), { inAxes: 1 });
    expect(flip(new Rows(left, [3, 2]))).toMatchObject({ batchSize: [2, 3], data: { shape: [2, 3, 3] } });
  });

  it('maps lists of keys, also inside jit', () => {
    const draw = (key: any, rate: tf.Tensor) =>
      ops.add(random.normal(random.foldIn(key, 1), [2]), random.poisson(key, rate, [2]));
    const rates = tf.tensor([1, 5, 50]);
    const expected = tf.stack(random.split(3, 3).map((key, i) => draw(key, row(rates, i))));
    expectClose(vmap(draw)(random.split(3, 3), rates), expected);
    expectClose(jit((key: any) => vmap(draw)(random.split(key, 3), rates))(random.key(3)), expected);
    expect(vmap((key: any) => random.foldIn(key, 1))(random.split(3))).toEqual(
      random.split(3).map((key) => random.foldIn(key, 1)),
    );
  });

  it('gives per-example gradients, and has gradients itself', () => {
    const loss: Fn = (w, x) => tf.sum(sine(tf.matMul(tf.gather(w, order(x), 1), x)));
    const slope: Fn = (w, x) => tf.grad((v) => loss(v, x))(w);
    const [weights, inAxes] = [row(left, 0), [null, 0]];
    const expected = tf.stack([0, 1, 2].map((i) => slope(weights, row(right, i))));
    expectClose(vmap(slope, { inAxes })(weights, right), expected);
    expectClose(jit(vmap(jit(slope), { inAxes }))(weights, right), expected);
    expectGradients((w) => vmap(loss, { inAxes })(w, right), [weights]);
    expectGradients(
      jit((w: tf.Tensor) => vmap((x: tf.Tensor) => ops.add(loss(w, x), sine(w)))(right)),
      [weights],
    );
  });

  it('maps the filters of a convolution, and gives their gradients for each example', () => {
    const convolve: Fn = (x, w) => tf.conv2d(image(x), tf.reshape(w, [2, 3, 1, 1]) as tf.Tensor4D, 1, 'same');
    const slope: Fn = (x, w) => tf.grad((v) => tf.square(convolve(x, v)))(w);
    expectClose(
      vmap(convolve)(left, right),
      [0, 1, 2].map((i) => convolve(row(left, i), row(right, i))),
    );
    const filter = row(right, 0);
    expectClose(
      vmap(slope, { inAxes: [0, null] })(left, filter),
      [0, 1, 2].map((i) => slope(row(left, i), filter)),
    );
  });

  it('refuses options and arguments that it would pass over', () => {
    expect(() => vmap(ops.add, [0, null] as any)).toThrow('options { inAxes, outAxes }, but got an array of 2');
    expect(() => vmap(ops.add, { in_axes: 1 } as any)).toThrow('Did you mean "inAxes"');
    expect(() => vmap(ops.add)(left, [1, 2, 3])).toThrow('arguments[1] is an array of numbers');
    expect(vmap(ops.add, { inAxes: [0, null] })(left, [1, 2, 3]).shape).toEqual([3, 2, 3]);
    class Box {
      item = right;
    }
    expect(() => vmap((x: tf.Tensor, box: Box) => ops.add(x, box.item))(left, new Box())).toThrow('is not a tree');
  });

  it('refuses what it cannot map, and leaks nothing', () => {
    const add = vmap(ops.add);
    expect(() => add(left, tf.zeros([4]))).toThrow('arguments[0] has 3 examples and arguments[1] has 4');
    expect(() => add(left, tf.scalar(1))).toThrow('axis 0 of arguments[1]');
    expect(() => add(1, 2)).toThrow('nothing to map');
    expect(() => vmap(ops.add, { inAxes: [0] })(left, right)).toThrow('does not fit');
    expect(() => vmap(ops.neg, { outAxes: null })(left)).toThrow('differs between examples');
    expect(() => vmap((x: tf.Tensor) => tf.tensor(x.dataSync()))(left)).toThrow(
      'dataSync() cannot read an argument inside vmap',
    );
    expect(() => vmap((x: tf.Tensor) => tf.dropout(x, 0.5))(left)).toThrow('same draws');
    expect(() => vmap((key: any, _x: tf.Tensor) => random.normal(key))(random.key(0), left)).toThrow(
      'single random key',
    );
    expectNoLeak(() => [add(left, right), vmap((x: tf.Tensor) => x)(left), tf.grad(vmap(sine))(left)]);
  });
});
