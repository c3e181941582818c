import { RandomStream } from '@tensorweave/host';
import { activeTarget, availableTargets } from '@tensorweave/kernels';
import { useTarget } from '@tensorweave/kernels/internal';
import { hiddenTreeCircuit } from '../../templates/hidden-tree.js';
import { FusedModel } from '../fused-model.js';

const usual = activeTarget();
afterAll(() => useTarget(usual));

const [categories, rows, stream] = [7, 90, new RandomStream(3)];
const data = Float32Array.from({ length: 3 * rows }, () => (stream.uniform() < 0.2 ? NaN : stream.integer(categories)));
const x = { data, rows, columns: 3 };
const positions = [0, 0.1, 0.15, 0.5, 0.6, 0.9, 1];
const tree = (units, parameterization) =>
  hiddenTreeCircuit({ parents: [-1, 0, 1], input: { type: 'categorical', categories }, units, parameterization });

const sum = (values) => values.reduce((a, b) => a + b, 0);
const rowsOf = (values, width) =>
  Array.from({ length: values.length / width }, (_, k) => [...values.slice(k * width, (k + 1) * width)]);
const expectClose = (actual, expected) =>
  expect(expected.findIndex((value, i) => !(Math.abs(actual[i] - value) <= 1e-4 * value))).toBe(-1);

const engines = [...availableTargets().map((target) => [target, true] as const), [usual, false] as const];

it.each([3, 21, 32])('follows its formulas on every target and without one, with %d units', (units) => {
  for (const [target, simd] of engines) {
    useTarget(target);
    const model = new FusedModel(tree(units, 'direct'), { simd, threads: 2 });
    const running = model.runningCounts(new Map([['x1.probs', positions]]));
    const first = running.read().map(() => stream.uniform());
    const { counts, sumLogProb } = model.expectedCounts(x, { observedOnly: true });
    const expected = counts.map((count, i) => 0.25 * first[i] + 2 * count);

    running.absorb(first, { kept: 0, added: 1 });
    expect(running.absorbRows(x, { kept: 0.25, added: 2 }, { observedOnly: true })).toBeCloseTo(sumLogProb, 6);
    const snapshot = running.snapshot();
    running.absorb(first, { kept: 0, added: 1 });
    running.restore(snapshot);
    expectClose(running.read(), expected);

    const binned = rowsOf(model.countsOf(expected, 'x1.probs'), categories);
    running.maximise((id, { prior, own, borrowed, decays, totals, scatter }) => {
      prior.set(prior.map((_, j) => 0.01 * j));
      if (id !== 'x1.probs') return;
      positions.forEach((at, j) => ([own[j], borrowed[j], decays[j]] = [j, 2, j && Math.exp(positions[j - 1] - at)]));
      const moment = (unit, power) => sum(unit.map((count, j) => count * positions[j] ** power));
      expectClose([scatter], [sum(binned.map((unit) => moment(unit, 2) - moment(unit, 1) ** 2 / moment(unit, 0)))]);
      expectClose(
        totals,
        positions.map((_, j) => sum(binned.map((unit) => unit[j]))),
      );
    });
    for (const { id, shape } of model.circuit.tensors.values()) {
      const shares = rowsOf(model.countsOf(expected, id), shape[1]).flatMap((unit) => {
        const near = (j) => sum(unit.map((count, i) => count * Math.exp(-Math.abs(positions[i] - positions[j]))));
        const weights = unit.map((count, j) => 0.01 * j + (id === 'x1.probs' ? j * count + 2 * near(j) : count));
        return weights.map((weight) => weight / sum(weights));
      });
      expectClose(model.values(id), shares);
    }
    const again = new FusedModel(model.toCircuit(), { simd: false });
    expect(sum(model.logProb(x))).toBeCloseTo(sum(again.logProb(x)), 3);
    model.dispose();
  }
});

it('refuses a tensor that is not its own probabilities', () => {
  const model = new FusedModel(tree(2, 'softmax'));
  expect(() => model.runningCounts()).toThrow(/untied, dense probabilities/);
  model.dispose();
});
