import { selectBackend, tf } from '@tensorweave/backend';
import { RandomStream } from '@tensorweave/host';
import { expectClose } from '../../../../tools/testing/tensors.js';
import { compileIntegral, hiddenTreeCircuit, quadGraph, regionCircuit } from '../index.js';
import { withModel } from '../testing/models.js';

beforeAll(() => selectBackend('wasm'));

const tree = (units: number) => hiddenTreeCircuit({ parents: [-1, 0], units, input: { type: 'gaussian' } });
const tucker = (units: number) =>
  regionCircuit(quadGraph([1, 2, 2]), { units, layer: 'tucker', input: { type: 'categorical', categories: 3 } });

it.each([false, true])('has the gradients of finite differences, with shareInputs %s', async (shareInputs) => {
  const rows = [[0, 1, 2, 0], [2, NaN, 1, 1]]; // prettier-ignore
  using model = await compileIntegral(tucker, { points: 3, hidden: 4, shareInputs, threads: 1 });
  const score = () => tf.sum(model.logProb(rows)) as tf.Scalar;
  tf.tidy(() => {
    const { grads } = tf.variableGrads(score, model.variables);
    model.variables.forEach((variable, n) => {
      const [start, direction] = [tf.clone(variable), tf.randomNormal(variable.shape, 0, 1, 'float32', n + 1)];
      const [up, down] = [0.003, -0.003, 0].map((step) => {
        variable.assign(tf.add(start, tf.mul(direction, step)));
        return score().dataSync()[0];
      });
      expectClose(tf.sum(tf.mul(grads[variable.name], direction)), (up - down) / 0.006, { atol: 5e-3, rtol: 1e-2 });
    });
  });
});

it('learns a correlation, and turns into plain circuits that agree as the points grow', async () => {
  const stream = new RandomStream(0);
  const rows = Array.from({ length: 512 }, () => stream.normal()).map((z) => [z, z + 0.5 * stream.normal()]);
  const before = tf.memory().numTensors;
  const model = await compileIntegral(tree, { points: 16, hidden: 16, threads: 1 });
  const { history } = await model.fit(rows, {
    epochs: 30,
    batchSize: 128,
    learningRate: [0.03, 0.003],
    valid: rows,
    patience: 30,
  });
  // Independent normals are 0.8 nats short of the truth.
  const truth = -Math.log(2 * Math.PI * Math.E * 0.5);
  expect(history.at(-1)!.valid).toBeGreaterThan(truth - 0.1);

  const scores = (points?: number) =>
    withModel(model.toCircuit({ points }), {}, (plain) => plain.logProb(rows.slice(0, 8)).arraySync());
  expectClose(
    await scores(),
    tf.tidy(() => model.logProb(rows.slice(0, 8)).arraySync()),
    { atol: 1e-5 },
  );
  expectClose(await scores(128), await scores(256), { atol: 0.01 });

  const [copy, weights] = [await compileIntegral(tree, { points: 16, hidden: 16, seed: 5 }), model.toTensorDict()];
  copy.assign(weights);
  await expect(copy.fit(rows, { onProgress: () => Promise.reject(new Error('stop')) })).rejects.toThrow('stop');
  tf.tidy(() => expectClose(copy.logProb(rows), model.logProb(rows).arraySync()));
  for (const part of [model, copy, weights]) part.dispose();
  expect(tf.memory().numTensors).toBe(before);
});

it('refuses templates that networks cannot fill', async () => {
  const direct = (units: number) =>
    hiddenTreeCircuit({ parents: [-1], units, input: { type: 'gaussian' }, parameterization: 'direct' });
  await expect(compileIntegral(direct)).rejects.toThrow("Use the parameterization 'softmax'");
  await expect(compileIntegral(() => tree(4))).rejects.toThrow('No tensor of the template grows');
  await expect(compileIntegral((units) => tree(Math.min(units, 3)))).rejects.toThrow('With 32 points the tensor');
  await expect(compileIntegral(tree(4) as never)).rejects.toThrow('takes a function that gives a Circuit');
});
