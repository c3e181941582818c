import { ops, random, selectBackend, tf } from '@tensorweave/backend';
import { transformSync } from 'esbuild';
import { exportFunction } from '../index.js';

beforeAll(() => selectBackend('wasm'));

async function exported(fn, examples) {
  const files = await exportFunction(fn, examples);
  const module = { exports: {} as any };
  new Function('module', transformSync(files['model.js'], { format: 'cjs', logLevel: 'silent' }).code)(module);
  return module.exports.load({ module: new WebAssembly.Module(files['model.wasm']) });
}

const inputsOf = (rows: number) => ({
  x: random.normal(rows, [rows, 3]),
  id: tf.tensor(
    Array.from({ length: rows }, (_, i) => (i * 7) % 5),
    [rows],
    'int32',
  ),
});

it("gives tfjs's results and draws for any number of rows, and leaks nothing", async () => {
  const [weights, table] = [tf.variable(random.normal(1, [3, 5])), random.normal(2, [5, 5])];
  const fn = ({ x, id }, key) => {
    const logits = tf.add(tf.tanh(tf.matMul(x, weights)), ops.gather(table, id));
    const [first, second] = random.split(key);
    const noisy = tf.add(logits, random.normal(first, logits.shape));
    return {
      noisy: tf.add(noisy, random.uniform(second, [5])),
      best: tf.stack([tf.argMax(noisy, 1), tf.argMin(noisy, 1)], 1),
      whole: tf.cast(tf.mul(x, 3), 'int32'),
      running: tf.cumsum(tf.softmax(logits), 1, true, true),
      positive: tf.slice(tf.greater(x, 0), [0, 1], [-1, 2]),
      own: ops.gather(logits, id, 1, 1),
    };
  };
  const [examples, tensors] = [inputsOf(2), tf.memory().numTensors];
  const call = await exported(fn, examples);
  expect(tf.memory().numTensors).toBe(tensors);
  for (const rows of [1, 4, 5, 32, 70, 400]) {
    const inputs = inputsOf(rows);
    const result = call({ x: inputs.x.dataSync(), id: inputs.id.arraySync() }, { seed: -rows });
    for (const [name, tensor] of Object.entries(fn(inputs, random.key(-rows))))
      expect(Array.from(result[name])).toEqual(Array.from(tensor.dataSync(), (value) => expect.closeTo(value, 4)));
  }
  expect(call({ x: [], id: [] }, { seed: 0 }).best).toHaveLength(0);
  expect(() => call({ x: [1, 2, 3], id: [5] }, { seed: 0 })).toThrow('index is out of range');
  expect(() => call({ x: [1, 2, 3], id: [0.5] }, { seed: 0 })).toThrow('"id" holds int32');
  expect(() => call({ x: [1, null, 3], id: [0] }, { seed: 0 })).toThrow('item 1 is null');
  expect(() => call({ x: [1, 2], id: [0] }, { seed: 0 })).toThrow('"x" must be flat');
  expect(() => call({ x: [1, 2, 3], ids: [0] }, { seed: 0 })).toThrow('no input "ids"');
  expect(() => call({ x: [1, 2, 3], id: [0] })).toThrow('seed');
});

it('keeps the weights that it was exported with', async () => {
  const scale = tf.variable(tf.scalar(2));
  const call = await exported(({ x }) => tf.mul(x, scale), { x: tf.ones([1]) });
  scale.assign(tf.scalar(3));
  expect(Array.from(call({ x: [1, 4] }))).toEqual([2, 8]);
});

it.each([
  ['TopK', ({ x }) => tf.topk(x, 2).values],
  ['"result" changes when the batch is cut', ({ x }) => tf.sub(x, tf.mean(x, 0))],
  ['first axis', ({ x }) => tf.sum(x)],
  ['without a seed', ({ x }) => tf.add(x, tf.randomNormal(x.shape))],
  ['plain object', ({ x }) => [x]],
])('refuses with %j', async (message, fn: any) => {
  await expect(exportFunction(fn, inputsOf(1))).rejects.toThrow(message);
});

it.each(['float32', 'int32', 'bool'] as const)('notices rows that depend on each other in %s zeros', async (dtype) => {
  const centred = ({ x }) => tf.sub(tf.cast(x, 'float32'), tf.mean(tf.cast(x, 'float32'), 0));
  const x = tf.zeros([1, 3], dtype);
  await expect(exportFunction(centred, { x })).rejects.toThrow('changes when the batch is cut');
});
