// Runs the conformance suites on the tensorflow backend. Start it in the checkout's root, through with-binding.sh.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runNode } from '../testing/programs.js';

const AS_GPU = ['--import', './tools/native/as-gpu.mjs'];
const suite = (name: string, ...flags: string[]): string[] => [
  `tools/conformance/${name}/run.mjs`,
  ...flags,
  ...['--backend', 'tensorflow'],
];

const RUNS: Record<string, string[]> = {
  'circuits on the ops engine': suite('circuits', '--engine', 'ops'),
  'circuits on the fused engine': suite('circuits', '--engine', 'fused'),
  distributions: suite('distributions'),
  tensordict: suite('tensordict'),
  files: suite('files'),
  'distributions, as on a GPU': [...AS_GPU, ...suite('distributions')],
  'tensordict, as on a GPU': [...AS_GPU, ...suite('tensordict')],
  'the defaults of circuits on a GPU': [...AS_GPU, 'tools/dist/native/gpu-defaults.js'],
};

test('selectBackend prefers tensorflow', async () => {
  assert.match((await runNode(['packages/cli/bin/tensorweave.js', 'doctor'])).output, /picks tensorflow/);
});

describe('the tensorflow backend', { concurrency: 2 }, () => {
  for (const [name, args] of Object.entries(RUNS)) {
    test(name, async () => {
      const { ok, output } = await runNode(args);
      assert(ok, output);
    });
  }
});
