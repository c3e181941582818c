// Trains a tfjs model on several processes: each takes a share of every batch, and the gradients are summed.
// npm run build && mpiexec -n 2 node examples/dist/data-parallel.js
import { layers, sequential } from '@tensorflow/tfjs';
import { random, selectBackend, tf, tidy } from '@tensorweave/backend';
import { ProcessGroup } from '@tensorweave/distributed';
import { TensorDict } from '@tensorweave/tensordict';

const [ROWS, BATCH, EPOCHS] = [2048, 256, 25];

await selectBackend();
await using group = await ProcessGroup.init();

using data = tidy(() => {
  const x = random.normal(0, [ROWS, 2]);
  const [a, b] = tf.split(x, 2, 1);
  return new TensorDict({ x, y: tf.add(tf.sin(a), tf.mul(0.5, tf.abs(b))) }, { batchSize: [ROWS] });
});

const model = sequential({
  layers: [layers.dense({ units: 32, activation: 'relu', inputShape: [2] }), layers.dense({ units: 1 })],
});
const variables = model.trainableWeights.map((weight) => weight.read() as tf.Variable);
const optimizer = tf.train.adam(0.02);
const squaredError = (rows: typeof data): tf.Scalar =>
  tf.sum(tf.squaredDifference(model.apply(rows.get('x')) as tf.Tensor, rows.get('y')));

// Every rank starts from the weights that rank 0 draws.
using drawn = tidy(
  () =>
    new TensorDict(new Map(variables.map(({ name, shape }, i) => [name, tf.mul(0.3, random.normal(i + 1, shape))]))),
);
using start = await group.broadcast(group.rank === 0 ? drawn : undefined);
for (const variable of variables) variable.assign(start.getTensor(variable.name));

for (let epoch = 0; epoch < EPOCHS; epoch++) {
  // One seed gives every rank the same batches.
  for (using batch of data.minibatches({ size: BATCH, seed: epoch })) {
    using own = tidy(() => {
      const share = batch.tensorSplit(group.size)[group.rank];
      // Dividing by the whole batch, and summing, is right even when the shares differ in size.
      return new TensorDict(tf.variableGrads(() => tf.div<tf.Scalar>(squaredError(share), BATCH), variables).grads);
    });
    using gradients = await group.allReduce(own);
    optimizer.applyGradients(variables.map(({ name }) => ({ name, tensor: gradients.getTensor(name) })));
  }
}

const loss = tidy(() => squaredError(data).arraySync() / ROWS);
if (group.rank === 0) console.log(`Ranks: ${group.size}. Mean squared error: ${loss.toFixed(6)}`);
