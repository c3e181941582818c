import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folder = mkdtempSync(join(tmpdir(), 'tensorweave-'));
const command = join(__dirname, '../bin/tensorweave.js');
afterAll(() => rmSync(folder, { recursive: true }));

it.each(['table', 'plain', 'circuit'])('gives a compiled %s model the answers of the original', (kind) => {
  const env = { ...process.env, TENSORWEAVE_KERNELS: 'wasm' };
  const script = join(__dirname, 'testing/compare-compiled.mjs');
  const { original, compiled } = JSON.parse(
    execFileSync(process.execPath, [script, kind, join(folder, kind)], { env, encoding: 'utf8' }),
  );
  const nearly = JSON.parse(JSON.stringify(original), (_, item) =>
    typeof item === 'number' ? expect.closeTo(item, 2) : item,
  );
  expect(Object.keys(original).length).toBeGreaterThan(4);
  expect(compiled).toEqual(nearly);
});

it.each([
  ['notes.txt', 'notes.txt'],
  ['rows.csv', 'rows.csv: it is a table'],
])('names %s, which is no model', (name, message) => {
  writeFileSync(join(folder, name), 'These are no weights.');
  const args = [command, 'compile', name, '--out', 'notes'];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: folder, encoding: 'utf8' });
  expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
});
