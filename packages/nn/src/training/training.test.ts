import * as tf from '@tensorflow/tfjs';
import { random, selectBackend } from '@tensorweave/backend';
import { TensorDict } from '@tensorweave/tensordict';
import { expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import {
  EnsembleModule,
  fit,
  fitDataset,
  fromDataset,
  isTraining,
  iterateDataset,
  mlp,
  modelData,
  predict,
  TensorDictModule,
  TensorDictParams,
  toDataset,
  trainStep,
} from '../index.js';

beforeAll(() => selectBackend('wasm'));

const OPTIMIZERS: Record<string, () => tf.Optimizer> = {
  sgd: () => tf.train.sgd(0.1),
  momentum: () => tf.train.momentum(0.1, 0.9),
  adam: () => tf.train.adam(0.05),
  adamax: () => tf.train.adamax(0.05),
  adagrad: () => tf.train.adagrad(0.1),
  adadelta: () => tf.train.adadelta(1, 0.9, 1e-3),
  rmsprop: () => tf.train.rmsprop(0.01),
};

describe.each([false, true])('trainStep with jit: %s', (jit) => {
  it.each(Object.keys(OPTIMIZERS))('takes the steps of plain %s, through a change of rate, with no leak', (name) => {
    const td = new TensorDict({ x: random.normal(0, [8, 2]), y: random.normal(1, [8, 1]) }, { batchSize: [8] });
    const [plain, reference] = [mlp([2, 3, 1], { seed: 0 }), OPTIMIZERS[name]() as any];
    const module = new TensorDictModule(mlp([2, 3, 1], { seed: 0 }), { inKeys: ['x'], outKeys: ['guess'] });
    const optimizer = OPTIMIZERS[name]();
    const loss = (batch: typeof td) => tf.squaredDifference(module.forward(batch).get('guess'), batch.get('y'));
    const step = trainStep(loss, { optimizer, params: module, jit });
    const plainLoss = () => tf.losses.meanSquaredError(td.get('y'), plain.apply(td.get('x')) as tf.Tensor);
    for (let i = 0; i < 8; i++) {
      if (i === 5) {
        step.learningRate /= 2;
        if (reference.setLearningRate) reference.setLearningRate(reference.learningRate / 2);
        else reference.learningRate /= 2;
      }
      const expected = reference.minimize(plainLoss, true, plain.getWeights());
      const check = () => expectClose(step(td).loss, expected, { rtol: 1e-4 });
      if (i === 0) check();
      else expectNoLeak(check);
    }
    expect([optimizer.iterations, td.has('guess')]).toEqual([8, false]);
  });

  it('clips the joint norm, and reports other figures', () => {
    const params = new TensorDictParams({ a: 3, b: [4] });
    const loss = () => ({ loss: params.get('a').square().add(params.get('b').square()).div(2), b: params.get('b') });
    const step = trainStep(loss, { optimizer: tf.train.sgd(1), params, maxGradNorm: 4, jit });
    expect(step()).toEqual({ loss: 12.5, b: 4, gradNorm: 5 });
    expectClose([params.get('a'), params.get('b')], [0.6, 0.8]);
    step();
    expectClose([params.get('a'), params.get('b')], [0, 0]);
  });

  it('keeps the moments apart when a variable sits a step out, and leaves frozen ones', () => {
    const [params, alone] = [new TensorDictParams({ a: 1, b: 100 }), tf.variable(tf.scalar(100))];
    const [optimizer, reference] = [tf.train.momentum(0.1, 0.9), tf.train.momentum(0.1, 0.9)];
    const loss = (both: boolean) => tf.add(both ? params.get('a').square() : 0, params.get('b').square());
    const step = trainStep(loss, { optimizer, params, jit });
    for (const both of [true, false, true, false, true]) {
      step(both);
      reference.minimize(() => alone.square(), false, [alone]);
    }
    expectClose(params.get('b'), alone);
    (params.get('b') as tf.Variable).trainable = false;
    step(true);
    expectClose(params.get('b'), alone);
  });

  it('trains layers that are built in the first step, in training mode', () => {
    const layer = tf.layers.dense({ units: 1, kernelInitializer: 'ones', useBias: false });
    const loss = (x: tf.Tensor) => tf.mul(layer.apply(x) as tf.Tensor, Number(isTraining()));
    const step = trainStep(loss, { optimizer: tf.train.sgd(0.25), jit });
    expect([1, 2, 3].map(() => step(tf.ones([1, 1])).loss)).toEqual([1, 0.75, 0.5]);
    expect(isTraining()).toBe(false);
  });

  it('adds regularizers as model.fit does, with or without params, and for each copy of an ensemble', async () => {
    const dense = () =>
      tf.layers.dense({
        units: 1,
        inputShape: [2],
        kernelInitializer: 'ones',
        kernelRegularizer: tf.regularizers.l1l2({ l1: 0.1, l2: 0.5 }),
      });
    const td = new TensorDict({ x: [[1, 2]], y: [[1]] }, { batchSize: [1] });
    const reference = tf.sequential({ layers: [dense()] });
    reference.compile({ optimizer: tf.train.sgd(0.01), loss: 'meanSquaredError' });
    const { history } = await reference.fit(td.get('x'), td.get('y'), { epochs: 3, verbose: 0 });
    for (const copies of [1, 2]) {
      for (const listed of [true, false]) {
        const one = new TensorDictModule(dense(), { inKeys: ['x'], outKeys: ['guess'] });
        const net = copies === 1 ? one : new EnsembleModule(one, { numCopies: copies });
        const loss = (batch: typeof td) => tf.sum(tf.squaredDifference(net.forward(batch).get('guess'), td.get('y')));
        const step = trainStep(loss, { optimizer: tf.train.sgd(0.01), params: listed ? net : undefined, jit });
        expectClose(
          [1, 2, 3].map(() => step(td).loss / copies),
          history.loss as number[],
          { rtol: 1e-4 },
        );
      }
    }
  });

  it('keeps weights and moving statistics through a NaN batch or an infinite gradient, without clipping', () => {
    const layer = tf.layers.batchNormalization({ inputShape: [1] });
    const net = new TensorDictModule(layer, { inKeys: ['x'], outKeys: ['y'] });
    const batch = (x: number[][]) => new TensorDict({ x }, { batchSize: [2] });
    const loss = (td: TensorDict) => tf.sqrt(tf.square(net.forward(td).get('y')));
    const step = trainStep(loss, { optimizer: tf.train.sgd(1), params: net, jit });
    const [gap, flat] = [batch([[NaN], [1]]), batch([[0], [0]])];
    expectNoLeak(() => expect(() => step(gap)).toThrow(/loss is NaN/));
    expectNoLeak(() => expect(() => step(flat)).toThrow(/gradient of the variable "batch_norm.*" has NaN/));
    expectClose(layer.getWeights(), [[1], [0], [0], [1]]);
    expect(() => trainStep(loss, { optimizer: tf.train.sgd(1), max_grad_norm: 1 } as any)).toThrow(/"maxGradNorm"/);
  });

  it('refuses a bad loss before any update, and leaks nothing', () => {
    const params = new TensorDictParams({ w: 0 });
    const refuses = (loss: () => any, message: RegExp) => {
      const step = trainStep(loss, { optimizer: tf.train.sgd(1), params, maxGradNorm: 1, jit });
      expectNoLeak(() => expect(() => step()).toThrow(message));
    };
    refuses(() => tf.div(params.get('w'), params.get('w')), /loss is NaN, so no weight was updated/);
    refuses(() => tf.sqrt(params.get('w')), /gradient of the variable .* has Infinity/);
    refuses(() => tf.scalar(1), /depends on no trainable variable/);
    refuses(() => void tf.square(params.get('w')), /must give a tensor/);
    expectClose(params.get('w'), 0);
  });
});

describe('tf.data', () => {
  const table = () =>
    new TensorDict({ id: [0, 1, 2, 3, 4], in: { x: tf.range(0, 10).reshape([5, 2]) } }, { batchSize: [5] });

  it('makes the round trip by rows and by batches, through stages that dispose, with no leak', async () => {
    const td = table().set('tag', [...'abcde']);
    const before = tf.memory().numTensors;
    const results = [
      await fromDataset(toDataset(tf.data, td)),
      await fromDataset(toDataset(tf.data, td).batch(2), { batchDims: 1 }),
      await fromDataset(
        toDataset(tf.data, td, { batchSize: 2 }).map((batch) => batch),
        { batchDims: 1 },
      ),
    ];
    for (const result of results) {
      expect([result.batchSize, result.toRecords()]).toEqual([[5], td.toRecords()]);
      result.dispose();
    }
    expect(tf.memory().numTensors).toBe(before);
  });

  it('shuffles anew on each pass, keeping rows whole', async () => {
    const dataset = toDataset(tf.data, table(), { batchSize: 4, seed: 0, dropLast: true });
    const passes = [];
    for (let pass = 0; pass < 2; pass++) {
      for await (const batch of iterateDataset(dataset, { batchDims: 1 })) {
        expectClose(batch.get(['in', 'x']).gather(0, 1), batch.get('id').mul(2));
        passes.push(batch.get('id').arraySync());
      }
    }
    expect([dataset.size, passes.length]).toEqual([1, 2]);
    expect(passes[0]).not.toEqual(passes[1]);
  });

  it('reads plain records, and refuses elements with no keys', async () => {
    expectClose(
      (await fromDataset(tf.data.array([{ a: [1, 2] }, { a: [3, 4] }]))).get('a'),
      tf.tensor([1, 2, 3, 4], [2, 2]),
    );
    await expect(fromDataset(tf.data.array([1]))).rejects.toThrow(/has no keys/);
    await expect(fromDataset(tf.data.array([{ a: 1 }]).repeat())).rejects.toThrow(/never ends/);
  });
});

describe('LayersModel adapters', () => {
  /** y = w · [a, b] */
  function makeModel() {
    const inputs = ['a', 'b'].map((name) => tf.input({ shape: [1], name }));
    const output = tf.layers.dense({ units: 1, name: 'y', useBias: false, kernelInitializer: 'zeros' });
    const model = tf.model({ inputs, outputs: output.apply(tf.layers.concatenate().apply(inputs)) as any });
    model.compile({ optimizer: tf.train.sgd(0.3), loss: 'meanSquaredError' });
    return model;
  }
  function data() {
    const [a, b] = [random.normal(0, [4, 8, 1]), random.normal(1, [4, 8, 1])];
    return new TensorDict({ a, in: { b }, y: a.mul(2).sub(b) }, { batchSize: [4, 8] });
  }
  const inKeys = { b: ['in', 'b'], a: 'a' };

  it.each(['fit', 'a dataset', 'a function'])('fits named inputs by %s, and predicts, with no leak', async (way) => {
    const [model, td] = [makeModel(), data()];
    const rows = td.flatten();
    const batches =
      way === 'a dataset' ? toDataset(tf.data, rows, { batchSize: 16 }) : () => rows.minibatches({ size: 16 });
    const [before, options] = [tf.memory().numTensors, { inKeys, epochs: 12, verbose: 0 }];
    const { history } = await (way === 'fit'
      ? fit(model, td, { ...options, batchSize: 16, shuffle: false, validationData: td })
      : fitDataset(model, batches, { ...options, validationData: batches } as any));
    expect(tf.memory().numTensors).toBe(before);
    expect(history.val_loss.at(-1)).toBeLessThan(1e-4);
    expectClose(model.getWeights()[0], [[2], [-1]], { atol: 1e-2 });
    expectClose(predict(model, td, { inKeys, outKeys: ['guess'] }).get('guess'), td.get('y'), { atol: 0.03 });
  });

  it('predicts with a Sequential that has never run', () => {
    const td = predict(mlp([1, 2], { seed: 0, outputScale: 0 }), data(), { inKeys: ['a'], outKeys: ['guess'] });
    expectClose(td.get('guess'), tf.zeros([4, 8, 2]));
  });

  it('names a missing key or input', () => {
    expect(() => modelData(makeModel(), data())).toThrow(/needs the key "b".*\["in", "b"\]/);
    expect(() => predict(makeModel(), data(), { inKeys: ['a'] })).toThrow(/a key for each of \["a", "b"\]/);
  });
});
