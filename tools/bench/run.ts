// npm run bench [-- NAME...]: prints each benchmark's tables and writes them to out/bench/NAME.json.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { PEER_PYTHON, type Section } from './harness.js';

const SUFFIX = '.bench.js';
const machine = `${cpus()[0]?.model}, ${availableParallelism()} cores, Node ${process.versions.node}`;
const available = readdirSync(new URL('.', import.meta.url))
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));

function print({ title, rows }: Section): void {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const show = (value: string | number = '-'): string =>
    typeof value === 'string' ? value : value.toLocaleString('en', { maximumSignificantDigits: 3 });
  const lines = [columns, ...rows.map((row) => columns.map((column) => show(row[column])))];
  const widths = columns.map((_, i) => Math.max(...lines.map((line) => line[i].length)));
  console.log(`\n${title}`);
  for (const line of lines) console.log(line.map((cell, i) => cell[i ? 'padStart' : 'padEnd'](widths[i])).join('  '));
}

async function runHere(name: string): Promise<void> {
  if (!available.includes(name)) throw new Error(`No benchmark "${name}". Choose from: ${available.join(', ')}.`);
  console.log(`\n== ${name}: ${machine}`);
  if (!PEER_PYTHON) console.log('TENSORWEAVE_PYTHON is not set, so the product is timed without its peers.');
  const sections: Section[] = await (await import(`./${name}${SUFFIX}`)).default();
  sections.forEach(print);
  const folder = new URL('../../../out/bench/', import.meta.url);
  mkdirSync(folder, { recursive: true });
  writeFileSync(new URL(`${name}.json`, folder), JSON.stringify({ machine, sections }, null, 2));
}

const names = process.argv.length > 2 ? process.argv.slice(2) : available;
if (names.length === 1) await runHere(names[0]);
else {
  // A process each, so that no benchmark inherits another's heap or compiled code.
  for (const name of names) {
    const { status } = spawnSync(process.execPath, [fileURLToPath(import.meta.url), name], { stdio: 'inherit' });
    if (status !== 0) process.exitCode = 1;
  }
}
