import { pullback, tf, tree } from '@tensorweave/backend';
import { expectClose, finiteDifferences } from '../../../tools/testing/tensors.js';
import type { Distribution } from './index.js';
import { DISTRIBUTIONS, ifKnown } from './testing/distributions.js';
import { fixedSource } from './testing/parameters.js';
import { affordable, describeSweep } from './testing/sweep.js';

const total = (value: unknown) => tf.addN(tree.leaves(value).map((leaf) => tf.sum(tf.sin(leaf))));

/** Its density is 0 a step away. */
const { Deterministic: _, ...SMOOTH } = DISTRIBUTIONS;

describeSweep('gradients', () => {
  it.each(affordable(Object.entries(SMOOTH)))('of %s equal finite differences', (_name, { make }) =>
    tf.tidy(() => {
      const source = fixedSource();
      const parameters: tf.Tensor[] = [];
      const free: number[] = [];
      const distribution = make((low, high, member) => {
        if (low < high) free.push(parameters.length);
        return parameters[parameters.push(source(low, high, member)) - 1];
      });
      const other = make(source);
      const value = distribution.sample({ seed: 2, sampleShape: 3 });
      const results: Record<string, (p: Distribution<any>) => unknown> = {
        logProb: (p) => p.logProb(value),
        logCdf: (p) => p.logCdf(value),
        entropy: (p) => p.entropy(),
        mean: (p) => p.mean(),
        variance: (p) => p.variance(),
        kl: (p) => tf.minimum(p.klDivergence(other), 100),
      };
      const wrong: string[] = [];
      for (const [what, result] of Object.entries(results)) {
        if (!ifKnown(() => result(distribution))) continue;
        const at = (inputs: tf.Tensor[]) => total(result(make(() => inputs.shift()!)));
        const gradients = pullback(() => at([...parameters]), parameters);
        for (const i of free) {
          const expected = finiteDifferences((x) => at(parameters.with(i, x)), parameters[i], 2e-3);
          try {
            expectClose(gradients[i], expected, { rtol: 0.02, atol: 0.005 });
          } catch (error) {
            wrong.push(`${what} by parameter ${i}. ${error}`);
          }
        }
      }
      expect(wrong).toEqual([]);
    }),
  );
});
