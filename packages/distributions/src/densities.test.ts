import { selectBackend, tf, tree } from '@tensorweave/backend';
import { expectClose } from '../../../tools/testing/tensors.js';
import * as api from './index.js';
import { DISTRIBUTIONS, ifKnown, toValue } from './testing/distributions.js';
import type { Example } from './testing/distributions.js';
import { fixedSource, forParameters, numbers } from './testing/parameters.js';
import { describeSweep } from './testing/sweep.js';

const QUADRATURE = { rtol: 4e-3, atol: 4e-3 };
const DRAWS = 1000;

const flat = (value: unknown): number[] => tree.leaves(value).flatMap(numbers);

/** The mean of the terms is within five standard errors of `expected`. */
function expectMean(terms: number[], expected: number): void {
  const mean = terms.reduce((sum, term) => sum + term) / terms.length;
  const variance = terms.reduce((sum, term) => sum + (term - mean) ** 2, 0) / terms.length;
  expectClose(mean, expected, { atol: 5 * Math.sqrt(variance / terms.length) + 0.01 });
}

describeSweep('a density', () => {
  describe.each(Object.entries(DISTRIBUTIONS))('%s', (_name, { make, grid, circular }) => {
    const { points, weights } = grid();

    /** The grid's points that have mass, and the expectation over them. */
    function integrate(distribution: api.Distribution<any>) {
      const value = toValue(distribution, points);
      const logs = numbers(distribution.logProb(value));
      const masses = logs.map((log, i) => Math.exp(log) * weights[i]);
      const mean = (f: (i: number) => number) =>
        masses.reduce((sum, mass, i) => (mass === 0 ? sum : sum + mass * f(i)), 0);
      return { logs, masses, mean };
    }

    it('sums to 1, and agrees with its statistics, tails and draws', () =>
      forParameters((p, seed) => {
        const distribution = make(p);
        const { logs, masses, mean } = integrate(distribution);
        const agrees = (method: () => unknown, expected: number[]): void => {
          const known = ifKnown(method);
          if (known) expectClose(flat(known), expected, QUADRATURE);
        };
        expectClose(
          mean(() => 1),
          1,
          QUADRATURE,
        );

        const entropy = mean((i) => -logs[i]);
        agrees(() => distribution.entropy(), [entropy]);
        expectMean(numbers(distribution.logProb(distribution.sample({ seed, sampleShape: DRAWS }))), -entropy);

        const axes = [...points[0].keys()];
        const centre = axes.map((a) => mean((i) => points[i][a]));
        const moment = (a: number, b: number) => mean((i) => (points[i][a] - centre[a]) * (points[i][b] - centre[b]));
        if (!circular) {
          agrees(() => distribution.mean(), centre);
          agrees(
            () => distribution.variance(),
            axes.map((a) => moment(a, a)),
          );
          agrees(
            () => distribution.stddev(),
            axes.map((a) => Math.sqrt(moment(a, a))),
          );
          agrees(
            () => distribution.covariance(),
            axes.flatMap((a) => axes.map((b) => moment(a, b))),
          );
        }

        const mode = ifKnown(() => distribution.mode());
        if (mode) expect(numbers(distribution.logProb(mode))[0]).toBeGreaterThan(Math.max(...logs) - 1e-3);

        if (axes.length > 1) return;
        const running = [...masses];
        for (let i = 1; i < running.length; i++) running[i] += running[i - 1];
        const cuts = [0.1, 0.5, 0.9].map((share) => running.findIndex((sum) => sum >= share));
        // A cell of a continuous grid ends half its width past its point.
        const ends = cuts.map((i) => points[i][0] + (weights[i] === 1 ? 0 : weights[i] / 2));
        agrees(
          () => distribution.cdf(ends),
          cuts.map((i) => running[i]),
        );
        agrees(
          () => distribution.survivalFunction(ends),
          cuts.map((i) => 1 - running[i]),
        );
        const median = ifKnown(() => numbers(distribution.median())[0]);
        if (median !== undefined) expectClose(median, points[cuts[1]][0], { atol: 0.02 });
      }));

    it('has a KL divergence that agrees with its integral and its estimate, or says that it has none', () =>
      forParameters((p, seed) => {
        const [first, second] = [make(p), make(p)];
        const exact = ifKnown(() => numbers(first.klDivergence(second))[0]);
        if (exact === undefined) return expect(() => first.klDivergence(second)).toThrow('estimateKL');
        const { logs, mean } = integrate(first);
        const others = integrate(second).logs;
        expectClose(
          mean((i) => logs[i] - others[i]),
          exact,
          { rtol: 0.01, atol: 0.01 },
        );
        if (exact === Infinity) return;
        const spread = Math.sqrt(mean((i) => (logs[i] - others[i] - exact) ** 2) / DRAWS);
        expectClose(api.estimateKL(first, second, { seed, numSamples: DRAWS }), exact, { atol: 5 * spread + 1e-3 });
        const crossEntropy = ifKnown(() => first.crossEntropy(second));
        if (crossEntropy)
          expectClose(
            crossEntropy,
            mean((i) => -others[i]),
            { rtol: 0.01, atol: 0.01 },
          );
      }));
  });
});

it('draws the same values from one seed on every backend', async () => {
  const draws: number[][][] = [];
  for (const backend of ['cpu', 'wasm'] as const) {
    await selectBackend(backend);
    const draw = ({ make }: Example) => tf.tidy(() => flat(make(fixedSource([2])).sample({ seed: 7, sampleShape: 5 })));
    draws.push(Object.values(DISTRIBUTIONS).map(draw));
  }
  expectClose(draws[0].flat(), draws[1].flat(), { rtol: 1e-5, atol: 1e-5 });
});
