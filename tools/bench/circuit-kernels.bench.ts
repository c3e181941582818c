// How near the kernels come to the machine's limit, and whether their speed holds off the easy case.
import { selectBackend, tf } from '@tensorweave/backend';
import { buildCircuit, type Circuit, compile, type CompiledCircuit, layers, params } from '@tensorweave/circuits';
import { activeTarget } from '@tensorweave/kernels';
import { BATCH, batches, circuitOf, discs, noise, score } from './circuits/images.js';
import { registerLoop } from './circuits/limit.js';
import { median, medianSeconds, type Section } from './harness.js';

/** Measures multiply-adds a second. */
type Job = () => number;

const ROUNDS = 15;

/** Multiply-adds a second, with the jobs taking turns so that the machine's noise falls on all alike. */
function rates(jobs: Job[]): number[] {
  const rounds = Array.from({ length: ROUNDS }, () => jobs.map((job) => job()));
  return jobs.map((_, i) => median(rounds.map((round) => round[i])));
}

function scoring(model: CompiledCircuit, x: (call: number) => tf.Tensor): Job {
  const sums = model.circuit.layers.filter(({ type }) => type === 'sum');
  const perRow = sums.reduce(
    (total, { parameters }) => total + parameters.weight.shape[0] * parameters.weight.shape[1],
    0,
  );
  return () => (BATCH * perRow) / medianSeconds((call) => score(model, x(call)), 0.1);
}

/** Sum upon sum, so that the dense kernel is all the work. */
function chainOfSums(units: number, length: number): Circuit {
  const simplex = (shape: number[]): ReturnType<typeof params.softmax> => params.softmax(params.normal(shape));
  let layer = layers.categorical(0, { probs: simplex([units, 256]) });
  for (let i = 0; i < length; i++) layer = layers.sum(layer, { weight: simplex([units, units]) });
  return buildCircuit(layers.sum(layer, { weight: simplex([1, units]) }));
}

async function againstTheLimit(): Promise<Section> {
  // The chain reads one variable. Copying whole images for it would be timed too, and empty the cache.
  const column = tf.range(0, BATCH).reshape([BATCH, 1]);
  const work: [string, Circuit, (call: number) => tf.Tensor][] = [
    ['dense sums, 32 units', chainOfSums(32, 600), () => column],
    ['quad-tree-2, cp, 32, no leaf tables', circuitOf({ layer: 'cp', units: 32 }), batches(BATCH)],
  ];
  const jobs: Job[] = [1, 2].map(registerLoop);
  for (const [, circuit, x] of work) {
    for (const threads of [1, 2]) jobs.push(scoring(await compile(circuit, { threads, optimize: false }), x));
  }
  const all = rates(jobs);
  const rows = ['register loop', ...work.map(([name]) => name)].map((name, i) => {
    const [one, two] = all.slice(2 * i);
    return {
      work: name,
      'one thread': one / 1e9,
      '% of limit': (100 * one) / all[0],
      'two threads': two / 1e9,
      '% of their limit': (100 * two) / all[1],
    };
  });
  return { title: `Billions of multiply-adds a second, with ${activeTarget().instructions}`, rows };
}

async function offTheEasyCase(): Promise<Section> {
  const plain = (options: object = {}): Promise<CompiledCircuit> =>
    compile(circuitOf({ layer: 'cp', units: 32, ...options }), { optimize: false });
  const [x, easy, trained] = [batches(BATCH), await plain(), await plain()];
  const training = batches(BATCH, discs, 1);
  for (let step = 0; step < 24; step++) trained.emStep(training(step), { pseudocount: 1e-6, stepSize: 0.7 });
  const halfMissing = batches(BATCH, (stream) => () => (stream.uniform() < 0.5 ? NaN : noise(stream)(0)));
  const cases: [string, CompiledCircuit, typeof x][] = [
    ['32 units, as drawn', easy, x],
    ['trained by EM, on unseen rows', trained, batches(BATCH, discs, 2)],
    ['half of the values missing', easy, halfMissing],
    ['Gaussian inputs', await plain({ input: 'gaussian' }), batches(BATCH, (stream) => () => stream.normal())],
    ['50 units', await plain({ units: 50 }), x],
    ['10 units', await plain({ units: 10 }), x],
  ];
  const all = rates(cases.map(([, model, rows]) => scoring(model, rows)));
  const rows = cases.map(([name], i) => ({
    case: name,
    'billions a second': all[i] / 1e9,
    'relative cost': all[0] / all[i],
  }));
  return { title: 'Multiply-adds of logProb on 256 rows: quad-tree-2, cp, without leaf tables', rows };
}

export default async function run(): Promise<Section[]> {
  await selectBackend('wasm');
  return [await againstTheLimit(), await offTheEasyCase()];
}
