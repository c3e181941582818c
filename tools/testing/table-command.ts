// The built command and the demo in real processes: threads, pipes, signals and every format.
import assert from 'node:assert/strict';
import { spawn, spawnSync, type SpawnSyncReturns } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ROOT } from './root.js';

const BIN = join(ROOT, 'packages/cli/bin/tensorweave.js');
const PENGUINS = join(ROOT, 'examples/demo/data/penguins.csv');
const FORMATS = 'json jsonl parquet arrow h5 zarr npz safetensors mds memmap tdz'.split(' ');
const QUICK = ['--units', '4', '--epochs', '2'];
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-command-'));
const at = (name: string): string => join(folder, name);

function attempt(argv: readonly string[], input?: Buffer): SpawnSyncReturns<string> {
  return spawnSync(process.execPath, [BIN, ...argv], { cwd: folder, input, encoding: 'utf8', maxBuffer: 2 ** 28 });
}

function tensorweave(argv: readonly string[], input?: Buffer): string {
  const { status, stdout, stderr } = attempt(argv, input);
  assert.equal(status, 0, stderr);
  return stdout;
}

function fitted(table: string, flags = QUICK, input?: Buffer): Buffer {
  tensorweave(['fit', table, '--out', 'last.model', ...flags], input);
  return readFileSync(at('last.model'));
}

/** By name, since some formats sort their keys. Numbers are values, since formats spell them differently. */
function columnsOf(csv: string): Record<string, unknown[]> {
  const [names, ...rows] = csv
    .trimEnd()
    .split('\n')
    .map((line) => line.split(','));
  return Object.fromEntries(names.map((name, i) => [name, rows.map((row) => Number(row[i]) || row[i])]));
}

test('every format gives the answers of the CSV', async (t) => {
  // The columns of numbers are for the formats that hold no text.
  const columns = ['Beak Length (mm)', 'Flipper Length (mm)', 'Body Mass (g)'].flatMap((name) => ['--column', name]);
  tensorweave(['convert', PENGUINS, 'numbers.csv', ...columns, '--rows', '4:300']);
  const answers = (table: string): { scores: number[]; filled: object } => {
    fitted(table);
    const [scores, filled] = ['score', 'impute'].map((command) =>
      columnsOf(tensorweave([command, 'last.model', table])),
    );
    return { scores: scores.log_prob.map(Number), filled };
  };
  const expected = new Map([PENGUINS, 'numbers.csv'].map((table) => [table, answers(table)]));
  for (const format of FORMATS) {
    await t.test(format, () => {
      const source = ['npz', 'safetensors'].includes(format) ? 'numbers.csv' : PENGUINS;
      tensorweave(['convert', source, `copy.${format}`]);
      const [{ scores, filled }, ofCsv] = [answers(`copy.${format}`), expected.get(source)!];
      assert.deepEqual(filled, ofCsv.filled);
      assert.ok(ofCsv.scores.every((score, row) => Math.abs(scores[row] - score) < 1e-4));
      assert.match(tensorweave(['inspect', `copy.${format}`]), /\d+ rows, \d columns/);
    });
  }
});

test('standard input serves as a file', () => {
  const input = readFileSync(PENGUINS);
  assert.deepEqual(fitted('-', QUICK, input), fitted(PENGUINS));
  for (const command of ['score', 'impute']) {
    assert.equal(tensorweave([command, 'last.model', '-'], input), tensorweave([command, 'last.model', PENGUINS]));
  }
});

test('two threads give one file for one seed', () => {
  const flags = ['--threads', '2', '--units', '64', '--epochs', '3', '--seed', '5'];
  tensorweave(['sample', 'last.model', '--count', '10000', '--out', 'many.csv']);
  assert.deepEqual(fitted('many.csv', flags), fitted('many.csv', flags));
});

test('a large file reads the same on a thread of its own, and its faults keep their line', () => {
  fitted(PENGUINS);
  const [header, ...rows] = readFileSync(PENGUINS, 'utf8').trimEnd().split('\n');
  writeFileSync(at('large.csv'), `${header}\n${`${rows.join('\n')}\n`.repeat(650)}`);
  const on = (command: string, threads: string): string[] => [command, 'last.model', 'large.csv', '--threads', threads];
  for (const command of ['score', 'impute']) assert.ok(tensorweave(on(command, '2')) === tensorweave(on(command, '1')));
  const line = 650 * rows.length + 2;
  appendFileSync(at('large.csv'), 'Gentoo,Biscoe,long,1,1,1,MALE\n');
  assert.match(attempt(on('score', '2')).stderr, new RegExp(`large.csv, line ${line}, column "Beak Length`));
  appendFileSync(at('large.csv'), 'Gentoo,Biscoe,1,1,1,1,MALE,more\n');
  const { status, stderr } = attempt(on('score', '2'));
  assert.equal(status, 1);
  assert.match(stderr, new RegExp(`^tensorweave score: large.csv, line ${line + 1}: this row has 8 cells`));
});

test('an interrupted fit leaves the old model', async () => {
  const before = fitted(PENGUINS);
  writeFileSync(at('ids.csv'), ['id,x', ...Array.from({ length: 29 }, (_, row) => `${row},${row % 3}`)].join('\n'));
  for (const signal of ['SIGINT', 'SIGKILL'] as const) {
    const child = spawn(process.execPath, [BIN, 'fit', at('ids.csv'), '--out', at('last.model'), '--epochs', '1e9']);
    await once(child.stderr, 'data'); // the notice about the column "id"
    child.kill(signal);
    assert.deepEqual(await once(child, 'exit'), signal === 'SIGINT' ? [130, null] : [null, signal]);
    assert.deepEqual(readFileSync(at('last.model')), before);
  }
});

test("the demo runs on the penguins and on a user's table", () => {
  for (const argv of [[], [at('copy.parquet')]]) {
    const demo = spawnSync(process.execPath, [join(ROOT, 'examples/dist/demo/main.js'), ...argv], {
      encoding: 'utf8',
    });
    assert.equal(demo.status, 0, demo.stderr);
    assert.match(
      demo.stdout,
      /Species +9\d% right[^]*Ask about ranges[^]*90% between[^]*outlier 0\.99[^]*Make new rows[^]*npx tensorweave query/,
    );
  }
});

test('the demo takes a negative gap marker, and measures without it', () => {
  const rows = Array.from({ length: 60 }, (_, row) => `${row % 3 ? row % 2 : -999},${5 + (row % 2)}\n`);
  writeFileSync(at('marked.csv'), `x,y\n${rows.join('')}`);
  const argv = [join(ROOT, 'examples/dist/demo/main.js'), at('marked.csv'), '--missing', '-999', '--type', 'x=number'];
  const demo = spawnSync(process.execPath, argv, { encoding: 'utf8' });
  assert.match(demo.stdout, /x +off by 0[.\d]* +off by 0\.\d+[^]*fit .* --type x=number --missing -999/, demo.stderr);
});

after(() => rmSync(folder, { recursive: true }));
