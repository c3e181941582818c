// A program that used @tensorflow/tfjs before it used ours. The argument is the prefix of our packages' names.
import assert from 'node:assert/strict';
import * as tf from '@tensorflow/tfjs';

await tf.setBackend('cpu');
const weight = tf.variable(tf.tensor([1, 2]));
const ours = await import(`${process.argv[2]}/backend`);
const { TensorDict } = await import(`${process.argv[2]}/tensordict`);

assert.equal(await ours.selectBackend(), 'cpu');
assert.equal(ours.tf.engine(), tf.engine());
assert.equal(ours.tf.Tensor, tf.Tensor);
const before = tf.memory().numTensors;
tf.tidy(() => {
  const loss = () => new TensorDict({ weight }, { batchSize: [2] }).at('1:').get('weight').square().sum();
  tf.train.sgd(0.25).minimize(loss);
});
assert.deepEqual(weight.arraySync(), [1, 1]);
assert(tf.memory().numTensors <= before + 1); // the optimizer keeps its rate
