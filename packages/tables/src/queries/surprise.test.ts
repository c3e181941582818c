import fc from 'fast-check';
import { Tally } from './surprise-tally.js';
import { surpriseOf, tallyFlags } from './surprise.js';

const flag = fc.record({
  chance: fc.oneof(fc.constantFrom(0, 0.5, 1), fc.double({ min: 1e-200, max: 1, noNaN: true })),
  code: fc.constantFrom(0, 1, NaN),
});

it('tallies flags as it would each on its own', () => {
  const property = fc.property(fc.array(flag), (flags) => {
    const [together, apart] = [0, 1].map(() => new Tally(1, { fields: 0, below: 0 }));
    const givenOthers = (variable) => Float64Array.of(flags[variable].chance, 1 - flags[variable].chance);
    const codes = { data: Float32Array.from(flags, ({ code }) => code), rows: 1, columns: flags.length };
    const tails = new Float64Array(flags.length);
    tallyFlags([...flags.keys()], codes, 0, givenOthers, tails, together);
    for (const [variable, { code }] of flags.entries()) {
      if (Number.isNaN(code)) continue;
      const surprise = surpriseOf(code, givenOthers(variable), Float64Array.of(1, 1));
      expect(tails[variable]).toBeCloseTo(surprise.tail, 9);
      apart.add(0, surprise, 1);
    }
    for (const name of ['count', 'excess', 'variance', 'least'])
      expect(together[name][0]).toBeCloseTo(apart[name][0], 4);
  });
  fc.assert(property, { seed: 1 });
});

it('has a size of mean 1', () => {
  const [probabilities, extents] = [Float64Array.of(0.1, 0.45, 1e-8, 0.25, 0.2 - 1e-8), Float64Array.of(1, 9, 1, 2, 3)];
  const mean = probabilities.reduce((sum, p, code) => sum + p * surpriseOf(code, probabilities, extents).size, 0);
  expect(mean).toBeCloseTo(1, 9);
});
