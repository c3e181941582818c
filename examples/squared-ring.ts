// Fits a ring with a mixture of Gaussians, and with the square of one whose weights may be negative.
// npm run build && node examples/dist/squared-ring.js
import { selectBackend, tf } from '@tensorweave/backend';
import { buildCircuit, compile, layers, multiply, params, type Circuit } from '@tensorweave/circuits';
import { RandomStream } from '@tensorweave/host';
import { mean } from './lib/mean.js';
import { figure, gridPoints, savePicture, type Panel } from './lib/plot.js';

const RADIUS = 1.5;
const WIDTH = 0.3;
const UNITS = 3;
const RESTARTS = 3;
const STEPS = 500;
const VIEW = [-3, 3] as const;

type Point = [number, number];

function drawRing(seed: number, length: number): Point[] {
  const stream = new RandomStream(seed);
  return Array.from({ length }, () => {
    const [radius, angle] = [RADIUS + WIDTH * stream.normal(), 2 * Math.PI * stream.uniform()];
    return [radius * Math.cos(angle), radius * Math.sin(angle)];
  });
}

/** The density of the radius, spread round the circle. */
function ringDensity([x, y]: Point): number {
  const radius = Math.hypot(x, y);
  return Math.exp(-0.5 * ((radius - RADIUS) / WIDTH) ** 2) / (WIDTH * Math.sqrt(2 * Math.PI)) / (2 * Math.PI * radius);
}

/** Both models have the same tensors. They differ only in what is done with the weights. */
function mixture(kind: 'monotone' | 'squared'): Circuit {
  const axes = [0, 1].map((variable) =>
    layers.gaussian(variable, {
      mean: params.normal([UNITS], { stddev: 0.3 }),
      stddev: params.exp(params.normal([UNITS], { stddev: 0.3 })),
    }),
  );
  const raw = params.normal([1, UNITS]);
  const sum = buildCircuit(
    layers.sum(layers.hadamard(axes), { weight: kind === 'squared' ? raw : params.softmax(raw) }),
  );
  return kind === 'squared' ? multiply(sum, sum) : sum;
}

await selectBackend();
const [train, test, grid] = [drawRing(1, 2000), drawRing(2, 5000), gridPoints(VIEW, VIEW, 120)];

/** Trains by Adam from several starts, and scores with the model that fits the training points best. */
async function fitBest(circuit: Circuit, semiring: 'lse-sum' | 'sum-product') {
  const x = tf.tensor2d(train);
  let best = { train: -Infinity, test: -Infinity, density: [] as number[] };
  for (let seed = 0; seed < RESTARTS; seed++) {
    using model = await compile(circuit, { semiring, seed });
    for (let step = 0; step < STEPS; step++) model.adamStep(x, { learningRate: 0.05 * (1 - step / STEPS) });
    const score = (points: Point[]): number[] =>
      tf.tidy(() => Array.from(model.logProb(tf.tensor2d(points)).dataSync()));
    const fit = mean(score(train));
    if (fit > best.train) best = { train: fit, test: mean(score(test)), density: score(grid).map(Math.exp) };
  }
  x.dispose();
  return best;
}

const truth = grid.map(ringDensity);
const panels: Panel[] = [];
function report(title: string, logLikelihood: number, values: number[]): void {
  const subtitle = `test log-likelihood ${logLikelihood.toFixed(3)}`;
  console.log(`${title}: ${subtitle}`);
  panels.push({ title, subtitle, x: VIEW, y: VIEW, heat: { values, max: 1.3 * ringDensity([RADIUS, 0]) } });
}

report('The ring', mean(test.map((point) => Math.log(ringDensity(point)))), truth);
const fits = { monotone: NaN, squared: NaN };
for (const kind of ['monotone', 'squared'] as const) {
  const circuit = mixture(kind);
  const best = await fitBest(circuit, kind === 'squared' ? 'sum-product' : 'lse-sum');
  fits[kind] = best.test;
  report(
    `${kind === 'squared' ? 'Squared' : 'Monotone'}, ${circuit.numParameters} parameters`,
    best.test,
    best.density,
  );
}
savePicture('out/squared-ring.svg', figure(panels));
if (!(fits.squared > fits.monotone)) throw new Error('The squared circuit did not fit the ring better.');
