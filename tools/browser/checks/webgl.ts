// node webgl.js [--all]: the conformance suites on the webgl backend, in Chromium.
// Compiling shaders in software takes seconds for each circuit, so without --all each suite runs a sample.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { launchChromium } from './chromium.js';
import { runSuite } from './run-suite.js';

/** Cases that fail without the repairs of `@tensorweave/backend`, which docs/guides/browser.md lists. */
const REPAIRED = [
  'bijector/Block/highRank/1',
  'special/log1mexp/ends/1',
  'distribution/MixtureSameFamily/zeroProbabilities/3',
  'distribution/Geometric/tails/1',
  'distribution/VonMises/logProbGradient/1',
  'parameter/node/kronecker-rank-3',
  'core/extreme/outliers-cp-t-forest',
];

const RUNS = [
  { suite: 'circuits', engine: 'ops', every: 200 },
  { suite: 'distributions', every: 20 },
  { suite: 'circuits', engine: 'fused', every: 20 },
];

const all = process.argv.includes('--all');
describe('webgl', { concurrency: 2 }, () => {
  for (const { suite, engine, every } of RUNS) {
    test(`${suite}${engine ? `, ${engine} engine` : ''}`, async () => {
      await using browser = await launchChromium();
      const keep = (id: string, index: number): boolean => all || index % every === 0 || REPAIRED.includes(id);
      const { passed, failures } = await runSuite(
        browser,
        suite,
        { backend: 'webgl', ...(engine && { engine }) },
        keep,
      );
      console.log(`${suite}: ${passed} of ${passed + failures.size} cases agree`);
      assert(passed > 0 && failures.size === 0, [...failures].map((failure) => failure.join(': ')).join('\n'));
    });
  }
});
