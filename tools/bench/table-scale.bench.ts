import { TableModel } from '@tensorweave/tables';
import type { Table } from '@tensorweave/host';
import { readTable } from '@tensorweave/io/tables';
import { getHeap } from '@tensorweave/kernels';
import { median, type Section } from './harness.js';
import { inScratch } from './scratch.js';
import { FLIGHTS, tensorweave } from './tables/commands.js';

const SIZES = [10_000, 100_000, 1_000_000];
const EPOCHS = 4;
const ROUNDS = 3;

/** The median seconds of the first tree's epochs, after its first. */
async function secondsPerEpoch(table: Table, valid: Table): Promise<number> {
  const ends: number[] = [];
  const enough = new AbortController();
  const onProgress = (): unknown => ends.push(performance.now()) === EPOCHS && enough.abort();
  await TableModel.fit(table, {
    valid,
    units: 32,
    epochs: EPOCHS,
    onProgress,
    onNotice: () => {},
    signal: enough.signal,
  }).catch((error: unknown) => {
    if (!enough.signal.aborted) throw error;
  });
  return median(ends.slice(1).map((end, epoch) => end - ends[epoch])) / 1000;
}

async function epochs(): Promise<Section> {
  const flights = await readTable(FLIGHTS, { rows: [0, Math.max(...SIZES)] });
  const times = SIZES.map((): number[] => []);
  const heaps: number[] = [];
  // The sizes take turns, since the machine's speed drifts.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, size] of SIZES.entries()) {
      times[i].push(await secondsPerEpoch(flights.slice(0, size), flights.slice(0, 100)));
      heaps[i] ??= getHeap().memory.buffer.byteLength;
    }
  }
  const rows = SIZES.map((size, i) => ({
    rows: size,
    'ms an epoch': 1000 * median(times[i]),
    'times the last': i > 0 ? median(times[i]) / median(times[i - 1]) : undefined,
    "engine's heap, MB": heaps[i] / 1e6,
  }));
  return { title: 'An epoch over the first rows of flights-3m, with 32 units', rows };
}

export default async function tableScale(): Promise<Section[]> {
  const rows = await inScratch((path) =>
    [
      ['fit', FLIGHTS, '--out', path('model')],
      ['score', path('model'), FLIGHTS, '--out', path('scores.csv')],
    ].map((argv) => {
      const { seconds, peakBytes } = tensorweave(...argv);
      return { command: argv[0], seconds, 'peak MB': peakBytes / 1e6 };
    }),
  );
  return [{ title: 'The command on flights-3m.parquet', rows }, await epochs()];
}
