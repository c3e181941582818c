// Fits a hidden Markov model with normal emissions by gradient, and decodes its states by Viterbi.
// npm run build && node examples/dist/hmm.js
import * as tf from '@tensorflow/tfjs';
import { ops, selectBackend, tidy } from '@tensorweave/backend';
import { Categorical, HMM, Normal } from '@tensorweave/distributions';
import { TensorDictParams, trainStep } from '@tensorweave/nn';
import { figure, savePicture } from './lib/plot.js';
import { runAsScript } from './lib/script.js';

export const TRUTH = {
  start: [0.6, 0.3, 0.1],
  transitions: [
    [0.9, 0.08, 0.02],
    [0.1, 0.8, 0.1],
    [0.05, 0.15, 0.8],
  ],
  loc: [-2, 0, 2.5],
  scale: [0.8, 0.5, 1],
};

export interface HmmResult {
  fitted: typeof TRUTH;
  /** The share of the states of fresh sequences that Viterbi gets right, under the fitted and the true model. */
  accuracy: { fitted: number; truth: number };
  /** One fresh sequence, with its true and its decoded states. */
  example: { observations: number[]; states: number[]; decoded: number[] };
  tensorCounts: number[];
}

export function trainHmm({ steps = 150, sequences = 400, seqLen = 40, seed = 0, log = console.log } = {}): HmmResult {
  using truth = tidy(
    () =>
      new HMM({
        initDist: new Categorical({ probs: TRUTH.start }),
        transDist: new Categorical({ probs: TRUTH.transitions }),
        obsDist: new Normal({ loc: TRUTH.loc, scale: TRUTH.scale }),
      }),
  );
  const observations = tidy(() => truth.sample({ seed, seqLen, sampleShape: sequences }).observations);

  // The means start in rising order, which decides which state is which.
  const zeros = [0, 0, 0];
  using params = new TensorDictParams({ start: zeros, moves: [zeros, zeros, zeros], loc: [-1, 0, 1], logScale: zeros });
  const model = (): HMM =>
    new HMM({
      initDist: new Categorical({ logits: params.get('start') }),
      transDist: new Categorical({ logits: params.get('moves') }),
      obsDist: new Normal({ loc: params.get('loc'), scale: tf.exp(params.get('logScale')) }),
    });

  const optimizer = tf.train.adam(0.1);
  const step = trainStep((x: tf.Tensor) => tf.neg(model().logProb(x)), { optimizer, params, jit: true });
  const tensorCounts: number[] = [];
  for (let i = 1; i <= steps; i++) {
    const { loss } = step(observations);
    tensorCounts.push(tf.memory().numTensors);
    if (i % 25 === 0) log(`step ${i}: log-likelihood ${(-loss / seqLen).toFixed(4)} for each observation`);
  }
  optimizer.dispose();
  observations.dispose();

  return tidy(() => {
    const [hmm, test] = [model(), truth.sample({ seed: seed + 1, seqLen: 100, sampleShape: 50 })];
    const hits = (states: tf.Tensor): number =>
      tf.mean(ops.cast(tf.equal(states, test.states), 'float32')).dataSync()[0];
    const first = (rows: tf.Tensor): number[] => (rows.arraySync() as number[][])[0];
    const decoded = hmm.viterbi(test.observations);
    return {
      fitted: {
        start: hmm.initDist.probs.arraySync() as number[],
        transitions: hmm.transDist.probs.arraySync() as number[][],
        loc: hmm.obsDist.mean().arraySync() as number[],
        scale: hmm.obsDist.stddev().arraySync() as number[],
      },
      accuracy: { fitted: hits(decoded), truth: hits(truth.viterbi(test.observations)) },
      example: { observations: first(test.observations), states: first(test.states), decoded: first(decoded) },
      tensorCounts,
    };
  });
}

runAsScript(import.meta.url, async () => {
  await selectBackend();
  const { fitted, accuracy, example } = trainHmm();
  const show = (values: number[] | number[][]): string =>
    values.flat().reduce((text, x) => `${text} ${x.toFixed(2)}`, '');
  for (const name of ['start', 'transitions', 'loc', 'scale'] as const) {
    console.log(`${name}\n  true  ${show(TRUTH[name])}\n  fitted${show(fitted[name])}`);
  }
  const percent = (share: number): string => `${(100 * share).toFixed(1)}% of test states right`;
  console.log(`Viterbi: ${percent(accuracy.fitted)}; with the true parameters ${percent(accuracy.truth)}`);
  const dots = {
    style: 'dots',
    points: example.observations.map((x, t) => [t, x] as const),
    label: 'observed',
  } as const;
  const panel = (title: string, states: number[], loc: number[], subtitle?: string) => {
    const means = { style: 'line', points: states.map((k, t) => [t, loc[k]] as const), label: "state's mean" } as const;
    return { title, subtitle, x: [0, 100], y: [-5, 7], xLabel: 'time', series: [dots, means] } as const;
  };
  const decoded = panel('Decoded by the fitted model', example.decoded, fitted.loc, percent(accuracy.fitted));
  savePicture('out/hmm.svg', figure([panel('True states', example.states, TRUTH.loc), decoded]));
});
