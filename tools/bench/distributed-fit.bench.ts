import { writeFileSync } from 'node:fs';
import { RandomStream } from '@tensorweave/host';
import { isInstalled, runProgram, runRanks, type Outcome } from '../testing/programs.js';
import type { RankCost } from './distributed/one-rank.js';
import { outputOf, script, speedUps } from './distributed/processes.js';
import type { Section } from './harness.js';
import { inScratch } from './scratch.js';

const JOBS = [
  { rows: 100_000, columns: 24, units: 64, epochs: 5 },
  { rows: 200_000, columns: 24, units: 96, epochs: 3 },
];
type Job = (typeof JOBS)[number];
const BIN = script('../../../../packages/cli/bin/tensorweave.js');
const MOST_RANKS = 64;
/** Assumed, not measured. */
const NETWORKS = {
  '10 Gbit/s, 30 µs': { bytesPerSecond: 1.25e9, latency: 30e-6 },
  '100 Gbit/s, 2 µs': { bytesPerSecond: 12.5e9, latency: 2e-6 },
};

/** Each column is a noisy copy of the one before. */
function syntheticCsv({ rows, columns }: Job): string {
  const stream = new RandomStream(0);
  const lines = [Array.from({ length: columns }, (_, i) => `c${i}`).join()];
  for (let row = 0; row < rows; row++) {
    let level = 0;
    const next = (): number => (level = (level + Math.floor(16 * stream.uniform() ** 3)) % 16);
    lines.push(Array.from({ length: columns }, next).join());
  }
  return lines.join('\n');
}

async function secondsFor(...programs: (() => Promise<Outcome>)[]): Promise<number> {
  const start = performance.now();
  await Promise.all(programs.map((program) => outputOf(program())));
  return (performance.now() - start) / 1000;
}

/** Each sum is a small all-reduce, and then a reduce-scatter and an all-gather, by recursive halving and doubling. */
function estimate(whole: number, { seconds, messages, bytes }: RankCost): Section {
  const shared = ((whole - seconds) * MOST_RANKS) / (MOST_RANKS - 1);
  const rows = [2, 4, 8, 16, 32, MOST_RANKS].map((ranks) => {
    const compute = whole - shared + shared / ranks;
    const onNetworks = Object.entries(NETWORKS).map(([name, { bytesPerSecond, latency }]) => {
      const network = 3 * Math.log2(ranks) * messages * latency + (2 * (1 - 1 / ranks) * bytes) / bytesPerSecond;
      return [name, whole / (compute + network)];
    });
    return { ranks, 'compute (s)': compute, ...Object.fromEntries(onNetworks) };
  });
  const measured = `${(whole - shared).toFixed(2)} s on every rank, ${shared.toFixed(2)} s shared, ${messages} sums of ${(bytes / 1e6).toFixed(0)} MB in all`;
  return { title: `ESTIMATED speed-up, from ${measured}`, rows };
}

function measure(job: Job): Promise<Section[]> {
  const { rows, columns, units, epochs } = job;
  return inScratch(async (path) => {
    const table = path('table.csv');
    writeFileSync(table, syntheticCsv(job));
    const fit = (out: string): string[] => [
      BIN,
      'fit',
      table,
      '--out',
      path(out),
      `--units=${units}`,
      `--epochs=${epochs}`,
      '--threads=1',
    ];
    const plain = (out: string) => () => runProgram(process.execPath, fit(out));
    const alone = await secondsFor(plain('a'));
    const twice = await secondsFor(plain('a'), plain('b'));
    const shared = await secondsFor(() => runRanks(2, [...fit('c'), '--distributed']));
    const args = [script('one-rank.js'), table, ...[MOST_RANKS, units, epochs].map(String)];
    const cost = JSON.parse(await outputOf(runProgram(process.execPath, args))) as RankCost;
    const title = `The fit command on 2 ranks of one thread: ${rows} rows, ${columns} columns, ${units} units, ${epochs} epochs`;
    return [{ title, rows: [speedUps(alone, twice, shared)] }, estimate(alone, cost)];
  });
}

export default async function run(): Promise<Section[]> {
  const sections: Section[] = [];
  for (const job of isInstalled('mpiexec', 'mpich') ? JOBS : []) sections.push(...(await measure(job)));
  return sections;
}
