// Runs the conformance suites on the tensorflow backend. Start it through with-binding.sh.
import assert from 'node:assert/strict';
import { NamedChecks } from '../testing/named-checks.js';
import { mapConcurrently, runNode } from '../testing/tally.js';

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

const checks = new NamedChecks();
await checks.run('selectBackend prefers tensorflow', async () => {
  assert.match((await runNode(['packages/cli/bin/tensorweave.js', 'doctor'])).output, /picks tensorflow/);
});
const [only = ''] = process.argv.slice(2);
const chosen = Object.entries(RUNS).filter(([name]) => new RegExp(only).test(name));
await mapConcurrently(chosen, 2, ([name, args]) =>
  checks.run(name, async () => {
    const { ok, output } = await runNode(args);
    assert(ok, output);
  }),
);
checks.finish();
