// Kills real processes as they save and append. The next open must find the old content or the new, and work on.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { selectBackend } from '@tensorweave/backend';
import { appendMemmap, load, save } from '@tensorweave/io';
import { steps } from './steps.mjs';

await selectBackend('cpu');
const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-kill-'));
const OLD = 1000;
const SOURCES = { save: steps(0, 2 * OLD), append: steps(OLD, 2 * OLD) };
for (const [job, rows] of Object.entries(SOURCES)) await save(rows, join(scratch, job));

function victim(job, ...args) {
  const script = fileURLToPath(new URL('victim.mjs', import.meta.url));
  return spawn(process.execPath, [script, job, join(scratch, job), ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
}

/** The number of rows, which must be the old ones and then any number of copies of the new. */
async function wholeRows(path) {
  const { obs, next } = (await load(path, { separator: '.' })).toTypedArrays();
  const expected = obs.map((_, i) => (i < OLD ? i : OLD + (i % OLD)) + 0.5);
  assert.deepEqual({ obs, next }, { obs: expected, next: { reward: expected.map((x) => -3 * x) } });
  return obs.length;
}

/** Starts from the old rows, has `kill` end a process, and gives the rows that are then found. */
async function rowsAfter(job, name, kill) {
  const folder = mkdtempSync(join(scratch, 'case-'));
  const path = join(folder, name);
  await save(steps(0, OLD), path);
  await kill(path);
  const rows = await wholeRows(path);
  assert(rows > 0 && rows % OLD === 0, `found ${rows} rows`);
  await (job === 'append' ? appendMemmap(path, SOURCES.append) : save(steps(0, 7), path));
  assert.equal(await wholeRows(path), job === 'append' ? rows + OLD : 7);
  const litter = readdirSync(folder, { recursive: true }).filter((file) => file.includes('.tensorweave-'));
  assert.deepEqual(litter, []);
  return rows;
}

async function killAtEveryStep(job, name) {
  const found = [];
  for (let step = 1, signal = 'SIGKILL'; signal; step++) {
    const kill = async (path) => {
      let status;
      [status, signal] = await once(victim(job, path, step), 'exit');
      assert(signal === 'SIGKILL' || status === 0);
    };
    found.push(await rowsAfter(job, name, kill));
  }
  assert.match(found.join(), /^(1000,)+(2000,)*2000$/);
  console.log(`${job} ${name}: killed at ${found.length - 1} steps`);
}

function killAfter(job, name, milliseconds) {
  return rowsAfter(job, name, async (path) => {
    const child = victim(job, path);
    const exit = once(child, 'exit');
    await Promise.race([once(child.stdout, 'data'), exit]);
    await setTimeout(milliseconds);
    child.kill('SIGKILL');
    assert.equal((await exit)[1], 'SIGKILL');
  });
}

/** As when every rank of a job saves the same checkpoint. */
async function saveAtOnce() {
  const folder = mkdtempSync(join(scratch, 'case-'));
  const path = join(folder, 'shared');
  const script = fileURLToPath(new URL('rival.mjs', import.meta.url));
  const rivals = [1, 2, 3].map(() => spawn(process.execPath, [script, path, '150'], { stdio: 'inherit' }));
  const statuses = await Promise.all(rivals.map(async (rival) => (await once(rival, 'exit'))[0]));
  assert.deepEqual([statuses, readdirSync(folder)], [[0, 0, 0], ['shared']]);
  assert.deepEqual(readFileSync(join(path, 'a')), readFileSync(join(path, 'inner/b')));
}

const STEPWISE = [
  ['save', 'steps'],
  ['save', 'steps.safetensors'],
  ['append', 'steps'],
];
const TIMED = [
  ...['h5', 'zarr', 'parquet', 'arrow', 'tdz', 'npz', 'csv', 'mds'].map((type) => ['save', `steps.${type}`]),
  ['append', 'steps'],
];
test('three processes save one folder', saveAtOnce);
for (const [job, name] of STEPWISE) test(`${job} ${name} at every step`, () => killAtEveryStep(job, name));
for (const [i, [job, name]] of TIMED.entries())
  test(`${job} ${name} from outside`, () => killAfter(job, name, 20 + 7 * i));
after(() => rmSync(scratch, { recursive: true }));
