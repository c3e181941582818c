// The commands on tables that are large in other ways than rows: many columns, long cells, and keys that hardly recur.
import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { random } from '@tensorweave/host';
import type { Section } from './harness.js';
import { inScratch } from './scratch.js';
import { tensorweave } from './tables/commands.js';

/** Both widths get the same model, so that their times compare. */
const MODEL = ['--units', '8', '--epochs', '2'];

/** Each row has a level that all its cells share, and one cell in twenty is a gap. */
function writeWide(path: string, rows: number, columns: number): void {
  writeFileSync(path, `${Array.from({ length: columns }, (_, i) => `c${i}`).join()}\n`);
  for (let row = 0; row < rows; row++) {
    const [level, ...noise] = random.fillUniform(random.key(row), new Float32Array(columns + 1));
    appendFileSync(path, `${noise.map((u) => (u < 0.05 ? '' : Math.floor(40 * level + 20 * u))).join()}\n`);
  }
}

function writeLongCells(path: string, rows: number): void {
  writeFileSync(path, 'size,kind,text\n');
  const words = 'some words of a long text '.repeat(385);
  for (let row = 0; row < rows; row++) {
    appendFileSync(path, `${row % 20 === 7 ? '' : (row * 7919) % 100},${'abc'[row % 3]},${row} ${words}\n`);
  }
}

function measure(table: string, path: (name: string) => string): Record<string, ReturnType<typeof tensorweave>> {
  const [model, out] = [path('table.model'), ['--out', path('out.csv')]];
  return {
    fit: tensorweave('fit', table, '--out', model, ...MODEL),
    score: tensorweave('score', model, table, ...out),
    impute: tensorweave('impute', model, table, ...out),
    'impute --keep-format': tensorweave('impute', model, table, '--keep-format', ...out),
    sample: tensorweave('sample', model, '--count', '5000', ...out),
    convert: tensorweave('convert', table, path('out.parquet')),
  };
}

export default function (): Promise<Section[]> {
  return inScratch((path) => {
    const [narrow, wide, long] = ['narrow.csv', 'wide.csv', 'long.csv'].map(path);
    writeWide(narrow, 5000, 200);
    writeWide(wide, 5000, 2000);
    writeLongCells(long, 60_000);
    const [ofNarrow, ofWide, ofLong] = [narrow, wide, long].map((table) => measure(table, path));
    const megabytes = (table: string): string => `${Math.round(statSync(table).size / 1e6)} MB`;
    const usage = (
      command: string,
      { seconds, cpuSeconds, peakBytes }: (typeof ofWide)[string],
    ): Section['rows'][0] => ({
      command,
      seconds,
      'CPU seconds': cpuSeconds,
      'peak MB': peakBytes / 1e6,
    });
    return [
      {
        title: `5,000 rows of 2,000 columns (${megabytes(wide)})`,
        rows: Object.entries(ofWide).map(([command, used]) => ({
          ...usage(command, used),
          'time over 200 columns': used.seconds / ofNarrow[command].seconds,
          'CPU over 200 columns': used.cpuSeconds / ofNarrow[command].cpuSeconds,
        })),
      },
      {
        title: `60,000 rows with a text of 10 kB (${megabytes(long)})`,
        rows: Object.entries(ofLong).map(([command, used]) => usage(command, used)),
      },
    ];
  });
}
