import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TableModel } from '@tensorweave/tables/inference';
import { readTable } from '@tensorweave/io/tables';
import { isInstalled, runProgram, runRanks } from '../../../tools/testing/programs.js';

const BIN = join(__dirname, '../bin/tensorweave.js');
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-ranks-'));
afterAll(() => rmSync(folder, { recursive: true }));

const [header, ...rows] = readFileSync(join(__dirname, '../../../examples/demo/data/penguins.csv'), 'utf8')
  .trim()
  .split('\n');
const [TRAIN, TEST] = [false, true].map((isTest) => {
  const path = join(folder, `${isTest}.csv`);
  writeFileSync(path, [header, ...rows.filter((_, i) => (i % 5 === 0) === isTest)].join('\n'));
  return path;
});

const fit = (table: string, out: string) => [BIN, 'fit', table, '--out', join(folder, out), '--units=8', '--epochs=8'];

async function meanTestScore(model: string) {
  const scores = (await TableModel.fromBytes(readFileSync(join(folder, model)))).score(await readTable(TEST));
  return scores.reduce((sum, score) => sum + score, 0) / scores.length;
}

(isInstalled('mpiexec', 'mpich') ? describe : describe.skip)('fit --distributed', () => {
  it('gives the model of one process on 1, 2 and 3 ranks, and speaks once', async () => {
    await runProgram(process.execPath, fit(TRAIN, 'alone'));
    const expected = await meanTestScore('alone');
    for (const ranks of [1, 2, 3]) {
      const { status, stderr } = await runRanks(ranks, [...fit(TRAIN, `on${ranks}`), '--distributed']);
      expect(stderr).toMatch(/^Fitted 275 rows.*\nWrote .*\n$/);
      expect(status).toBe(0);
      expect(await meanTestScore(`on${ranks}`)).toBeCloseTo(expected, 3);
    }
  });

  it.each([
    ['another table', fit(TEST, 'never'), /^tensorweave fit: The ranks differ: the checksum of the table.*\n$/],
    ['another seed', [...fit(TRAIN, 'never'), '--seed=1'], /^tensorweave fit: The ranks differ.*\n$/],
    ['a pipe', fit('/dev/null', 'never'), /^tensorweave fit: Rank 1 failed: .*cannot be a pipe.*\n$/],
  ])('writes nothing when a rank has %s', async (_, other, message) => {
    const second = [':', '-n', '1', process.execPath, ...other, '--distributed'];
    const { status, stderr } = await runRanks(1, [...fit(TRAIN, 'never'), '--distributed', ...second]);
    expect(stderr).toMatch(message);
    expect(status).not.toBe(0);
    expect(existsSync(join(folder, 'never'))).toBe(false);
  });
});
