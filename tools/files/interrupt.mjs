// Ctrl-C, in real processes at every kind of work: each ends at once with status 130, and leaves nothing behind.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const [BIN, PENGUINS] = [here('../../packages/cli/bin/tensorweave.js'), here('../../examples/demo/data/penguins.csv')];
const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-interrupt-'));
const [MODEL, LARGE, FIFO] = ['model', 'large.csv', 'fifo'].map((name) => join(scratch, name));
execFileSync(process.execPath, [BIN, 'fit', PENGUINS, '--out', MODEL, '--units', '4', '--epochs', '2'], {
  stdio: 'ignore',
});
execFileSync('mkfifo', [FIFO]);
const penguins = readFileSync(PENGUINS, 'utf8');
writeFileSync(LARGE, penguins + penguins.slice(penguins.indexOf('\n') + 1).repeat(3000));
/** Far longer than stopping takes, and far shorter than the work. The times are printed. */
const PATIENCE_MS = 5000;

/** Interrupts the command a while after it has made a file that matches `sign`, or without one, after it has started. */
async function interrupt(argv, { stdin, sign } = {}) {
  const folder = mkdtempSync(join(scratch, 'case-'));
  writeFileSync(join(folder, 'old.csv'), 'old');
  // Nobody reads its stdout, and without `stdin` nobody closes that.
  const child = spawn(process.execPath, [BIN, ...argv], { cwd: folder, env: { ...process.env, TMPDIR: folder } });
  const exit = once(child, 'exit');
  if (stdin) createReadStream(stdin).pipe(child.stdin.on('error', () => {}));
  try {
    const hasSign = () => readdirSync(folder, { recursive: true }).some((name) => sign.test(name));
    while (sign && child.exitCode === null && !hasSign()) await setTimeout(10);
    await setTimeout(sign ? 200 : 2000);
    const start = performance.now();
    child.kill('SIGINT');
    const [status, signal] = await Promise.race([exit, setTimeout(PATIENCE_MS, ['running'], { ref: false })]);
    console.log(`${Math.round(performance.now() - start)} ms: ${argv.join(' ').replaceAll(`${scratch}/`, '')}`);
    assert.equal(signal === 'SIGINT' ? 130 : status, 130);
    assert.deepEqual([readdirSync(folder), readFileSync(join(folder, 'old.csv'), 'utf8')], [['old.csv'], 'old']);
  } finally {
    child.kill('SIGKILL');
    child.stdout.destroy();
  }
}

const STAGED = { sign: /\.tensorweave-.*new/ };
const CASES = [
  [['fit', '-', '--out', 'old.csv', '--epochs', '1e9'], { stdin: LARGE }],
  [['score', MODEL, '-', '--anomaly', '--out', 'old.csv'], { stdin: LARGE, ...STAGED }],
  [['impute', MODEL, LARGE, '--out', 'old.csv'], STAGED],
  [['sample', MODEL, '--count', '1e9']],
  [['convert', LARGE, 'rows.zarr'], { sign: /\.tensorweave-.*\/0$/ }],
  [['inspect', '-'], { sign: /stdin/ }],
  [['inspect', FIFO], { sign: /fifo/ }],
];
for (const [argv, options] of CASES) test(argv.join(' '), () => interrupt(argv, options));
after(() => rmSync(scratch, { recursive: true }));
