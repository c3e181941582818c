import { RandomStream } from '@tensorweave/host';
import { activeTarget, availableTargets, getHeap } from '@tensorweave/kernels';
import { useTarget } from '@tensorweave/kernels/internal';
import { buildCircuit, layers, params } from '../index.js';
import { imageCircuit } from '../templates/image.js';
import { FusedModel } from './fused-model.js';
import { sliceRows } from './rows.js';
import { addonKernels } from './simd/link.js';

const [usual, targets] = [activeTarget(), availableTargets()];
afterAll(() => useTarget(usual));

const stream = new RandomStream(1);
const rows = 11;
const x = {
  data: Float32Array.from({ length: 4 * rows }, () => (stream.uniform() < 0.2 ? NaN : stream.integer(5))),
  rows,
  columns: 4,
};

/** What every kernel has a part in. */
function answers(circuit, simd: boolean): Record<string, number[]> {
  const model = new FusedModel(circuit, { simd, threads: 2 });
  const joined = (get) => [...circuit.tensors.keys()].flatMap((id) => Array.from<number>(get(id)));
  const values = () => joined((id) => model.values(id));
  const cotangent = Array.from({ length: rows }, (_, i) => Math.sin(i));
  const gradients = model.gradients(x, cotangent, 'logProb');
  const result = {
    scores: [...model.logProb(x)],
    gradients: joined((id) => gradients.get(id)),
    mpe: [...model.mpe(x)],
    em: (model.emStep(x, { pseudocount: 0.1, stepSize: 0.6 }), values()),
    adam: (model.adamStep(x, { learningRate: 1e-4, epsilon: 1e-2 }), values()),
  };
  expect(model.logDomainRows === 0).toBe(simd);
  model.dispose();
  return result;
}

const categorical = { type: 'categorical', categories: 5 } as const;

// The widths fall in each case of `byVectorCount`, for 4, 8 and 16 lanes.
it.each([
  ['cp', categorical, 1, 'softmax'],
  ['cp', categorical, 10, 'direct'],
  ['cp', categorical, 23, 'softmax'],
  ['cp', 'gaussian', 16, 'softmax'],
  ['cp-t', categorical, 32, 'softmax'],
  ['cp-t', 'gaussian', 37, 'softmax'],
  ['cp-t', categorical, 50, 'direct'],
  ['cp-t', categorical, 67, 'softmax'],
  ['tucker', 'gaussian', 5, 'softmax'],
  ['tucker', categorical, 17, 'softmax'],
] as const)('every target agrees with float64: %s, %j, %d units, %s', (layer, input, units, parameterization) => {
  const drawn = new FusedModel(
    imageCircuit({ shape: [1, 2, 2], regionGraph: 'quad-graph', layer, input, units, parameterization }),
  );
  const circuit = drawn.toCircuit();
  drawn.dispose();
  const expected = answers(circuit, false);
  for (const target of targets) {
    useTarget(target);
    for (const [name, values] of Object.entries(answers(circuit, true))) {
      const wrong = expected[name].findIndex(
        (value, i) => !(Math.abs(value - values[i]) <= 3e-5 * (1 + Math.abs(value))),
      );
      expect(
        wrong < 0 || `${target.instructions}: ${name}[${wrong}] is ${values[wrong]}, not ${expected[name][wrong]}`,
      ).toBe(true);
    }
  }
});

const manyRows = (count = 229) => ({
  data: Float32Array.from({ length: 4 * count }, () => (stream.uniform() < 0.2 ? NaN : stream.integer(5))),
  rows: count,
  columns: 4,
});

// The units fall in each height of a tile and each remainder of a transposition, and Tucker's pass 256 inputs.
it.each([
  ['cp', categorical, 1],
  ['cp', { type: 'binomial', trials: 4 }, 7],
  ['cp', categorical, 10],
  ['cp', 'gaussian', 16],
  ['cp-t', categorical, 27],
  ['cp-t', categorical, 50],
  ['tucker', 'gaussian', 4],
  ['tucker', categorical, 17],
] as const)('a row scores the same bits in a large batch as alone: %s, %j, %d units', (layer, input, units) => {
  const circuit = imageCircuit({ shape: [1, 2, 2], regionGraph: 'quad-graph', layer, input, units });
  const many = manyRows();
  for (const target of targets.filter(({ name }) => name === 'native')) {
    useTarget(target);
    const model = new FusedModel(circuit, { threads: 2, optimize: false });
    const alone = Array.from({ length: many.rows }, (_, row) => model.logProb(sliceRows(many, row, row + 1))[0]);
    expect([...model.logProb(many)]).toEqual(alone);
    expect(model.logDomainRows).toBe(0);
    model.dispose();
  }
});

it('hands the same rows of a large batch to float64 as of small ones, and refuses the same values', () => {
  const peaked = params.softmax(params.normal([6, 5], { stddev: 25 }));
  const inputs = [0, 1, 2].map((variable) => layers.categorical(variable, { probs: peaked }));
  const far = layers.gaussian(3, { mean: params.normal([6]), stddev: params.exp(params.normal([6])) });
  const weight = params.softmax(params.normal([1, 6]));
  const circuit = buildCircuit(layers.sum(layers.hadamard([...inputs, far]), { weight }));
  const many = manyRows();
  many.data[4 * 70 + 3] = 1e4;
  for (const target of targets) {
    useTarget(target);
    const model = new FusedModel(circuit, { optimize: false });
    const alone = Array.from({ length: many.rows }, (_, row) => model.logProb(sliceRows(many, row, row + 1))[0]);
    const slow = model.logDomainRows;
    expect([...model.logProb(many)]).toEqual(alone);
    expect([slow > 1, model.logDomainRows]).toEqual([true, 2 * slow]);
    for (const bad of [5, -1, 0.5, Infinity])
      expect(() => model.logProb({ ...many, data: many.data.map((x, i) => (i === 4 * 99 + 1 ? bad : x)) })).toThrow(
        /99/,
      );
    model.dispose();
  }
});

it('has every kernel in an addon that loads, where a task outside the heap is an error', () => {
  for (const target of targets.filter(({ name }) => name === 'native')) {
    const run = () =>
      target.link(addonKernels())!.parallel('runTask', 2, { args: [getHeap().f32.byteLength], threads: 2 });
    expect(run).toThrow(/out of bounds/);
  }
});
