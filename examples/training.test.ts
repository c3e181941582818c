// Short runs of the training examples. .ci/checks/training-examples.sh has the full ones.
import { random, selectBackend, tf } from '@tensorweave/backend';
import { TensorDict } from '@tensorweave/tensordict';
import { expectClose } from '../tools/testing/tensors.js';
import { trainFlow } from './flow.js';
import { trainHmm, TRUTH } from './hmm.js';
import { trainPpo } from './ppo.js';
import { trainVae } from './vae.js';

const log = () => {};

/** The count of tensors is the same after every step, and back where it was at the end. */
function runFlat<Result extends { tensorCounts: number[] }>(train: () => Result): Result {
  const before = tf.memory().numTensors;
  const result = train();
  expect(new Set(result.tensorCounts).size).toBe(1);
  expect(tf.memory().numTensors).toBe(before);
  return result;
}

beforeAll(() => selectBackend('wasm'));

it('the flow finds the modes', () => {
  const { flow, truth } = runFlat(() => trainFlow({ steps: 80, log }));
  // The best single normal distribution is 1.4 nats short.
  expect(truth.logLikelihood - flow.logLikelihood).toBeLessThan(0.4);
});

it('PPO balances the pole for far longer than the 22 steps of chance', () => {
  expect(runFlat(() => trainPpo({ rounds: 10, testEpisodes: 16, log })).testReturn).toBeGreaterThan(60);
});

it('the HMM nears the parameters that made its data', () => {
  const { fitted, accuracy } = runFlat(() => trainHmm({ steps: 110, sequences: 150, seqLen: 16, log }));
  for (const name of ['transitions', 'loc', 'scale'] as const) expectClose(fitted[name], TRUTH[name], { atol: 0.12 });
  expect(accuracy.fitted).toBeGreaterThan(0.95);
});

it('the VAE beats independent pixels on pictures of bars', () => {
  const bars = (seed: number, count: number) => {
    const image = tf.tile(tf.round(random.uniform(seed, [count, 4])), [1, 6]);
    return new TensorDict({ image }, { batchSize: [count] });
  };
  const [train, test] = [bars(0, 1000), bars(1, 200)];
  const result = runFlat(() => trainVae(train, test, { epochs: 20, latents: 4, hidden: 32, rate: 0.01, log }));
  expectClose(result.independentPixels, -24 * Math.LN2, { rtol: 0.02 });
  expect(result.elbo).toBeGreaterThan(-9);
  expect(result.elbo).toBeLessThan(-4 * Math.LN2); // the pictures hold four bits, and a bound cannot beat that
});
