import fc from 'fast-check';
import { buildCircuit, layers } from '../build/layers.js';
import { CircuitError } from '../errors.js';
import { linearTree } from '../regions/variable-regions.js';
import { Circuit } from '../symbolic/circuit.js';
import { hmmCircuit } from '../templates/graphical-models.js';
import { imageCircuit } from '../templates/image.js';
import { regionCircuit } from '../templates/region-circuit.js';
import { circuitFamilies, type CircuitFamily, type RandomCircuitOptions } from '../testing/random-circuits.js';
import { range, real, times, total, type Complex } from '../testing/reference-graph.js';
import { expectSameValues, Reference } from '../testing/reference.js';
import { concatenate } from './concatenate.js';
import { conjugate } from './conjugate.js';
import { differentiate } from './differentiate.js';
import { evidence } from './evidence.js';
import { integrate } from './integrate.js';
import { multiply } from './multiply.js';
import { sumOfSquares } from './sum-of-squares.js';

const DISCRETE = ['categorical', 'binomial', 'embedding'] as const;

function forAll(options: RandomCircuitOptions, numRuns: number, check: (family: CircuitFamily) => void) {
  fc.assert(fc.property(circuitFamilies(options), check), { numRuns, seed: 5 });
}

const pairwise = (a: Complex[], b: Complex[]) => a.flatMap((p) => b.map((q) => times(p, q)));

describe('operators against the definitions', () => {
  it.each(['positive', 'complex'] as const)('multiply pairs the units of %s circuits', (weights) => {
    const inputs = [...DISCRETE, 'gaussian', 'polynomial'] as const;
    forAll({ inputs, weights, structured: true, outputUnits: 2 }, 40, (family) => {
      const [a, b, row] = [family.circuit(), family.circuit(), family.row()];
      const product = multiply(a, b);
      const expected = pairwise(new Reference(a).forward(row), new Reference(b).forward(row));
      expectSameValues(new Reference(product).forward(row), expected, 1e-6);
      expect(product.properties.structuredDecomposable).toBe(true);
      expect(product.numParameters).toBe(a.numParameters + b.numParameters);
    });
  });

  it('chains of operators agree with enumeration of their operands', () => {
    type Meaning = { circuit: Circuit; at(row: number[]): Complex[] };
    forAll({ inputs: DISCRETE, weights: 'complex', structured: true, maxUnits: 2, maxVariables: 3 }, 60, (family) => {
      // Each step takes the same variables from every operand, so that they still split alike.
      const removals: ((operand: Meaning) => Meaning)[] = [];
      const fresh = (): Meaning => {
        const circuit = family.circuit();
        const reference = new Reference(circuit);
        return removals.reduce<Meaning>((operand, remove) => remove(operand), {
          circuit,
          at: (row) => reference.forward(row),
        });
      };
      let current = fresh();
      for (const step of family.pick([
        ['multiply', 'remove', 'conjugate'],
        ['remove', 'conjugate', 'multiply', 'remove'],
        ['multiply', 'reload', 'remove', 'remove'],
      ])) {
        const { circuit, at } = current;
        if (step === 'conjugate')
          current = { circuit: conjugate(circuit), at: (row) => at(row).map(([re, im]) => [re, -im]) };
        if (step === 'reload') current = { circuit: Circuit.fromJSON(JSON.parse(JSON.stringify(circuit))), at };
        if (step === 'multiply') {
          const other = fresh();
          current = { circuit: multiply(circuit, other.circuit), at: (row) => pairwise(at(row), other.at(row)) };
        }
        if (step === 'remove' && circuit.scope.length > 0) {
          const variable = family.pick(circuit.scope);
          const values = range(family.variables[variable].size);
          removals.push((operand) => {
            const value = family.pick([undefined, ...values]);
            const terms = value === undefined ? values : [value];
            return {
              circuit:
                value === undefined
                  ? integrate(operand.circuit, { scope: [variable] })
                  : evidence(operand.circuit, { [variable]: value }),
              at: (row) => [total(terms.map((term) => operand.at(row.with(variable, term))[0]))],
            };
          });
          current = removals.at(-1)!(current);
        }
      }
      const row = family.row();
      expectSameValues(new Reference(current.circuit).forward(row), current.at(row), 1e-5);
    });
  });

  it('multiplies three circuits, and a circuit with its own integral', () => {
    forAll({ inputs: ['categorical', 'gaussian'], structured: true, maxUnits: 2, maxVariables: 3 }, 15, (family) => {
      const [a, b, row] = [family.circuit(), family.circuit(), family.row()];
      const [p, q] = [a, b].map((circuit) => new Reference(circuit).forward(row));
      expectSameValues(new Reference(multiply(multiply(a, b), a)).forward(row), pairwise(pairwise(p, q), p));
      const partition = new Reference(a).forward(row.map(() => NaN));
      expectSameValues(new Reference(multiply(integrate(a), b)).forward(row), pairwise(partition, q));
    });
  });

  it('integrates a squared Gaussian circuit as quadrature does', () => {
    forAll({ inputs: ['gaussian'], weights: 'signed', maxVariables: 1 }, 10, (family) => {
      const circuit = family.circuit();
      const reference = new Reference(circuit);
      const area = range(240).reduce((sum, i) => sum + 0.1 * reference.forward([0.1 * i - 12])[0][0] ** 2, 0);
      expectSameValues(new Reference(integrate(multiply(circuit, circuit))).forward(), [real(area)], 1e-7);
    });
  });

  it.each([1, 2])('differentiate of order %i matches finite differences', (order) => {
    forAll({ inputs: ['polynomial'], weights: 'signed' }, 20, (family) => {
      const [circuit, row, h] = [family.circuit(), family.row(), 1e-3];
      const reference = new Reference(circuit);
      const expected = circuit.scope.map((v) => {
        const [below, at, above] = [-h, 0, h].map((shift) => reference.forward(row.with(v, row[v] + shift))[0][0]);
        return real(order === 1 ? (above - below) / (2 * h) : (above - 2 * at + below) / h ** 2);
      });
      expectSameValues(
        new Reference(differentiate(circuit, { order })).forward(row),
        [...expected, ...reference.forward(row)],
        1e-4,
      );
    });
  });

  it('concatenate lists outputs in order, and multiply pairs them', () => {
    forAll({ structured: true, inputs: ['categorical'] }, 5, (family) => {
      const [a, b, row] = [family.circuit(), family.circuit(), family.row()];
      const [p, q] = [a, b].map((circuit) => new Reference(circuit).forward(row)[0]);
      expect(concatenate([b, a, b]).numLayers).toBe(a.numLayers + b.numLayers);
      const product = multiply(concatenate([a, b]), concatenate([b, a, b]));
      expectSameValues(new Reference(product).forward(row), pairwise([p, q], [q, p, q]));
    });
  });

  it.each([1, 2])('sumOfSquares adds the squared moduli of outputs of %i units', (outputUnits) => {
    forAll({ inputs: ['embedding', 'gaussian'], weights: 'complex', structured: true, outputUnits }, 5, (family) => {
      const [a, b, c, row] = [family.circuit(), family.circuit(), family.circuit(), family.row()];
      const values = [a, b, c].flatMap((circuit) => new Reference(circuit).forward(row));
      const expected = total(values.map(([re, im]) => real(re * re + im * im)));
      expectSameValues(new Reference(sumOfSquares([a, concatenate([b, c])])).forward(row), [expected]);
    });
  });

  it('squares a binomial whose chances are 0 and 1', () => {
    const circuit = buildCircuit(layers.binomial(0, { trials: 2, probs: [0, 1] }));
    const square = new Reference(multiply(circuit, circuit));
    expect([0, 1, 2].map((x) => square.forward([x]).map(([re]) => re))).toEqual([
      [1, 0, 0, 0],
      [0, 0, 0, 0],
      [0, 0, 0, 1],
    ]);
  });

  it('squares a chain that is deeper than the call stack', () => {
    const chain = hmmCircuit({ length: 8000, units: 1, input: { type: 'categorical', categories: 2 } });
    expect(integrate(multiply(chain, chain)).numLayers).toBe(23_999);
  });
});

describe('refusals', () => {
  const chain = (order: number[], prefix: string, type: 'gaussian' | 'categorical' = 'gaussian') =>
    regionCircuit(linearTree(order), {
      units: 2,
      prefix,
      input: type === 'gaussian' ? { type } : { type, categories: 3 },
    });
  const [x, y] = [0, 1].map((variable) => layers.polynomial(variable, { coefficients: [[1, 2]] }));
  const wide = imageCircuit({ shape: [1, 1, 2], layer: 'tucker', input: 'gaussian', units: 100 });
  const long = hmmCircuit({ length: 1500, units: 1, input: { type: 'polynomial', degree: 1 } });
  const twoSplits = imageCircuit({ shape: [1, 2, 2], regionGraph: 'quad-graph', input: 'gaussian', units: 2 });

  it.each<[() => unknown, RegExp]>([
    [
      () => integrate(buildCircuit(layers.sum([x, y], { weight: [[1, 1]] }))),
      /smooth.*layer 2 \(sum\) over the scope \[0, 1\].*scope \[0\]/,
    ],
    [() => differentiate(buildCircuit(layers.hadamard([x, x]))), /decomposable.*layer 1 \(hadamard\).*\[0\] and \[0\]/],
    [() => integrate(buildCircuit(y)), /layer 0 \(polynomial\) over the scope \[1\]/],
    [() => integrate(chain([0, 1], ''), { scope: [2] }), /variable 2, outside the scope \[0, 1\]/],
    [() => integrate(chain([0, 1], ''), [0] as any), /integrate takes the options \{ scope \}/],
    [() => differentiate(chain([0], '')), /polynomial.*layer 0 \(gaussian\) over the scope \[0\]/],
    [
      () => multiply(twoSplits, twoSplits),
      /first operand.*layer \d+ \(hadamard\) over the scope \[0, 1, 2, 3\] splits it/,
    ],
    [
      () => multiply(chain([0, 1, 2], 'a'), chain([1, 0, 2], 'b')),
      /layer \d+ \(hadamard\).*\[0\] and \[1, 2\].*same parts/,
    ],
    [() => multiply(chain([0, 1], 'a'), chain([1, 2], 'b')), /\[0, 1\].*\[1, 2\].*equal or disjoint/],
    [() => multiply(chain([0], 'a'), chain([0], 'b', 'categorical')), /\(gaussian\).*\(categorical\)/],
    [() => multiply(chain([0, 1], ''), chain([0, 1], '')), /Two different tensors.*withPrefix/],
    [
      () => evidence(chain([0], '', 'categorical'), { 0: 3 }),
      /layer 0 \(categorical\) over the scope \[0\].*from 0 to 2/,
    ],
    [() => evidence(chain([0], ''), { 0: NaN }), /finite number/],
    [() => evidence(chain([0], ''), { age: 1 } as any), /variable "age"/],
    [
      () => concatenate([buildCircuit(x), buildCircuit(layers.constant({ value: [1, 2] }))]),
      /circuit 1 has 2 in layer 0/,
    ],
    [() => sumOfSquares([buildCircuit(x), buildCircuit(y)]), /one scope.*layer 0.*\[1\]/],
    [() => multiply(wide, wide), /would have 100,000,000 units/],
    [() => differentiate(long), /derivative would have [\d,]+ layers/],
    [() => conjugate({} as any), /takes a Circuit/],
  ])('names what is at fault (%#)', (action, message) => {
    expect(action).toThrow(CircuitError);
    expect(action).toThrow(message);
  });
});
