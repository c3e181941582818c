import { ops, tf, tidy } from '@tensorweave/backend';
import { describeOnBackends, expectClose, expectGradients, expectNoLeak } from '../../../tools/testing/tensors.js';
import * as api from './index.js';
import { grad, lazyStack, TensorDict, TensorDictBase, UnbatchedTensor, valueAndGrad } from './index.js';
import { DIFFERENTIABLE, FUNCTIONS, NOT_DIFFERENTIABLE } from './testing/differentiable.js';
import { IS_THOROUGH } from './testing/effort.js';

/** Every float that a result holds, in one vector. */
function floatsOf(result: any): tf.Tensor[] {
  if (result instanceof tf.Tensor) return result.dtype === 'float32' ? [tf.reshape(result, [-1])] : [];
  if (result instanceof api.LazyStackedTensorDict) return result.tensorDicts.flatMap(floatsOf);
  if (api.isTensorCollection(result)) return result.values().flatMap(floatsOf);
  return typeof result === 'object' && result ? Object.values(result).flatMap(floatsOf) : [];
}

/** Distinct values in (0.1, 0.9), at least 0.03 apart and away from the steps of `round`. */
const VALUES = [7, 15, 2, 11, 18, 5, 13, 0, 9, 16, 3, 20, 6, 12, 1, 17, 8, 14, 4, 19, 10, 21, 22, 23].map(
  (i) => 0.125 + i * 0.033,
);

const make = (a: tf.Tensor, b: tf.Tensor): TensorDict =>
  new TensorDict({ a, nested: { b } }, { batchSize: [2, 2] }).loose();

/** The two operands are cut from one vector, which moves along two fixed directions, or along each of its axes. */
function check(call: (x: any, y: any) => unknown, form: (td: TensorDict) => unknown): void {
  const run = (values: tf.Tensor): tf.Tensor => {
    const [a, b, c, d] = tf.split(values, [4, 8, 4, 8]);
    const x = make(tf.reshape(a, [2, 2]), tf.reshape(b, [2, 2, 2]));
    const y = make(tf.reshape(c, [2, 2]), tf.reshape(d, [2, 2, 2]));
    return tf.concat(floatsOf(call(form(x), y)));
  };
  tidy(() => {
    const directions = IS_THOROUGH ? tf.eye(24) : tf.sin(tf.square(tf.reshape(tf.range(1, 49), [2, 24])));
    const moved = (steps: tf.Tensor) => run(tf.add(VALUES, tf.reshape(tf.matMul(steps, directions), [24])));
    expectGradients(moved, [tf.zeros([1, directions.shape[0]])], { step: 2e-3, rtol: 1e-2, atol: 5e-3 });
  });
}

it('has a gradient case for every method that is not listed as having no gradient', () => {
  const names = Object.getOwnPropertyNames(TensorDictBase.prototype);
  const covered = [...Object.keys(DIFFERENTIABLE).map((title) => title.split(' ')[0]), ...NOT_DIFFERENTIABLE];
  expect(names.filter((name) => !covered.includes(name))).toEqual([]);
});

describeOnBackends('gradients', () => {
  it.each(Object.entries({ ...DIFFERENTIABLE, ...FUNCTIONS }))('of %s match finite differences', (_, call) => {
    expectNoLeak(() => check(call, (td) => td));
  });

  const LAZY =
    /^(get|at|getAt|gather|assignAt_|setAt_|set|update|where|add_?|mul|sum|std|max|permute|flatten|pad|contiguous|stack|cat)( |$)/;
  it.each(Object.entries({ ...DIFFERENTIABLE, ...FUNCTIONS }).filter(([title]) => LAZY.test(title)))(
    'of %s on a lazy stack match finite differences',
    (_, call) => check(call, (td) => lazyStack(td.unbind(1), 1)),
  );

  it('gives each leaf its gradient, and zeros to unused and integer ones', () => {
    const w = tf.tensor([1, 2]);
    const td = new TensorDict(
      { w, same: w, scale: new UnbatchedTensor(tf.scalar(3)), n: tf.tensor([1, 2], [2], 'int32'), tag: 'a' },
      { batchSize: [2] },
    );
    const loss = (x: typeof td, offset: number) =>
      tf.add(tf.sum(tf.mul(tf.square(x.get('w')), x.get('scale'))), offset);
    const { value, grad: slopes } = valueAndGrad(loss)(td, 1);
    expectClose(value, 16);
    expect(slopes.toJSON()).toEqual({ w: [6, 12], same: [0, 0], scale: 5, n: [0, 0], tag: 'a' });
    expectNoLeak(() => valueAndGrad(loss)(td, 1));
  });

  it('differentiates by buffers, by ragged members, and twice', () => {
    const cubes = (x: TensorDict) => x.pow(3).sum({ reduce: true });
    const buffer = api
      .fromSchema({ x: [[]] }, { batchSize: [2] })
      .set_('x', [1, 2])
      .loose();
    expect(grad(cubes)(buffer).toJSON()).toEqual({ x: [3, 12] });
    const ragged = api.collate([{ x: [1] }, { x: [2, 3] }]).loose();
    expect(grad(cubes)(ragged).toRecords()).toEqual([{ x: [3] }, { x: [12, 27] }]);
    expect(grad((x: TensorDict) => grad(cubes)(x).sum({ reduce: true }))(buffer).toJSON()).toEqual({ x: [6, 12] });
  });

  it('reaches variables through an optimizer, and stops at detach', () => {
    const params = new TensorDict({ w: [1, 2] }, { batchSize: [2] }).requiresGrad_();
    const variable = params.get('w') as tf.Variable;
    tf.train
      .sgd(0.5)
      .minimize(() => params.flip(0).mul(params.flip(0).detach()).sum({ reduce: true }) as tf.Scalar, false, [
        variable,
      ]);
    expect([params.get('w') === variable, params.toJSON()]).toEqual([true, { w: [0.5, 1] }]);
    params.dispose();
    expect(variable.isDisposed).toBe(true);
  });

  it('has no NaN at the kinks of std and norm', () => {
    const td = new TensorDict({ x: [0, 0] }, { batchSize: [2] });
    const slopes = grad((x: typeof td) => ops.add(x.std({ reduce: true }), x.norm({ reduce: true })))(td);
    expect(slopes.toJSON()).toEqual({ x: [0, 0] });
  });

  it('leaks nothing when the function throws', () => {
    const td = new TensorDict({ x: [1, 2] }, { batchSize: [2] });
    const failing = grad((x: typeof td) => x.exp().mul(x).at(5).get('x'));
    expectNoLeak(() => expect(() => failing(td)).toThrow(/Index 5 is out of range/));
  });
});
