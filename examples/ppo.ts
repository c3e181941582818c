// Learns to balance a pole by proximal policy optimisation, with nested observations in a preallocated buffer.
// npm run build && node examples/dist/ppo.js
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { ops, random, type RandomKey, selectBackend, tidy } from '@tensorweave/backend';
import {
  heads,
  mlp,
  ProbabilisticTensorDictModule,
  ProbabilisticTensorDictSequential,
  TensorDictModule,
  TensorDictSequential,
  trainStep,
} from '@tensorweave/nn';
import { fromSchema, TensorDict } from '@tensorweave/tensordict';
import { exportFunction, jit } from '@tensorweave/transforms';
import { CartPoles, MAX_STEPS } from './lib/cart-pole.js';
import { mean } from './lib/mean.js';
import { figure, savePicture } from './lib/plot.js';
import { runAsScript } from './lib/script.js';

const [CARTS, HORIZON, EPOCHS, MINIBATCH] = [16, 64, 8, 256];
const [DISCOUNT, LAMBDA, CLIP, RATE] = [0.99, 0.95, 0.2, 2e-3];

// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- the modules infer their keys
export function makeAgent(seed: number) {
  const [actorSeed, criticSeed] = random.split(seed);
  const head = heads.categorical(2);
  const features = new TensorDictModule((cart, pole) => tf.concat([cart, pole], -1), {
    inKeys: [
      ['obs', 'cart'],
      ['obs', 'pole'],
    ],
    outKeys: ['features'],
  });
  const actor = mlp([4, 64, 64, head.size], { seed: actorSeed, activation: 'tanh', outputScale: 0.01 });
  const critic = mlp([4, 64, 64, 1], { seed: criticSeed, activation: 'tanh' });
  const policy = new ProbabilisticTensorDictSequential([
    features,
    new TensorDictModule(actor, { inKeys: ['features'], outKeys: ['logits'] }),
    new ProbabilisticTensorDictModule({
      head,
      inKeys: ['logits'],
      outKeys: ['action'],
      returnLogProb: true,
      defaultInteractionType: 'random',
    }),
  ]).selectOutKeys('action', 'actionLogProb');
  const value = new TensorDictSequential([
    features,
    new TensorDictModule([critic, (v) => tf.squeeze(v, [-1])], { inKeys: ['features'], outKeys: ['value'] }),
  ]).selectOutKeys('value');
  return { policy, value, [Symbol.dispose]: () => [policy, value].forEach((module) => module.dispose()) };
}

type Policy = ReturnType<typeof makeAgent>['policy'];

export function actionsOf(
  policy: Policy,
  obs: Record<'cart' | 'pole', tf.Tensor>,
  seed: RandomKey,
): Record<string, tf.Tensor> {
  const step = policy.forward(new TensorDict({ obs }, { batchSize: [obs.cart.shape[0]] }), { seed });
  return { action: step.get('action'), logProb: step.get('actionLogProb') };
}

/** Writes the policy as a module that draws actions without tfjs. */
export async function exportPolicy(policy: Policy, folder: string): Promise<void> {
  const examples = { cart: tf.ones([1, 2]), pole: tf.ones([1, 2]) };
  const files = await exportFunction((obs, key) => actionsOf(policy, obs, key), examples);
  tf.dispose(examples);
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
}

/** Generalised advantage estimation over `[HORIZON, CARTS]`. Rewards are 1 − DISCOUNT, so that values lie in [0, 1]. */
function advantages(values: number[][], fell: number[][], timedOut: number[][]): number[][] {
  const result: number[][] = [];
  for (let t = HORIZON - 1; t >= 0; t--) {
    result[t] = values[t].map((value, i) => {
      // A time limit is no failure, so there the last value stands in for the next.
      const next = fell[t][i] ? 0 : timedOut[t][i] ? value : values[t + 1][i];
      const later = fell[t][i] || timedOut[t][i] ? 0 : (result[t + 1]?.[i] ?? 0);
      return 1 - DISCOUNT + DISCOUNT * next - value + DISCOUNT * LAMBDA * later;
    });
  }
  return result;
}

export interface PpoResult {
  /** After each round: the steps so far, and the mean return of the last 20 episodes. */
  curve: [number, number][];
  /** The mean return of the trained policy, drawing its actions, over fresh episodes. */
  testReturn: number;
  tensorCounts: number[];
}

export function trainPpo({ rounds = 60, testEpisodes = 100, seed = 0, log = console.log } = {}): PpoResult {
  using agent = makeAgent(seed);
  const { policy, value } = agent;
  const act = jit((td: TensorDict, key: RandomKey) => policy.forward(td, { seed: key }));
  const look = (carts: CartPoles) => new TensorDict({ obs: carts.observe() }, { batchSize: [carts.count] });

  const optimizer = tf.train.adam(RATE);
  const update = trainStep(
    (batch: TensorDict) => {
      const [advantage, choice] = [batch.get('advantage'), policy.getDist(batch)];
      const ratio = tf.exp(tf.sub(choice.logProb(batch.get('action')), batch.get('actionLogProb')));
      const gain = ops.minimum(tf.mul(ratio, advantage), tf.mul(ops.clipByValue(ratio, 1 - CLIP, 1 + CLIP), advantage));
      const error = tf.squaredDifference(value.forward(batch).get('value'), batch.get('target'));
      return tf.sub(error, tf.add(gain, tf.mul(0.01, choice.entropy())));
    },
    { optimizer, params: [policy, value], maxGradNorm: 0.5, jit: true },
  );

  const carts = new CartPoles(CARTS, seed);
  using buffer = fromSchema(
    { obs: { cart: [[2]], pole: [[2]] }, action: [[], 'int32'], actionLogProb: [[]], fell: [[]], timedOut: [[]] },
    { batchSize: [HORIZON, CARTS] },
  );
  const [curve, tensorCounts]: [PpoResult['curve'], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    const [actKey, orderKey] = random.split(random.foldIn(seed, round + 2));
    for (let t = 0; t < HORIZON; t++) {
      tidy(() => {
        const step = act(look(carts), random.foldIn(actKey, t));
        buffer.updateAt_(step.update(carts.step(step.get('action').dataSync())), t);
      });
    }
    update.learningRate = RATE * (1 - round / rounds);
    tidy(() => {
      const data = value.forward(buffer.copy());
      const rows = (key: 'value' | 'fell' | 'timedOut') => data.get(key).arraySync() as number[][];
      const last = value.forward(look(carts)).get('value').arraySync() as number[];
      const advantage = tf.tensor(advantages([...rows('value'), last], rows('fell'), rows('timedOut')));
      const { mean: centre, variance } = tf.moments(advantage);
      data.set('target', tf.add(advantage, data.get('value')));
      data.set('advantage', tf.div(tf.sub(advantage, centre), tf.sqrt(tf.add(variance, 1e-8))));
      for (const seed of random.split(orderKey, EPOCHS)) {
        for (const batch of data.flatten().minibatches({ size: MINIBATCH, seed })) update(batch);
      }
    });
    curve.push([(round + 1) * HORIZON * CARTS, mean(carts.returns.slice(-20))]);
    tensorCounts.push(tf.memory().numTensors);
    if (round % 5 === 4) log(`${curve[round][0]} steps: mean return ${curve[round][1].toFixed(0)}`);
  }
  optimizer.dispose();

  // Each cart's first episode, so that short ones do not count more often.
  const test = new CartPoles(testEpisodes, seed + 1);
  const lengths = new Array<number>(testEpisodes).fill(0);
  for (let t = 1; lengths.includes(0); t++) {
    const { fell, timedOut } = tidy(() => test.step(act(look(test), random.key(t)).get('action').dataSync()));
    lengths.forEach((length, i) => (lengths[i] = length || (fell[i] || timedOut[i] ? t : 0)));
  }
  return { curve, testReturn: mean(lengths), tensorCounts };
}

runAsScript(import.meta.url, async () => {
  await selectBackend();
  const { curve, testReturn } = trainPpo();
  const subtitle = `mean return of 100 test episodes: ${testReturn.toFixed(1)}`;
  console.log(subtitle);
  const points = curve.map(([steps, meanReturn]) => [steps / 1000, meanReturn] as const);
  const axes = { x: [0, points.at(-1)![0]], y: [0, MAX_STEPS + 20] } as const;
  const labels = { title: 'PPO on CartPole', subtitle, xLabel: 'thousand steps', yLabel: 'mean of 20 returns' };
  savePicture('out/ppo.svg', figure([{ ...labels, ...axes, series: [{ style: 'line', points }] }]));
});
