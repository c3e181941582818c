// Runs every conformance suite that takes a backend on `tensorflow`. Start it through with-binding.sh.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { NamedChecks } from '../testing/named-checks.js';
import { mapConcurrently, ROOT, runNode } from '../testing/tally.js';

const RUNS = [
  ['circuits', '--engine', 'ops'],
  ['circuits', '--engine', 'fused'],
  ['distributions'],
  ['tensordict'],
  ['files'],
].filter(([suite]) => existsSync(join(ROOT, 'tools/conformance', suite)));

const checks = new NamedChecks();
await checks.run('selectBackend prefers tensorflow', async () => {
  assert.match((await runNode(['packages/cli/bin/tensorweave.js', 'doctor'])).output, /picks tensorflow/);
});
await mapConcurrently(RUNS, 2, ([suite, ...flags]) =>
  checks.run([suite, ...flags, 'on tensorflow'].join(' '), async () => {
    const { ok, output } = await runNode([`tools/conformance/${suite}/run.mjs`, ...flags, '--backend', 'tensorflow']);
    assert(ok, output);
  }),
);
checks.finish();
