import { ops, selectBackend, tf, tidy } from '@tensorweave/backend';
import { Categorical, Chain, Independent, Lambda, Normal, ScalarAffine, Tanh } from '@tensorweave/distributions';
import { tensor, TensorClass } from '@tensorweave/tensorclass';
import { TensorDict } from '@tensorweave/tensordict';
import { expectClose, expectNoLeak } from '../testing/tensors.js';
import { jit, vmap } from '@tensorweave/transforms';

const square = () => tf.tensor([1, 2, 3, 4], [2, 2]);

describe("the other packages' trees", () => {
  beforeAll(() => selectBackend('wasm'));

  it('pass through jit with one trace', () => {
    const widen = jit(
      (normal: Normal, bijector: Chain) => new Normal({ loc: bijector.forward(normal.loc), scale: normal.scale }),
    );
    for (const shift of [0, 1]) {
      const result = widen(
        new Normal({ loc: shift, scale: 3 }),
        new Chain([new ScalarAffine({ shift, scale: 2 }), new Tanh()]),
      );
      expectClose([result.mean(), result.stddev()], [2 * Math.tanh(shift) + shift, 3]);
    }
    expect(widen.cacheSize).toBe(1);
  });

  it('keep their class and batch size under jit and vmap', () => {
    class Step extends TensorClass({ reward: tensor('float32') }) {}
    const steps = new Step({ reward: square() }, { batchSize: [2, 2] });
    const scale = jit(
      vmap((step: Step) => new Step({ reward: ops.cumsum(step.reward) }, { batchSize: step.batchSize }), { inAxes: 1 }),
    );
    const result = scale(steps);
    expect([result instanceof Step, result.batchSize]).toEqual([true, [2, 2]]);
    expectClose(result.reward, [1, 4, 2, 6]);
    expectNoLeak(() => scale(steps));
  });

  it('follow writes to a captured tensordict, from outside and from inside', () => {
    const state = new TensorDict({ shift: tf.scalar(1), last: tf.scalar(0) }, { batchSize: [] });
    const read = jit((x: tf.Tensor) => ops.add(x, state.get('shift')));
    const write = jit((x: tf.Tensor) => void state.set('last', ops.neg(x)));
    for (const value of [2, 3, 4]) {
      state.set('shift', tf.scalar(value));
      write(tf.scalar(value));
      expectClose([read(tf.scalar(10)), state.get('last')], [10 + value, -value]);
    }
  });

  it('are mapped along batch axes, even where parameters broadcast', () => {
    const normal = new Normal({ loc: square(), scale: [5, 6] });
    const stddevs = vmap((row: Normal) => row.stddev());
    expectClose(stddevs(normal), [5, 6, 5, 6]);
    expectClose(vmap((one: Normal) => one.mean())(new Normal({ loc: [7, 8], scale: 1 })), [7, 8]);
    expectNoLeak(() => stddevs(normal));
  });

  it('are not mapped along other axes', () => {
    const choose = (logits: tf.Tensor) => new Categorical({ logits });
    expect(() => vmap(choose, { outAxes: 1 })(square())).toThrow(
      'outAxes names axis 1 of the result, which has 0 batch',
    );
    expect(() => vmap((p: Categorical) => p.entropy(), { inAxes: 1 })(choose(square()))).toThrow('has 1 batch axes');
  });

  it('cannot carry a traced tensor out in a closure', () => {
    const scaling = jit((scale: tf.Tensor) => new Lambda({ forward: (x) => tf.mul(x, scale) }));
    const [, second] = [2, 3].map((scale) => scaling(tf.scalar(scale)));
    expect(() => second.forward(1)).toThrow('belongs to a call of jit that has ended');
  });

  it('are not written to in vain', () => {
    const negate = jit((td: any) => void td.set('x', tf.neg(td.get('x'))));
    expect(() => negate(new TensorDict({ x: square() }, { batchSize: [2] }))).toThrow('Return that argument');
  });

  it('come out of vmap with the mapped axis in their batch shape', () => {
    const [make, locs] = [(loc: tf.Tensor) => new Normal({ loc, scale: [1, 2, 3] }), tf.tensor([7, 8])];
    const [first, second] = [0, 1].map((outAxes) => vmap(make, { outAxes })(locs));
    expect([first.batchShape, second.batchShape]).toEqual([
      [2, 3],
      [3, 2],
    ]);
    expectClose([first.mean(), second.stddev()], [7, 7, 7, 8, 8, 8, 1, 1, 2, 2, 3, 3]);
    const joint = tidy(() => vmap((loc: tf.Tensor) => new Independent(make(loc), 1))(locs));
    expect([joint.batchShape, joint.eventShape]).toEqual([[2], [3]]);
  });
});
