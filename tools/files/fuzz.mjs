// fuzz.mjs [SEED] [ROUNDS] [FORMAT...]: damages copies of the files suite's files. Each must load, or be refused with
// its path and a message that was written for a person.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { selectBackend, tf } from '@tensorweave/backend';
import { load } from '@tensorweave/io';
import fc from 'fast-check';

const DATA = fileURLToPath(new URL('../conformance/files/data', import.meta.url));
const [seed = 1, rounds = 300, ...named] = process.argv.slice(2);
/** Those that we parse or check ourselves, in whole or in part. */
const FORMATS = 'csv json jsonl memmap archive consolidated safetensors npy npz mds zarr arrow parquet'.split(' ');
const ACCIDENT =
  /Cannot (read|set|convert|destructure|use 'in')|is not (a function|iterable|defined)|Maximum call stack|Invalid (typed )?array|out(side the| of) bounds|allocation failed/;
const TOKENS = [
  '-1',
  '0',
  '1e9',
  '4294967296',
  '99999999999999999999',
  '0.5',
  'null',
  '[]',
  '{}',
  '[[0]]',
  '""',
  '"../x"',
  '"__proto__"',
];

/** Each takes the bytes as Latin-1 text, a position and a number. */
const DAMAGES = [
  (text, at) => text.slice(0, at),
  (text, at, n) => text.slice(0, at) + String.fromCharCode(n % 256) + text.slice(at + 1),
  (text, at, n) => text.slice(0, at) + '\xff'.repeat(n % 9) + text.slice(at + (n % 9)),
  (text, at, n) => text.slice(0, at) + text.slice(at + (n % 20)),
  (text, at, n) => text.slice(0, at) + text.slice(n % text.length),
  // A JSON value becomes another, of the same length where it can, so that offsets stay right.
  (text, at, n) => {
    const values = [...text.matchAll(/(?<=[:[,(] ?)(\d+|"[^"]*"(?!:)|\[[^[\]]*\]|true|false|null)/g)];
    const { index = 0, 0: old = '' } = values[at % values.length] ?? {};
    return text.slice(0, index) + TOKENS[n % TOKENS.length].padEnd(old.length) + text.slice(index + old.length);
  },
];

await selectBackend('cpu');
const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-fuzz-'));
cpSync(DATA, scratch, { recursive: true });

async function fuzz(format) {
  const targets = readdirSync(join(scratch, format))
    .sort()
    .flatMap((name) => {
      const path = join(scratch, format, name);
      const files = statSync(path).isFile() ? [''] : readdirSync(path, { recursive: true }).sort();
      return files.filter((file) => statSync(join(path, file)).isFile()).map((file) => [path, join(path, file)]);
    });
  const numbers = fc.noBias(fc.tuple(fc.nat(), fc.nat(), fc.nat(), fc.nat()));
  const problems = new Set();
  for (const [target, damage, at, n] of fc.sample(numbers, { seed: Number(seed), numRuns: Number(rounds) })) {
    const [path, file] = targets[target % targets.length];
    const text = readFileSync(file, 'latin1');
    writeFileSync(file, DAMAGES[Math.min(damage % 8, 5)](text, at % (text.length || 1), n), 'latin1');
    try {
      (await load(path, { onNotice() {} })).dispose();
    } catch (error) {
      if (
        error.name !== 'FileError' ||
        !error.message.includes(path) ||
        ACCIDENT.test(error.message.replace(/ is damaged.*/, ''))
      )
        problems.add(`${file.slice(scratch.length)}: ${error.message.replace(path, '')}`);
    }
    writeFileSync(file, text, 'latin1');
  }
  assert.equal(problems.size, 0, [...problems].join('\n'));
  assert.equal(tf.memory().numTensors, 0);
}

for (const format of named.length > 0 ? named : FORMATS) test(format, () => fuzz(format));
after(() => rmSync(scratch, { recursive: true }));
