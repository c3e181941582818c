// What text columns cost as a table grows: memory in `convert` and `score`, and time in `appendMemmap`.
import { selectBackend } from '@tensorweave/backend';
import { RandomStream, Table } from '@tensorweave/host';
import { appendMemmap, loadMemmap, save, writeTable } from '@tensorweave/io';
import { TensorDict } from '@tensorweave/tensordict';
import { median, type Section } from './harness.js';
import { inScratch } from './scratch.js';
import { tensorweave } from './tables/commands.js';

const SMALL = Number(process.env.ROWS ?? 300_000);
const BATCH = 10_000;
const TARGETS = { memmap: 'rows', zarr: 'rows.zarr', HDF5: 'rows.h5', Parquet: 'rows.parquet' };

function* orders(count: number): Generator<Table> {
  const stream = new RandomStream(1);
  const column = <T>(cell: (u: number) => T): T[] => Array.from({ length: BATCH }, () => cell(stream.uniform()));
  for (let row = 0; row < count; row += BATCH) {
    yield new Table({
      order: column((u) => `order-${Math.floor(u * 2 ** 40).toString(36)}`),
      town: column((u) => `Town number ${Math.floor(40 * u * u)}`),
      status: column((u) => (u < 0.05 ? null : ['open', 'shipped', 'returned'][Math.floor(3 * u)])),
      items: column((u) => Math.ceil(9 * u)),
      price: column((u) => Math.round(1e4 * u) / 100),
    });
  }
}

async function commands(path: (name: string) => string): Promise<Section> {
  await writeTable(orders(BATCH), path('rows.csv'));
  tensorweave('fit', path('rows.csv'), '--out', path('model'), '--units', '8');
  const jobs = Object.entries(TARGETS).flatMap(([format, name]): [string, string[]][] => [
    [`convert CSV to ${format}`, ['convert', path('rows.csv'), path(name)]],
    [`score from ${format}`, ['score', path('model'), path(name), '--out', path('scores.csv')]],
  ]);
  const runs = [];
  for (const count of [SMALL, 10 * SMALL]) {
    await writeTable(orders(count), path('rows.csv'));
    runs.push(jobs.map(([, argv]) => tensorweave(...argv)));
  }
  const [small, large] = runs;
  const rows = jobs.map(([work], i) => ({
    work,
    MB: small[i].peakBytes / 1e6,
    'MB, 10 times the rows': large[i].peakBytes / 1e6,
    ratio: large[i].peakBytes / small[i].peakBytes,
    'seconds, 10 times the rows': large[i].seconds,
  }));
  return { title: `Peak memory with ${SMALL} rows of three text columns and two of numbers`, rows };
}

async function appends(path: string): Promise<Section> {
  const rowsOf = (count: number): TensorDict =>
    new TensorDict(
      { x: new Float32Array(count), text: Array.from({ length: count }, (_, i) => `note ${i}`) },
      { batchSize: [count] },
    );
  using added = rowsOf(1000);
  async function milliseconds(folder: Parameters<typeof appendMemmap>[0]): Promise<number> {
    const times = [];
    for (let call = 0; call < 21; call++) {
      const start = performance.now();
      await appendMemmap(folder, added);
      times.push(performance.now() - start);
    }
    return median(times);
  }
  const rows = [];
  for (const count of [10_000, 100_000, 1_000_000]) {
    using all = rowsOf(count);
    await save(all, path);
    const byPath = await milliseconds(path);
    using open = await loadMemmap(path);
    rows.push({ rows: count, 'ms, by path': byPath, 'ms, to an open tensordict': await milliseconds(open) });
  }
  return { title: 'An append of 1,000 rows with a text column', rows };
}

export default async function textColumns(): Promise<Section[]> {
  await selectBackend('cpu');
  return inScratch(async (path) => [await appends(path('buffer')), await commands(path)]);
}
