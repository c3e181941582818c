// Fits a density with six modes by a coupling flow of splines.
// npm run build && node examples/dist/flow.js
import * as tf from '@tensorflow/tfjs';
import { selectBackend, tidy } from '@tensorweave/backend';
import {
  Categorical,
  Chain,
  type Distribution,
  Independent,
  Inverse,
  MixtureSameFamily,
  Normal,
  SplitCoupling,
  Transformed,
} from '@tensorweave/distributions';
import { asFunction, heads, mlp, trainStep, type TrainStep } from '@tensorweave/nn';
import { figure, gridPoints, type Panel, savePicture } from './lib/plot.js';
import { runAsScript } from './lib/script.js';

const LAYERS = 4;
const BATCH = 256;
const RATE = 3e-3;
const VIEW = [-3.5, 3.5] as const;

/** Six Gaussians on a circle. */
export function trueDensity(): Distribution {
  const loc = [0, 1, 2, 3, 4, 5].map((k) => [2 * Math.cos((k * Math.PI) / 3), 2 * Math.sin((k * Math.PI) / 3)]);
  return tidy(
    () =>
      new MixtureSameFamily({
        mixtureDistribution: new Categorical({ probs: [1, 2, 1, 2, 1, 2] }),
        componentsDistribution: new Independent(new Normal({ loc, scale: 0.3 }), 1),
      }),
  );
}

export interface Flow extends Disposable {
  flow: Distribution;
  /** One step of Adam on a `[rows, 2]` batch. */
  step: TrainStep<[tf.Tensor], tf.Tensor>;
}

export function makeFlow({ jit = true, seed = 0 } = {}): Flow {
  const spline = heads.spline([1], { bins: 8, rangeMin: -4, rangeMax: 4 });
  const networks = Array.from({ length: LAYERS }, (_, i) =>
    mlp([1, 32, 32, spline.size], { seed: seed * LAYERS + i, activation: 'tanh', outputScale: 0 }),
  );
  const flow = tidy(() => {
    const couplings = networks.map((network, i) => {
      const split = { splitIndex: 1, eventNdims: 1, swap: i % 2 === 1 };
      return new SplitCoupling({ ...split, conditioner: asFunction(network), bijector: spline.distribution });
    });
    // Inverted, so that scoring data takes the splines' cheaper direction.
    return new Transformed(
      new Independent(new Normal({ loc: [0, 0], scale: 1 }), 1),
      new Inverse(new Chain(couplings)),
    );
  });
  const optimizer = tf.train.adam(RATE);
  const step = trainStep((x: tf.Tensor) => tf.neg(flow.logProb(x)), { optimizer, params: flow, jit });
  const dispose = (): void => [flow, optimizer, ...networks].forEach((part) => part.dispose());
  return { flow, step, [Symbol.dispose]: dispose };
}

export interface FlowResult extends Record<'truth' | 'flow', { logLikelihood: number; heat: Panel['heat'] }> {
  draws: [number, number][];
  tensorCounts: number[];
}

export function trainFlow({ steps = 1500, seed = 0, log = console.log } = {}): FlowResult {
  using truth = trueDensity();
  using model = makeFlow({ seed });
  const tensorCounts: number[] = [];
  for (let step = 1; step <= steps; step++) {
    if (step === Math.round(0.7 * steps)) model.step.learningRate = RATE / 5;
    const { loss } = tidy(() => model.step(truth.sample({ seed: step, sampleShape: BATCH })));
    tensorCounts.push(tf.memory().numTensors);
    if (step % 100 === 0) log(`step ${step}: log-likelihood ${(-loss).toFixed(3)}`);
  }
  return tidy(() => {
    const [test, grid] = [truth.sample({ seed: 0, sampleShape: 5000 }), tf.tensor(gridPoints(VIEW, VIEW, 70))];
    const judge = (density: Distribution) => ({
      logLikelihood: tf.mean(density.logProb(test)).dataSync()[0],
      heat: { values: density.prob(grid).dataSync(), max: 0.4 },
    });
    const draws = model.flow.sample({ seed: 1, sampleShape: 1500 }).arraySync() as [number, number][];
    return { truth: judge(truth), flow: judge(model.flow), draws, tensorCounts };
  });
}

runAsScript(import.meta.url, async () => {
  await selectBackend();
  const { truth, flow, draws } = trainFlow();
  const panels = Object.entries({ 'True density': truth, Flow: flow }).map(([title, { logLikelihood, heat }]) => {
    const subtitle = `test log-likelihood ${logLikelihood.toFixed(3)}`;
    console.log(`${title}: ${subtitle}`);
    return { title, subtitle, heat, x: VIEW, y: VIEW };
  });
  const sampled = {
    title: 'Draws from the flow',
    x: VIEW,
    y: VIEW,
    series: [{ style: 'dots', points: draws }],
  } as const;
  savePicture('out/flow.svg', figure([...panels, sampled]));
});
