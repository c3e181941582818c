import { RandomStream } from '@tensorweave/host';
import { getHeap } from '@tensorweave/kernels';
import fc from 'fast-check';
import { Circuit } from '../symbolic/circuit.js';
import { hiddenTreeCircuit } from '../templates/hidden-tree.js';
import { imageCircuit } from '../templates/image.js';
import { circuitsWithRows } from '../testing/random-circuits.js';
import { Reference } from '../testing/reference.js';
import { FusedModel } from './fused-model.js';

const batch = (rows: ArrayLike<number>[]) => ({
  data: Float32Array.from(rows.flatMap((row) => Array.from(row))),
  rows: rows.length,
  columns: rows[0].length,
});

function randomRows(rows: number, columns: number, values: number, gaps = 0.2) {
  const stream = new RandomStream(rows);
  const data = Float32Array.from({ length: rows * columns }, () =>
    stream.uniform() < gaps ? NaN : stream.integer(values),
  );
  return { data, rows, columns };
}

function expectClose(actual: ArrayLike<number>, expected: ArrayLike<number>, rtol = 1e-5, atol = 2e-5) {
  expect(actual.length).toBe(expected.length);
  for (let i = 0; i < actual.length; i++) {
    if (actual[i] === expected[i] || Math.abs(actual[i] - expected[i]) <= atol + rtol * Math.abs(expected[i])) continue;
    throw new Error(`[${i}]: expected ${expected[i]}, got ${actual[i]}`);
  }
}

function expectSameValues(a: FusedModel, b: FusedModel, rtol?: number, atol?: number) {
  for (const id of a.circuit.tensors.keys()) expectClose(a.values(id), b.values(id), rtol, atol);
}

const models: FusedModel[] = [];
const modelOf = (circuit, options = {}) => models[models.push(new FusedModel(circuit, options)) - 1];
afterEach(() => models.splice(0).forEach((model) => model.dispose()));

describe.each([true, false])('against enumeration, with simd: %s', (simd) => {
  const forAll = (options, check) => fc.assert(fc.property(circuitsWithRows(options), check), { seed: 3, numRuns: 25 });

  it('scores rows with gaps', () =>
    forAll({ maxUnits: 6 }, ({ circuit, rows }) => {
      const [model, reference] = [modelOf(circuit, { simd }), new Reference(circuit)];
      expectClose(
        model.logProb(batch(rows)),
        rows.map((row) => reference.logProb(row)),
      );
      expect(model.logDomainRows === 0).toBe(simd);
    }));

  it('has the gradient that finite differences give', () =>
    forAll({ maxVariables: 3 }, ({ circuit, rows }) => {
      const cotangent = [3, -1, 0.5, 2];
      for (const [id, gradient] of modelOf(circuit, { simd }).gradients(batch(rows), cotangent, 'logProb')) {
        const at = (step: number) => {
          const moved = Array.from(circuit.tensors.get(id).data as Float32Array, (value, i) => value + (i ? 0 : step));
          const reference = new Reference(circuit, new Map([[id, moved]]));
          return rows.reduce((sum, row, i) => sum + cotangent[i] * reference.logProb(row), 0);
        };
        expectClose([gradient[0]], [(at(1e-6) - at(-1e-6)) / 2e-6], 1e-3, 1e-4);
      }
    }));
});

describe.each([
  ['quad-tree-2', 'cp', 'categorical', 9, 'softmax'],
  ['quad-graph', 'cp', 'categorical', 70, 'direct'],
  ['quad-graph', 'cp-t', 'gaussian', 5, 'softmax'],
  ['quad-tree-4', 'tucker', 'binomial', 3, 'direct'],
  ['quad-graph', 'tucker', 'categorical', 6, 'softmax'],
] as const)(
  'kernels against float64: %s, %s, %s, %d units, %s',
  (regionGraph, layer, input, units, parameterization) => {
    const x = randomRows(41, 6, input === 'gaussian' ? 3 : 256);
    function pair() {
      const fast = modelOf(imageCircuit({ shape: [1, 2, 3], regionGraph, layer, input, units, parameterization }), {
        threads: 2,
      });
      return [fast, modelOf(fast.toCircuit(), { simd: false })];
    }

    it('agree on scores, gradients and completions', () => {
      const [fast, exact] = pair();
      expectClose(fast.logProb(x), exact.logProb(x));
      const cotangent = Array.from({ length: x.rows }, (_, i) => Math.sin(i));
      const expected = exact.gradients(x, cotangent, 'logProb');
      for (const [id, gradient] of fast.gradients(x, cotangent, 'logProb'))
        expectClose(gradient, expected.get(id), 1e-3, 1e-3);
      expectClose(fast.mpe(x), exact.mpe(x));
      expectClose(fast.complete(x, 1), exact.complete(x, 1));
      if (input !== 'binomial') expect(fast.logDomainRows).toBe(0);
    });

    it('agree on EM, whole or in halves', () => {
      const [[fast, exact], [halves]] = [pair(), pair()];
      const options = { pseudocount: 0.1, stepSize: 0.6 };
      for (let step = 0; step < 2; step++) {
        expectClose([fast.emStep(x, options)], [exact.emStep(x, options)]);
        halves.applyCounts(halves.expectedCounts(x).counts, options);
      }
      expectSameValues(fast, exact, 1e-3, 1e-4);
      expectSameValues(fast, halves);
    });

    if (parameterization === 'softmax') {
      it('agree on Adam, which resumes exactly', () => {
        const [fast, exact] = pair();
        const options = { learningRate: 0.1, epsilon: 1e-4 };
        for (let step = 0; step < 2; step++) expectClose([fast.adamStep(x, options)], [exact.adamStep(x, options)]);
        expectSameValues(fast, exact, 1e-3, 1e-3);
        const resumed = modelOf(fast.toCircuit(), { threads: 2 });
        resumed.restoreAdam(fast.adamState());
        for (const model of [fast, resumed]) model.adamStep(x, options);
        expectSameValues(fast, resumed, 0, 0);
      });
    }
  },
);

describe('a large model', () => {
  const circuit = imageCircuit({
    shape: [1, 12, 12],
    regionGraph: 'quad-graph',
    layer: 'cp',
    input: 'categorical',
    units: 24,
  });
  const x = randomRows(300, 144, 256);

  it('takes the same steps in one pass as from counts and gradients', () => {
    const [inOnePass, inHalves] = [modelOf(circuit, { threads: 2 }), modelOf(circuit, { threads: 2 })];
    const few = { ...x, rows: 50 };
    inOnePass.emStep(few, { pseudocount: 0.1 });
    inHalves.applyCounts(inHalves.expectedCounts(few).counts, { pseudocount: 0.1 });
    expectSameValues(inOnePass, inHalves);
    // Adam's first step is learningRate · g / (|g| + epsilon).
    inOnePass.adamStep(few, { learningRate: 0.5, epsilon: 0.01 });
    for (const [id, gradient] of inHalves.gradients(few, new Array(50).fill(1 / 50), 'logProb')) {
      const before = inHalves.values(id);
      expectClose(
        inOnePass.values(id),
        gradient.map((g, i) => before[i] + (0.5 * g) / (Math.abs(g) + 0.01)),
      );
    }
  });

  it('draws the same values in SIMD as without', () => {
    const odd = imageCircuit({ shape: [1, 2, 2], layer: 'cp', input: 'gaussian', units: 35 });
    expectSameValues(modelOf(odd, { seed: 5 }), modelOf(odd, { seed: 5, simd: false }), 0, 0);
  });

  it('does not depend on threads or on leaf tables', () => {
    const [plain, threaded] = [modelOf(circuit, { threads: 1, optimize: false }), modelOf(circuit, { threads: 3 })];
    for (let step = 0; step < 2; step++) {
      for (let call = 0; call < 3; call++) expectClose(threaded.logProb(x), plain.logProb(x), 1e-7);
      for (const model of [plain, threaded]) model.emStep(x, { pseudocount: 0.01 });
    }
    expectSameValues(threaded, plain);
  });
});

describe('a tree over many rows', () => {
  const tree = () =>
    hiddenTreeCircuit({
      parents: [-1, 0, 0, 1],
      units: 8,
      input: { type: 'categorical', categories: 3 },
      parameterization: 'direct',
    });
  const x = randomRows(40_000, 4, 3);

  it('counts every row once, in memory that does not grow with them', () => {
    const model = modelOf(tree(), { threads: 2 });
    // The pass for one thread and the one for two are each built once.
    for (const rows of [100, 16_384]) model.expectedCounts(randomRows(rows, 4, 3));
    const before = getHeap().used;
    const total = (options) =>
      model.countsOf(model.expectedCounts(x, options).counts, 'x2.probs').reduce((a, b) => a + b);
    const observed = x.data.filter((value, i) => i % 4 === 2 && !Number.isNaN(value)).length;
    expectClose([total({}), total({ observedOnly: true })], [x.rows, observed]);
    expect(getHeap().used - before).toBeLessThan(100_000);
  });

  it('is left as it was by a step that meets a bad value', () => {
    const [model, untouched] = [modelOf(tree()), modelOf(tree())];
    const bad = { ...x, data: x.data.with(4 * 30_000 + 1, 3) };
    expect(() => model.emStep(bad)).toThrow(/Row 30000 has 3 for variable 1/);
    for (const each of [model, untouched]) each.emStep(randomRows(50, 4, 3));
    expectSameValues(model, untouched, 0, 0);
  });

  it('refuses a negative weight by its layer, and frees its memory', () => {
    const before = getHeap().used;
    const model = new FusedModel(tree());
    model.assign('z1.weight', model.values('z1.weight').with(5, -0.1));
    expect(() => model.logProb(randomRows(2, 4, 3))).toThrow(/Layer \d+ \(sum\): weight\[5\] is -0.1/);
    model.dispose();
    expect(getHeap().used).toBe(before);
    expect(() => model.logProb(x)).toThrow(/disposed/);
  });
});

describe('weights and inputs that span hundreds of doublings', () => {
  /** Stretches every tensor of a softmax circuit, so that most weights are far too small for float32. */
  function peaked(layer, stretch: number): Circuit {
    const model = modelOf(
      imageCircuit({ shape: [1, 2, 2], regionGraph: 'quad-graph', layer, input: 'categorical', units: 3 }),
      { seed: stretch },
    );
    for (const id of model.circuit.tensors.keys())
      model.assign(
        id,
        model.values(id).map((value) => value * stretch),
      );
    return model.toCircuit();
  }

  it.each(['cp', 'cp-t', 'tucker'])('never give a wrong score or count in %s', (layer) => {
    const x = randomRows(60, 4, 256, 0.4);
    let slow = 0;
    for (const stretch of [4, 8, 12, 16, 24, 40, 70]) {
      const [fast, exact] = [true, false].map((simd) => modelOf(peaked(layer, stretch), { simd }));
      const reference = new Reference(exact.circuit);
      const full = randomRows(3, 4, 256, 0);
      if (stretch < 20)
        expectClose(
          exact.forward(full),
          [0, 1, 2].map((i) => Math.log(reference.forward(full.data.subarray(4 * i, 4 * i + 4))[0][0])),
        );
      expectClose(fast.logProb(x), exact.logProb(x));
      slow += fast.logDomainRows;
      expectClose(fast.expectedCounts(x).counts, exact.expectedCounts(x).counts, 1e-4, 1e-4);
    }
    expect(slow).toBeGreaterThan(0);
    expect(slow).toBeLessThan(7 * x.rows);
  });
});
