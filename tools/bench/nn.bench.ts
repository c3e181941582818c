// A training step through modules, against the same step in plain tfjs. Both read the loss back.
import * as tf from '@tensorflow/tfjs';
import { random, selectBackend } from '@tensorweave/backend';
import { mlp, TensorDictModule, TensorDictSequential, trainStep } from '@tensorweave/nn';
import { TensorDict } from '@tensorweave/tensordict';
import { median, type Section } from './harness.js';

const [ROWS, WIDTH] = [256, 64];
const [WARM_UP, TIMED] = [150, 350];

type Step = () => number;

/** Two layers, with the same first weights each time. */
const makeLayers = (): tf.layers.Layer[] => mlp([WIDTH, WIDTH, WIDTH], { seed: 0 }).layers;

function minimizing(loss: () => tf.Scalar, optimizer: tf.Optimizer, variables: tf.Variable[]): Step {
  return () => tf.tidy(() => optimizer.minimize(loss, true, variables)!.dataSync()[0]);
}

function plainStep(x: tf.Tensor, y: tf.Tensor, optimizer: tf.Optimizer): Step {
  const [first, second] = makeLayers();
  const variables = [...first.getWeights(), ...second.getWeights()] as tf.Variable[];
  const loss = (): tf.Scalar => tf.mean(tf.squaredDifference(second.apply(first.apply(x)) as tf.Tensor, y));
  return minimizing(loss, optimizer, variables);
}

function moduleStep(x: tf.Tensor, y: tf.Tensor, optimizer: tf.Optimizer, way: 'step' | 'jit' | 'minimize'): Step {
  const [first, second] = makeLayers();
  const net = new TensorDictSequential([
    new TensorDictModule(first, { inKeys: ['x'], outKeys: ['hidden'] }),
    new TensorDictModule(second, { inKeys: ['hidden'], outKeys: ['guess'] }),
  ]);
  const batch = new TensorDict({ x, y }, { batchSize: [ROWS] });
  const loss = (td: typeof batch): tf.Tensor =>
    tf.mean(tf.squaredDifference(net.forward(td).get('guess'), td.get('y')));
  if (way === 'minimize') return minimizing(() => loss(batch.copy()) as tf.Scalar, optimizer, net.trainableVariables);
  const step = trainStep(loss, { optimizer, params: net, jit: way === 'jit' });
  return () => step(batch).loss;
}

/** Median milliseconds of each step. They take turns, so that a busy machine slows all alike. */
function race(steps: readonly Step[]): number[] {
  const times = steps.map((): number[] => []);
  for (let round = 0; round < WARM_UP + TIMED; round++) {
    const losses = steps.map((_, turn) => {
      const which = (round + turn) % steps.length;
      const start = performance.now();
      const loss = steps[which]();
      if (round >= WARM_UP) times[which].push(performance.now() - start);
      return loss;
    });
    if (Math.max(...losses) > 1.02 * Math.min(...losses)) throw new Error(`The steps' losses differ: ${losses}.`);
  }
  return times.map(median);
}

export default async function nn(): Promise<Section[]> {
  await selectBackend();
  const [x, y] = [0, 1].map((seed) => random.normal(seed, [ROWS, WIDTH]));
  const optimizers = { Adam: () => tf.train.adam(1e-3), SGD: () => tf.train.sgd(0.1) };
  const rows = Object.entries(optimizers).map(([optimizer, make]) => {
    const ways = (['step', 'minimize', 'jit'] as const).map((way) => moduleStep(x, y, make(), way));
    const [plain, step, minimize, jitted] = race([plainStep(x, y, make()), ...ways]);
    return {
      optimizer,
      'plain tfjs ms': plain,
      'trainStep / plain': step / plain,
      'modules in minimize / plain': minimize / plain,
      'trainStep with jit / plain': jitted / plain,
    };
  });
  return [{ title: `One step of two layers of width ${WIDTH} on ${ROWS} rows, on ${tf.getBackend()}`, rows }];
}
