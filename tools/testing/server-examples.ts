// Runs the examples that need a Redis server or mpiexec, and that `npm test` therefore only compiles.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { transformSync } from 'esbuild';
import { examplesOf } from '../docs/examples.js';
import { OVER_TCP, runProgram, runRanks, type Outcome } from './programs.js';
import { RedisServer } from './redis-server.js';
import { ROOT } from './root.js';

const FOLDER = join(ROOT, 'out/server-examples');
mkdirSync(FOLDER, { recursive: true });

function programsOf(page: string): string[] {
  const examples = examplesOf(page).filter(({ runs }) => !runs);
  assert(examples.length > 0, `${page} has no example to run.`);
  return examples.map(({ name, code }) => {
    const path = join(FOLDER, `${name}.mjs`);
    writeFileSync(path, transformSync(code, { loader: 'ts', target: 'node20' }).code);
    return path;
  });
}

function outputOf({ status, stdout, stderr }: Outcome): string {
  assert.equal(status, 0, stdout + stderr);
  process.stdout.write(stdout);
  return stdout;
}

test("the store's examples", async (t) => {
  const server = await RedisServer.start();
  t.after(() => server.stop());
  const places = ['docs/guides/redis-store.md', 'packages/distributed/src/store/tensor-dict-store.ts'];
  for (const path of places.flatMap(programsOf)) {
    outputOf(await runProgram(process.execPath, [path], { REDIS_URL: server.url }));
  }
});

test('the examples for ranks', async () => {
  const pages = ['docs/guides/mpi.md', 'docs/guides/distributed-fitting.md'];
  for (const path of [...pages, 'packages/distributed/src/mpi/process-group.ts'].flatMap(programsOf)) {
    outputOf(await runRanks(2, [path], OVER_TCP));
  }
});

test('three ranks train as one does', async () => {
  const losses: number[] = [];
  for (const ranks of [1, 3]) {
    const output = outputOf(await runRanks(ranks, [join(ROOT, 'examples/dist/data-parallel.js')]));
    losses.push(Number(/error: (\S+)/.exec(output)?.[1]));
  }
  assert(losses[0] < 0.01, 'The data-parallel example did not learn.');
  assert(Math.abs(losses[1] / losses[0] - 1) < 0.02, 'Three ranks did not train as one does.');
});
