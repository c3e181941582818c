import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runCommand } from './testing/command.js';

const folder = mkdtempSync(join(tmpdir(), 'tensorweave-cli-'));
const [TABLE, MODEL] = ['table.csv', 'table.model'].map((name) => join(folder, name));
afterAll(() => rmSync(folder, { recursive: true }));

async function tensorweave(...argv: string[]) {
  const { status, ...text } = await runCommand(...argv);
  expect(status).toBe(0);
  return text;
}

async function fit(header: string, line: (row: number) => string, ...flags: string[]) {
  writeFileSync(TABLE, [header, ...Array.from({ length: 40 }, (_, row) => line(row)), ''].join('\n'));
  return (await tensorweave('fit', TABLE, '--out', MODEL, '--units=2', '--epochs=1', ...flags)).stderr;
}

it('says one thing of numbers that the reader leaves as text', async () => {
  const notices = await fit('n,kind', (row) => `"1,${200 + 3 * row}",k${row % 2}`);
  expect(notices.split('\n').filter((line) => /["']n["']/.test(line))).toEqual([
    'Column "n" is read as numbers, taking "1,200" for 1200. If that is wrong, set --decimal.',
  ]);
});

it('reads a column with marks by the decimal mark of the others, and fills it alike', async () => {
  await fit('people;rate', (row) => `${row === 3 ? '.' : `12.${300 + (row % 5)}`};${row % 4},5`);
  expect((await tensorweave('query', MODEL, 'people')).stdout).toMatch(/mean,1230\d/);
  expect((await tensorweave('impute', MODEL, TABLE, '--keep-format')).stdout.split('\n')[4]).toMatch(
    /^12\.30\d(,\d+)?;3,5$/,
  );
});

it('moves years of two digits with --last-year, and shows spellings and gaps', async () => {
  const line = (row: number) => `${row % 4 ? `2${row % 9}/01/7${row % 3}` : ''},k${row % 2}`;
  expect(await fit('due,kind', line)).toMatch(/is 197\d-01-2\d.*--last-year/);
  expect(await fit('due,kind', line, '--last-year', '2099')).not.toMatch(/due/);
  expect((await tensorweave('query', MODEL, 'due')).stdout).toMatch(/mean,207/);
  for (const path of [TABLE, MODEL]) {
    expect((await tensorweave('inspect', path)).stdout).toMatch(/due .*date +as "2\d\/01\/7\d", day first +25% gaps/);
  }
});
