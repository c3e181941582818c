// readTable on CSV, beside pandas.read_csv, at two sizes. TENSORWEAVE_BASELINE names another built checkout to time too.
import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { random } from '@tensorweave/host';
import { readTable } from '@tensorweave/io/tables';
import { runPeer, type Section } from './harness.js';
import { inScratch } from './scratch.js';

const BLOCK = 50_000;
const CITIES = ['Lisbon', 'Nairobi', 'São Paulo', '"Washington, D.C."', 'Osaka', 'Perth', 'Quito'];

/** Each gives the cells of a row from ten uniform numbers. */
const TABLES: Record<string, (u: number[], row: number) => unknown[]> = {
  'floats, 17 digits': (u) => u.map((x) => Math.log(x + 0.01)),
  'short numbers': (u) => u.map((x, i) => (i % 2 ? Math.floor(x * 1000) : (x * 100).toFixed(2))),
  flags: (u) => u.map((x) => Number(x < 0.2)),
  'mixed, with gaps': (u, row) => [
    row,
    `user${row}`,
    CITIES[Math.floor(u[0] * CITIES.length)],
    new Date(1.7e12 + Math.floor(u[1] * 1000) * 86_400_000).toISOString().slice(0, 10),
    u[2] < 0.5 ? 'True' : 'False',
    ...u.slice(3, 8).map((x) => (x < 0.1 ? '' : (x * 1000).toFixed(3))),
  ],
};

function writeCsv(path: string, cells: (typeof TABLES)[string], rows: number): void {
  appendFileSync(path, 'a,b,c,d,e,f,g,h,i,j\n');
  for (let start = 0; start < rows; start += BLOCK) {
    const noise = random.fillUniform(random.key(start), new Float32Array(10 * BLOCK));
    const line = (i: number): string => cells([...noise.subarray(10 * i, 10 * i + 10)], start + i).join();
    appendFileSync(path, Array.from({ length: BLOCK }, (_, i) => `${line(i)}\n`).join(''));
  }
}

/** The readers take turns, since a shared machine's speed drifts. */
async function leastSeconds(readers: (typeof readTable)[], path: string, rows: number): Promise<number[]> {
  const least = readers.map(() => Infinity);
  for (let run = 0; run < 5; run++) {
    for (const [i, read] of readers.entries()) {
      const start = performance.now();
      if ((await read(path)).numRows !== rows) throw new Error(`${path} was misread.`);
      least[i] = Math.min(least[i], (performance.now() - start) / 1000);
    }
  }
  return least;
}

async function baselineReaders(): Promise<(typeof readTable)[]> {
  const checkout = process.env.TENSORWEAVE_BASELINE;
  return checkout ? [(await import(pathToFileURL(join(checkout, 'packages/io/dist/tables.js')).href)).readTable] : [];
}

export default function (): Promise<Section[]> {
  return inScratch(async (inFolder) => {
    const files = Object.entries(TABLES).flatMap(([table, cells], i) =>
      [BLOCK, 10 * BLOCK].map((rows) => {
        const path = inFolder(`${i}-${rows}.csv`);
        writeCsv(path, cells, rows);
        return { table, rows, path };
      }),
    );
    const readers = [readTable, ...(await baselineReaders())];
    const times: number[][] = [];
    for (const { path, rows } of files) times.push(await leastSeconds(readers, path, rows));
    const peer = runPeer<{ seconds: number }[]>(
      'time_csv.py',
      files.map(({ path }) => path),
    );
    const rows = files.map(({ table, rows, path }, i) => ({
      table,
      rows,
      MB: statSync(path).size / 1e6,
      'tensorweave ms': times[i][0] * 1000,
      'time over the baseline': times[i][0] / times[i][1] || undefined,
      'pandas ms': peer && peer[i].seconds * 1000,
      'times as fast': peer && peer[i].seconds / times[i][0],
      'time over a tenth': i % 2 ? times[i][0] / times[i - 1][0] : undefined,
    }));
    return [{ title: 'Reading CSV of 10 columns, least of five runs', rows }];
  });
}
