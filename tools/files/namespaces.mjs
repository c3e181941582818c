// Writers that share a volume as containers do: each has a process namespace of its own, and sees no other's id.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { readTable } from '@tensorweave/io/tables';

const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-namespaces-'));
const script = fileURLToPath(new URL('neighbour.mjs', import.meta.url));
const [ROWS, ROUNDS] = [3000, 25];

/** Writer 1 has process id 1. Each later one starts some processes first, so its id is free in the others' eyes. */
async function neighbour(job, path, id, rounds) {
  const start = id === 1 ? 'exec "$@"' : `for i in $(seq ${30 * id}); do /bin/true; done; "$@"; exit $?`;
  const command = ['sh', '-c', start, 'sh', process.execPath, script, job, path, id, rounds];
  return (await once(spawn('unshare', ['-rpf', ...command], { stdio: 'inherit' }), 'exit'))[0];
}

/** The writer of each 3,000 rows, which must be the same in all their cells. */
async function writersAt(path) {
  const table = await readTable(path);
  const [a, text, b] = ['a', 'text', 'b'].map((name) => table.column(name).values);
  assert(
    a.length % ROWS === 0 && a.every((id, i) => id === a[i - (i % ROWS)] && id === b[i] && text[i] === `writer ${id}`),
  );
  return Array.from({ length: a.length / ROWS }, (_, i) => a[i * ROWS]);
}

async function atOnce(job, name) {
  const path = join(mkdtempSync(join(scratch, 'case-')), name);
  await neighbour('save', path, 1, 1);
  const ended = Promise.all([1, 2, 3].map((id) => neighbour(job, path, id, ROUNDS)));
  let statuses;
  while (!(statuses = await Promise.race([ended, setTimeout(50)]))) {
    // A folder that is saved over may refuse a reader, but must not give it a mix.
    await writersAt(path).catch((error) => assert(job === 'save' && error.name === 'FileError', error));
  }
  assert.deepEqual(statuses, [0, 0, 0]);
  const writers = await writersAt(path);
  if (job === 'save') assert.equal(writers.length, 1);
  else
    assert.deepEqual(
      writers.slice(1).sort(),
      [1, 2, 3].flatMap((id) => new Array(ROUNDS).fill(id)),
    );
  assert.deepEqual(
    readdirSync(dirname(path), { recursive: true }).filter((file) => file.includes('.tensorweave-')),
    [],
  );
}

async function afterDeath() {
  const path = join(scratch, 'orphan');
  await neighbour('save', path, 1, 1);
  assert.equal(await neighbour('append', path, 2, 'die'), 9);
  assert.deepEqual(await writersAt(path), [1]);
  assert.deepEqual(await Promise.all([1, 3].map((id) => neighbour('append', path, id, 1))), [0, 0]);
  assert.deepEqual((await writersAt(path)).sort(), [1, 1, 3]);
}

for (const name of ['rows', 'rows.zarr', 'rows.tdz', 'rows.csv'])
  test(`three save ${name}`, () => atOnce('save', name));
test('three append', () => atOnce('append', 'rows'));
test('two append after one has died', afterDeath);
after(() => rmSync(scratch, { recursive: true }));
