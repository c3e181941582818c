import { RandomStream } from '@tensorweave/host';
import fc from 'fast-check';
import { FusedModel } from '../fused/fused-model.js';
import { emptyRow } from '../fused/rows.js';
import {
  type Circuit,
  constrain,
  type DiagramNode,
  hmmCircuit,
  integrate,
  isDeterministic,
  logicCircuit,
  parseDimacs,
  parseNnf,
  parseSdd,
} from '../index.js';
import { formulas, formulasOver, holds, modelsOf } from '../testing/formulas.js';
import { CircuitFamily } from '../testing/random-circuits.js';
import { indicesOf, range } from '../testing/reference-graph.js';
import { Reference } from '../testing/reference.js';

function count(circuit: Circuit): number {
  return Math.exp(new FusedModel(circuit, { simd: false }).forward(emptyRow(circuit.scope.length))[0]);
}

const pairs = (items: number[]) => items.flatMap((a, i) => items.slice(i + 1).map((b) => [a, b]));

describe('logicCircuit', () => {
  it('counts the models of random formulas, in any order of the variables', () =>
    fc.assert(
      fc.property(formulas(9), fc.nat(), (cnf, seed) => {
        for (const order of [undefined, new RandomStream(seed).shuffle(range(cnf.variables))]) {
          const circuit = logicCircuit({ ...cnf, order });
          expect(count(circuit)).toBeCloseTo(modelsOf(cnf).length, 8);
          expect(circuit.scope).toEqual(range(cnf.variables));
          expect(isDeterministic(circuit)).toBe(true);
        }
      }),
      { numRuns: 100, seed: 1 },
    ));

  it('is no longer deterministic with a variable summed out', () => {
    const circuit = logicCircuit({ variables: 2, clauses: [[1, 2]] });
    expect([0, 1].map((variable) => isDeterministic(integrate(circuit, { scope: [variable] })))).toContain(false);
  });

  it('finds the 40 ways to place seven queens', () => {
    const attacks = ([a, b]: number[]) => {
      const [rows, columns] = [Math.floor(a / 7) - Math.floor(b / 7), (a % 7) - (b % 7)];
      return rows === 0 || columns === 0 || Math.abs(rows) === Math.abs(columns);
    };
    const clauses = [
      ...range(7).map((row) => range(7).map((column) => 7 * row + column + 1)),
      ...pairs(range(49))
        .filter(attacks)
        .map(([a, b]) => [-a - 1, -b - 1]),
    ];
    expect(count(logicCircuit({ variables: 49, clauses }))).toBeCloseTo(40, 8);
  });

  it('keeps a long formula in the kernels, although most of its units are zero', () => {
    // No two neighbours are both true: the count is a Fibonacci number.
    const model = new FusedModel(logicCircuit({ variables: 300, clauses: range(299).map((v) => [-v - 1, -v - 2]) }), {
      threads: 1,
    });
    const logFibonacci = (n: number) => n * Math.log((1 + Math.sqrt(5)) / 2) - Math.log(5) / 2;
    expect(model.forward(emptyRow(300))[0]).toBeCloseTo(logFibonacci(302), 4);
    const draws = { data: model.sample({ seed: 0, count: 70 }), rows: 70, columns: 300 };
    expect([...model.logProb(draws)]).toEqual(range(70).map(() => expect.closeTo(-logFibonacci(302), 4)));
    expect(model.marginals(emptyRow(300)).data[1]).toBeCloseTo(Math.exp(logFibonacci(300) - logFibonacci(302)), 5);
    expect(model.logDomainRows).toBe(0);
    model.dispose();
  });

  it('finds a good order, and refuses a diagram that outgrows its limit', () => {
    const clauses = range(40).flatMap((v) => [[v + 1, -v - 41], [-v - 1, v + 41]]); // prettier-ignore
    expect(count(logicCircuit({ variables: 80, clauses, limit: 1000 })) / 2 ** 40).toBeCloseTo(1, 8);
    expect(() => logicCircuit({ variables: 80, clauses, limit: 1000, order: range(80) })).toThrow('limit of 1,000');
  });

  it.each([
    [{ variables: 2, clauses: [[1, 0]] }, 'Clause 0 has 0, but a literal is a whole number from 1 to 2'],
    [{ variables: 2, clauses: [[1], [3]] }, 'Clause 1 has 3'],
    [{ variables: 2, clauses: [1, 2] }, 'Clause 0 must be a list'],
    [{ variables: 2, clauses: [], order: [0, 0] }, 'order must have each of the 2 variables once'],
    [{ variables: 1, clauses: [], weights: [[1, -1]] }, 'weights[0] must be two finite numbers'],
    [{ variables: 1, nodes: [1, -1, { and: [0, 1] }] }, 'Node 2: two inputs of an and have the literal ±1'],
    [{ variables: 2, nodes: [1, 2, { or: [0, 1] }] }, 'Node 2: two inputs of an or can hold at once'],
    [{ variables: 1, nodes: [{ or: [0] }] }, 'Node 0: inputs must be the positions of earlier entries'],
  ])('refuses %j', (options, message) => expect(() => logicCircuit(options as never)).toThrow(message));

  it('smooths a decision diagram that branches on any variable and skips others', () =>
    fc.assert(
      fc.property(formulas(6), fc.nat(), (cnf, seed) => {
        const [stream, models, nodes] = [new RandomStream(seed), modelsOf(cnf), [] as DiagramNode[]];
        const add = (node: DiagramNode) => nodes.push(node) - 1;
        const decide = (rows: number[][], free: number[]): number => {
          if (rows.length === 0 || rows.length === 2 ** free.length) return add(rows.length ? { and: [] } : { or: [] });
          const [v, ...rest] = stream.shuffle([...free]);
          const branch = (value: number) =>
            add({
              and: [
                add(value ? v + 1 : -v - 1),
                decide(
                  rows.filter((row) => row[v] === value),
                  rest,
                ),
              ],
            });
          return add({ or: [branch(0), branch(1)] });
        };
        decide(models, range(cnf.variables));
        const model = new FusedModel(logicCircuit({ variables: cnf.variables, nodes }), { threads: 1 });
        const rows = indicesOf(Array(cnf.variables).fill(2));
        const logs = model.forward({ data: Float32Array.from(rows.flat()), rows: rows.length, columns: cnf.variables });
        expect([...logs].map(Math.exp)).toEqual(rows.map((row) => expect.closeTo(Number(holds(cnf.clauses, row)), 5)));
        model.dispose();
      }),
      { numRuns: 30, seed: 2 },
    ));
});

describe('constrain', () => {
  it('multiplies any smooth, decomposable circuit by the formula', () =>
    fc.assert(
      fc.property(
        fc.nat().chain((seed) => {
          const family = new CircuitFamily(seed, { inputs: ['categorical', 'binomial', 'embedding'], maxUnits: 2 });
          for (const variable of family.variables) variable.size = 2;
          return fc.tuple(fc.constant(family.circuit()), formulasOver(family.variables.length));
        }),
        ([circuit, cnf]) => {
          if (modelsOf(cnf).length === 0) return expect(() => constrain(circuit, cnf)).toThrow('No values meet all');
          const [plain, model] = [new Reference(circuit), new FusedModel(constrain(circuit, cnf), { threads: 1 })];
          for (const row of indicesOf(Array(cnf.variables).fill(2))) {
            const [log] = model.forward({ data: Float32Array.from(row), rows: 1, columns: row.length });
            expect(log).toBeCloseTo(holds(cnf.clauses, row) ? Math.log(plain.forward(row)[0][0]) : -Infinity, 4);
          }
          model.dispose();
        },
      ),
      { numRuns: 40, seed: 3 },
    ));

  it('refuses a variable that is not binary, or not there', () => {
    const chain = hmmCircuit({ length: 2, units: 2, input: { type: 'categorical', categories: 3 } });
    expect(() => constrain(chain, { clauses: [[1]] })).toThrow(/two values .* \(categorical\) over the scope \[0\]/);
    expect(() => constrain(chain, { clauses: [[3]] })).toThrow('Clause 0 has 3');
  });
});

describe('the readers', () => {
  // Each is "x1 or x2" over three variables.
  const FILES = [
    [parseDimacs, 'c a comment\np cnf 3 1\n1\n2 0\n%\n0\n'],
    [
      (text: string) => parseSdd(text, { variables: 3 }),
      'c ids\nsdd 5\nL 1 0 1\nT 2\nL 3 0 -1\nL 4 2 2\nD 0 1 2 1 2 3 4\n',
    ],
    [parseNnf, 'nnf 5 4 3\nL 1\nL -1\nL 2\nA 2 1 2\nO 1 2 0 3\n'],
    [
      (text: string) => parseNnf(text, { variables: 3 }),
      'o 1 0\no 2 0\nt 3 0\nf 4 0\n2 3 2 0\n2 4 -2 0\n1 3 1 0\n1 2 -1 0\n',
    ],
  ] as const;

  it.each(FILES)('read file %#, also as Windows saves it', (parse, text) => {
    for (const saved of [text, `\ufeff${text.replaceAll('\n', ' \r\n').replaceAll(' ', '\t ')}\r\n`]) {
      expect(count(logicCircuit(parse(saved)))).toBeCloseTo(6, 8);
    }
  });

  it.each([
    [parseDimacs, '1 2 0', 'Line 1 must be "p cnf VARIABLES CLAUSES", but is "1 2 0"'],
    [parseSdd, '\x1b[32msdd 1\nT 0', 'but is "\\u001b[32msdd 1"'],
    [parseDimacs, 'p cnf 2 1\n1 0\n2 0', 'the file has 2. If all of them belong, correct that line'],
    [parseDimacs, 'p cnf 2 2\n1 2 0', 'Line 1 announces 2 clauses, but the file has 1'],
    [parseDimacs, 'p cnf 2 1\n1 2', 'Line 2 must end its clause with 0'],
    [parseDimacs, 'p cnf 2 1\n\n1 3 0', 'Line 3 has 3, but a literal'],
    [parseDimacs, 'p cnf 2 1\n1,2 0', 'Line 2 has "1,2" in place of a whole number'],
    [parseSdd, 'sdd 1\nD 0 1 1 5 6', 'Line 2 reads node 5, which no earlier line defines'],
    [parseSdd, 'sdd 2\nT 1\nD 0 1 2 1 1', 'Line 3 needs 7 numbers, but has 5'],
    [parseNnf, 'nnf 2 0 1\nL 1', 'Line 1 announces 2 nodes, but the file has 1'],
    [parseNnf, 'o 1 0\no 2 0\n1 2 0\n2 1 0', 'Line 4 closes a cycle'],
    [parseNnf, 'o 1 0\nt 2 0', 'Line 1 has a node "o" with 0 arcs'],
    [parseNnf, '', 'no formula in it'],
  ])('refuse bad file %#', (parse, text, message) => expect(() => parse(text)).toThrow(message));
});
