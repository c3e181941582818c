// readTable on CSV, beside pandas.read_csv, at two sizes.
import { appendFileSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { random } from '@tensorweave/host';
import { readTable } from '@tensorweave/io/tables';
import { runPeer, type Section } from './harness.js';

const BLOCK = 50_000;
const CITIES = ['Lisbon', 'Nairobi', 'São Paulo', '"Washington, D.C."', 'Osaka', 'Perth', 'Quito'];

/** Each gives the cells of a row from ten uniform numbers. */
const TABLES: Record<string, (u: number[], row: number) => unknown[]> = {
  'floats, 17 digits': (u) => u.map((x) => Math.log(x + 0.01)),
  'short numbers': (u) => u.map((x, i) => (i % 2 ? Math.floor(x * 1000) : (x * 100).toFixed(2))),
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

async function leastSeconds(path: string, rows: number): Promise<number> {
  let least = Infinity;
  for (let run = 0; run < 3; run++) {
    const start = performance.now();
    if ((await readTable(path)).numRows !== rows) throw new Error(`${path} was misread.`);
    least = Math.min(least, (performance.now() - start) / 1000);
  }
  return least;
}

export default async function (): Promise<Section[]> {
  const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-bench-'));
  try {
    const files = Object.entries(TABLES).flatMap(([table, cells], i) =>
      [BLOCK, 10 * BLOCK].map((rows) => {
        const path = join(scratch, `${i}-${rows}.csv`);
        writeCsv(path, cells, rows);
        return { table, rows, path };
      }),
    );
    const times: number[] = [];
    for (const { path, rows } of files) times.push(await leastSeconds(path, rows));
    const peer = runPeer<{ seconds: number }[]>(
      'time_csv.py',
      files.map(({ path }) => path),
    );
    const rows = files.map(({ table, rows, path }, i) => ({
      table,
      rows,
      MB: statSync(path).size / 1e6,
      'tensorweave ms': times[i] * 1000,
      'pandas ms': peer && peer[i].seconds * 1000,
      'times as fast': peer && peer[i].seconds / times[i],
      'time over a tenth': i % 2 ? times[i] / times[i - 1] : undefined,
    }));
    return [{ title: 'Reading CSV of 10 columns, least of three runs', rows }];
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
