// node check-backend.js: tfjs's webgpu backend in Node, against the cpu backend.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ops, selectBackend, tf } from '@tensorweave/backend';
import { compile, hiddenTreeCircuit } from '@tensorweave/circuits';
import { Categorical, Normal } from '@tensorweave/distributions';
import { findAdapter } from '@tensorweave/webgpu';
import { assertClose } from './agreement.js';

const computed = (values: number[] | number[][]): tf.Tensor => tf.add(tf.tensor(values), 0);
const circuit = hiddenTreeCircuit({ parents: [-1, 0], input: { type: 'categorical', categories: 2 }, units: 3 });

const CASES: Record<string, () => tf.Tensor | Promise<tf.Tensor>> = {
  log: () => ops.log(computed([0, -1, NaN, Infinity, 1e-30])),
  'log near 1': () => ops.mul(ops.log(computed([1.0001, 0.9999])), 1e4),
  exp: () => ops.exp(computed([-Infinity, NaN, 100, 1])),
  sin: () => ops.sin(computed([1, -100, 3.14])),
  cos: () => ops.cos(computed([1, -100, 1.57])),
  logSumExp: () => ops.logSumExp(computed([-Infinity, -Infinity])),
  samples: () => new Normal({ loc: computed([0, 1]), scale: 2 }).sample({ seed: 1 }),
  entropy: () => new Categorical({ logits: computed([0, 1, -Infinity]) }).entropy(),
  lists: () => new Categorical({ probs: [0.2, 0.8] }).logProb(computed([1, 0])),
  gradient: () => tf.grad((loc) => ops.sum(new Normal({ loc, scale: 2 }).logProb(computed([1, 1]))))(computed([0, 3])),
  async circuit() {
    using model = await compile(circuit);
    const engine = tf.getBackend() === 'webgpu' && !(await findAdapter()).software ? 'webgpu' : 'fused';
    assert.equal(model.engine, engine);
    const rows = (): tf.Tensor => tf.reshape(computed([0, 1, 1, NaN]), [2, 2]);
    await model.fit(rows(), { epochs: 1 });
    return await model.logProbAsync(rows());
  },
};

for (const [name, work] of Object.entries(CASES)) {
  test(name, async () => {
    await selectBackend('cpu');
    const expected = await (await work()).data();
    await selectBackend('webgpu');
    // Small tensors would otherwise stay on the CPU.
    tf.env().set('WEBGPU_CPU_FORWARD', false);
    assertClose(name, await (await work()).data(), expected, 2e-6);
  });
}
test('a synchronous read says why it cannot work', () => {
  assert.throws(() => ops.sort(computed([2, 1])), /reads a tensor synchronously/);
});
