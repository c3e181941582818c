import { plainCircuitOf } from '../compiled/link-ahead.js';
import { PlainInterpreter } from '../compiled/plain-interpreter.js';
import { hmmCircuit } from '../templates/graphical-models.js';
import { hiddenTreeMixture } from '../templates/hidden-tree.js';
import { FixedModel } from './fixed-model.js';
import { TabularModel } from './tabular-model.js';

const SIZES = [2, 7, 3, 19];

/** Two trees. With `rare`, category 0 of variable 0 is too improbable for the kernels. */
function trees(rare = false) {
  const input = SIZES.map((categories) => ({ type: 'categorical', categories }));
  const shapes = [
    { parents: [-1, 0, 0, 0], units: 5, input },
    { parents: [1, 2, -1, 2], units: 18, input, hiddenLeaves: false },
  ];
  const circuit = new FixedModel(hiddenTreeMixture(shapes, { parameterization: 'direct' }), { seed: 3 }).toCircuit();
  const tables = [...circuit.tensors.values()].filter(({ id }) => rare && id.endsWith('x0.probs'));
  const shrunk = tables.map(({ id, data }) => [id, data.map((p, i) => (i % 2 ? 1 : p * 1e-30))]);
  return circuit.withValues(new Map(shrunk));
}

const ROWS = Array.from({ length: 70 }, (_, i) => SIZES.map((size, v) => ((i + v) % 5 ? (i * (v + 1)) % size : NaN)));
const batch = (rows) => ({ data: Float32Array.from(rows.flat()), rows: rows.length, columns: SIZES.length });

/** By scoring the row with each category in turn. */
function enumerated(reference, row, variable) {
  const variants = Array.from({ length: SIZES[variable] }, (_, category) => row.with(variable, category));
  const weights = Array.from(reference.forward(batch(variants)), Math.exp);
  return weights.map((weight) => expect.closeTo(weight / weights.reduce((a, b) => a + b), 5));
}

function conditionalOf(view, variable) {
  const out = new Float64Array(SIZES[variable]);
  view.conditional(variable, out);
  return [...out];
}

describe.each([false, true])('conditionals, with a rare category: %s', (rare) => {
  const circuit = trees(rare);
  const reference = new FixedModel(circuit, { simd: false });

  it.each(['gaps', 'cells'])('of %s agree with enumeration', (which) => {
    const model = new TabularModel(circuit);
    const found = [];
    model.eachConditional(batch(ROWS), which, (row, view) => {
      for (const [variable, value] of ROWS[row].entries())
        if (which === 'cells' || Number.isNaN(value)) found.push([row, variable, conditionalOf(view, variable)]);
    });
    expect(found).toHaveLength(which === 'cells' ? 280 : 56);
    for (const [row, variable, own] of found) expect(own).toEqual(enumerated(reference, ROWS[row], variable));
    expect(model.logDomainRows > 0).toBe(rare);
  });

  it("of a compiled model's interpreter do too", () => {
    for (const row of ROWS.slice(0, 10)) {
      const view = new PlainInterpreter(plainCircuitOf(circuit), Float32Array.from(row));
      expect(view.log).toBeCloseTo(reference.forward(batch([row]))[0], 8);
      for (const variable of row.keys())
        expect(conditionalOf(view, variable)).toEqual(enumerated(reference, row, variable));
    }
  });
});

it.each([{ parameterization: 'direct' }, { tied: false }])('refuses tied or derived tables: %j', (options) => {
  const chain = hmmCircuit({ length: 2, units: 2, input: { type: 'categorical', categories: 3 }, ...options });
  expect(() => new TabularModel(chain)).toThrow(/not a plain, untied table/);
});
