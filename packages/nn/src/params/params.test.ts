import * as tf from '@tensorflow/tfjs';
import { selectBackend, tidy } from '@tensorweave/backend';
import { grad, TensorDict } from '@tensorweave/tensordict';
import { jit, vmap } from '@tensorweave/transforms';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import {
  AddStateIndependentNormalScale,
  asFunction,
  fromModule,
  fromModules,
  initialParams,
  mlp,
  resetParameters,
  TensorDictModule,
  TensorDictParams,
  TensorDictSequential,
  toModule,
  trainableVariables,
  withParams,
  withTraining,
} from '../index.js';

/** y = slope · x + offset */
function line(slope: number, offset = 0) {
  const weights = [tf.tensor([[slope]]), tf.tensor([offset])];
  return tf.layers.dense({ units: 1, inputShape: [1], weights });
}
const at = (layer: any, x: number) => asFunction(layer)(tf.tensor([x]));
const names = (td: TensorDict) => td.flattenKeys('/').keys();

describeOnBackends('weights as tensordicts', () => {
  it('names weights by position, and a shared one once', () => {
    const wrap = (layer: any) => new TensorDictModule(layer, { inKeys: ['x'], outKeys: ['x'] });
    const shared = line(1);
    const net = new TensorDictSequential({ a: wrap(mlp([1, 1], { seed: 0 })), b: wrap(shared), c: wrap(shared) });
    expect(names(fromModule(net))).toEqual([
      'a/module/0/kernel',
      'a/module/0/bias',
      'b/module/kernel',
      'b/module/bias',
    ]);
    const norm = tf.layers.batchNormalization({ inputShape: [2] });
    expect(names(fromModule(norm))).toEqual(['gamma', 'beta', 'moving_mean', 'moving_variance']);
    expect(names(fromModule(norm, { trainableOnly: true }))).toEqual(['gamma', 'beta']);
    expect(() => fromModule(tf.layers.dense({ units: 1, name: 'late' }))).toThrow(/"late" has no weights yet/);
    expect(fromModule(tf.layers.dropout({ rate: 0.1 })).keys()).toEqual([]);
  });

  it("makes a target network's soft update one lerp_", () => {
    const [target, online] = [line(1, 0), line(5, 8)];
    const [slow, fast] = [fromModule(target), fromModule(online)];
    expectNoLeak(() => void slow.lerp_(fast, 0.25));
    [slow, fast].forEach((params) => params.dispose());
    expectClose(at(target, 1), [2 + 2]);
    expectClose(at(online, 1), [5 + 8]);
  });

  it('restores a snapshot, and swaps weights that refer to each other', () => {
    const layers = [line(2), line(3)];
    const live = fromModule(layers);
    const saved = live.clone();
    toModule(new TensorDict({ 0: live.get('1'), 1: live.get('0') }), layers);
    expectClose([at(layers[0], 1), at(layers[1], 1)], [3, 2]);
    expectNoLeak(() => void toModule(saved, layers));
    expectClose([at(layers[0], 1), at(layers[1], 1)], [2, 3]);
  });

  it.each([
    [{ bias: [1, 2] }, /weight "bias" has the shape \[1\], but the new value has \[2\]/],
    [{ bias: Int32Array.of(1) }, /weight "bias" has the dtype float32/],
    [{ biass: [1] }, /no weight "biass".*\["kernel", "bias"\]/],
  ])('changes no weight if one does not fit (%#)', (wrong, message) => {
    const [layer, params] = [line(2), new TensorDict({ kernel: [[9]], ...wrong })];
    expect(() => withParams(layer, params, () => 0)).toThrow(message);
    expectNoLeak(() => expect(() => toModule(params, layer)).toThrow(message));
    expectClose(at(layer, 1), [2]);
  });

  it('stacks modules for vmap', () => {
    const layers = [line(1, 1), line(2, 0), line(3, 5)];
    const run = vmap((params: TensorDict) => withParams(layers[0], params, () => at(layers[0], 10)));
    expectClose(run(fromModules(layers)), [[11], [20], [35]]);
  });
});

describeOnBackends('withParams', () => {
  it('lets gradients reach the other weights, and restores after a throw', () => {
    const [layer, params] = [line(2), new TensorDict({ kernel: [[3]], bias: [1] })];
    const gradient = grad((p: typeof params) => withParams(layer, p, () => tf.square(at(layer, 4))))(params);
    expectClose(gradient.get('kernel'), [[2 * 13 * 4]]);
    expectClose(gradient.get('bias'), [2 * 13]);
    const fail = () => {
      throw new Error('mine');
    };
    expectNoLeak(() => expect(() => withParams(layer, params, fail)).toThrow('mine'));
    expectClose(at(layer, 1), [2]);
    expect(trainableVariables(layer)).toHaveLength(2);
  });

  it('differentiates through a step of gradient descent', () => {
    // The loss is w², so the step gives 0.8 w, and the outer gradient is 2 · 0.64 w.
    const layer = line(0);
    const loss = (p: TensorDict) => withParams(layer, p, () => tf.square(at(layer, 1)));
    const outer = grad((p: TensorDict) => loss(p.sub(grad(loss)(p).mul(0.1))));
    expectClose(outer(new TensorDict({ kernel: [[3]] })).get('kernel'), [[1.28 * 3]]);
  });

  it('nests, and is seen by a function that was traced before', () => {
    const layer = line(2);
    const [run, x] = [jit(asFunction(layer)), tf.ones([1])];
    const under = (slope: number, work: () => any) => withParams(layer, new TensorDict({ kernel: [[slope]] }), work);
    expectClose([run(x), under(3, () => [run(x), under(4, () => run(x)), run(x)]), run(x)].flat(), [2, 3, 4, 3, 2]);
  });

  it('replaces entries of TensorDictParams and fields, and refuses a variable that a closure holds', () => {
    const [own, scale] = [new TensorDictParams({ w: 2 }, { lock: true }), new AddStateIndependentNormalScale()];
    const module = new TensorDictModule([(x) => tf.mul(x, own.get('w')), scale], {
      inKeys: ['x'],
      outKeys: ['loc', 'scale'],
      uses: own,
    });
    const [variable, td] = [own.get('w'), new TensorDict({ x: 1, loc: 0, scale: 0 })];
    const other = fromModule(module).add(1);
    expectNoLeak(() => void withParams(module, other, () => module.forward(td)));
    expectClose([td.get('loc'), td.get('scale')], [3, Math.E]);
    expect([own.get('w') === variable, variable.isDisposed, own.isLocked]).toEqual([true, false, true]);
    const closed = new TensorDictModule((x) => tf.mul(x, variable), {
      inKeys: ['x'],
      outKeys: ['y'],
      uses: [variable],
    });
    expect(() => withParams(closed, fromModule(closed).add(1), () => 0)).toThrow(/holds that variable itself/);
  });

  it('writes moving statistics to the params, not to the layer', () => {
    const norm = tf.layers.batchNormalization({ inputShape: [1], momentum: 0.5 });
    const params = fromModule(norm).clone();
    withParams(norm, params, () => withTraining(true, () => asFunction(norm)(tf.tensor([[2], [6]]))));
    expectClose([params.get('moving_mean'), fromModule(norm).get('moving_mean')], [2, 0]);
  });
});

describe('TensorDictParams', () => {
  beforeAll(() => selectBackend('wasm'));

  it('makes variables of floats, later ones too, and frees only those', () => {
    const [frozen, counts] = [tf.variable(tf.scalar(1), false), tf.tensor([1], [1], 'int32')];
    expectNoLeak(() => {
      const params = tidy(() => new TensorDictParams({ w: [1, 2], frozen, counts }));
      tidy(() => void params.set(['late', 'b'], 3).update({ c: 4 }).setDefault('d', 5));
      expect(params).toBeInstanceOf(TensorDict);
      expect(trainableVariables(params).map((variable) => variable.arraySync())).toEqual([[1, 2], 3, 4, 5]);
      return params;
    });
    expect([frozen.trainable, frozen.isDisposed]).toEqual([false, false]);
    expect(trainableVariables(new TensorDictParams({ w: 1 }, { noConvert: true }))).toEqual([]);
  });

  it('is trained by a plain optimizer through what its methods compute', () => {
    const params = new TensorDictParams({ w: 3 });
    tf.train.sgd(0.25).minimize(() => params.mul(params).get('w') as tf.Scalar, false, trainableVariables(params));
    expectClose(params.get('w'), 3 - 0.25 * 6);
  });
});

describe('seeded weights', () => {
  const flat = (owner: object) => trainableVariables(owner).flatMap((variable) => [...variable.dataSync()]);

  it('mlp draws the same Glorot weights from a seed on every backend', async () => {
    const draw = (seed: number) => flat(mlp([20, 30], { seed }));
    await selectBackend('cpu');
    const first = draw(0);
    await selectBackend('wasm');
    expect(draw(0)).toEqual(first);
    expect(draw(1)).not.toEqual(first);
    expectClose(Math.max(...first), Math.sqrt(6 / 50), { rtol: 0.02 });
    expectClose(at(mlp([1, 3, 1], { seed: 0, outputScale: 0 }), 5), [0]);
  });

  it("resetParameters follows each layer's initializers", () => {
    const make = () => {
      const lstm = tf.layers.lstm({ units: 2, unitForgetBias: true });
      return tf.sequential({ layers: [tf.layers.bidirectional({ layer: lstm as any, inputShape: [3, 1] })] });
    };
    const [a, b] = [resetParameters(make(), { seed: 0 }), resetParameters(make(), { seed: 0 })];
    expect(flat(a)).toEqual(flat(b));
    expect(flat(resetParameters(b, { seed: 1 }))).not.toEqual(flat(a));
    expectClose(fromModule(a).get(['0', 'bias_1']), [0, 0, 1, 1, 0, 0, 0, 0]);
    expectNoLeak(() => initialParams(a, { seed: 0 }));
  });
});
