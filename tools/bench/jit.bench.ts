// The four jobs of peers/time_jax.py, on a million values each. Every result is copied out of the backend,
// which JAX's are not, so one column leaves that copy out.
import { ops, random, selectBackend, tf, tidy } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { Beta, Normal, TanhNormal } from '@tensorweave/distributions';
import { jit } from '@tensorweave/transforms';
import { makeFlow, trueDensity } from '#examples/flow.js';
import { geometricMean, medianSeconds, runPeer, type Section } from './harness.js';

const SIZE = 1_000_000;
/** Both sides are timed this often, in turn, and each keeps its best median: a shared machine's speed drifts. */
const TURNS = 3;

type Job = (x: tf.Tensor, a: tf.Tensor, b: tf.Tensor, key: RandomKey) => tf.Tensor;

const JOBS: Record<string, Job> = {
  normalLogProb: (x, loc, scale) => new Normal({ loc, scale }).logProb(x),
  betaLogProb: (x, alpha, beta) => new Beta({ alpha, beta }).logProb(x),
  tanhNormalLogProb: (x, loc, scale) => new TanhNormal({ loc, scale }).logProb(x),
  normalSample: (_x, loc, scale, seed) => new Normal({ loc, scale }).sample({ seed }),
};

const milliseconds = (work: (call: number) => tf.Tensor): number =>
  1000 * medianSeconds((call) => tidy(() => work(call).dataSync()), 0.3);

const between = (seed: number, low: number, high: number): tf.Tensor =>
  tidy(() => ops.add(low, ops.mul(high - low, random.uniform(seed, [SIZE]))));

function againstJax(): Section {
  const [x, a, b] = [between(0, 0.05, 0.95), between(1, 0.5, 4), between(2, 0.5, 4)];
  const jobs = Object.entries(JOBS).map(([job, eagerly]) => ({ job, eagerly, jitted: jit(eagerly) }));
  const time = (run: Job): number => milliseconds((call) => run(x, a, b, random.key(call)));
  const inPlace = (run: Job): number => 1000 * medianSeconds((call) => run(x, a, b, random.key(call)).dispose(), 0.3);
  const turns = Array.from({ length: TURNS }, () => {
    const peer = runPeer('time_jax.py');
    return jobs.map(({ job, eagerly, jitted }) => [
      time(jitted),
      time(eagerly),
      1000 * (peer?.[job] ?? NaN),
      inPlace(jitted),
    ]);
  });
  const rows = jobs.map(({ job }, i) => {
    const [fused, eager, jax, uncopied] = [0, 1, 2, 3].map((column) =>
      Math.min(...turns.map((turn) => turn[i][column])),
    );
    const ratios = {
      'x eager': eager / fused,
      'x JAX': jax / fused || undefined,
      'without the copy': jax / uncopied || undefined,
    };
    return { job, 'eager ms': eager, 'jit ms': fused, 'JAX ms': jax || undefined, ...ratios };
  });
  const mean = (column: 'x eager' | 'x JAX'): number | undefined =>
    geometricMean(rows.map((row) => row[column] ?? NaN)) || undefined;
  return {
    title: 'A million values under jit, on wasm',
    rows: [...rows, { job: 'geometric mean', 'x eager': mean('x eager'), 'x JAX': mean('x JAX') }],
  };
}

function normalDraws(): Section {
  const ours = milliseconds((seed) => random.normal(seed, [SIZE]));
  const stock = milliseconds((seed) => tf.randomNormal([SIZE], 0, 1, 'float32', seed + 1));
  const unseeded = milliseconds(() => tf.randomNormal([SIZE]));
  const best = Math.min(stock, unseeded);
  return {
    title: 'Drawing a million normals, without jit',
    rows: [{ 'random.normal ms': ours, 'tf.randomNormal ms': best, 'times as fast': best / ours }],
  };
}

function flowStep(): Section {
  using truth = trueDensity();
  const batch = truth.sample({ seed: 0, sampleShape: 256 });
  const [eager, fused] = [false, true].map((jit) => {
    using model = makeFlow({ jit });
    for (let step = 0; step < 50; step++) model.step(batch);
    return 1000 * medianSeconds(() => model.step(batch));
  });
  return {
    title: "The flow example's training step, on 256 rows",
    rows: [{ 'eager ms': eager, 'jit ms': fused, 'times as fast': eager / fused }],
  };
}

export default async function run(): Promise<Section[]> {
  await selectBackend('wasm');
  return [againstJax(), normalDraws(), flowStep()];
}
