// What the commands that fit a model share.
import type { ColumnType, TableFitOptions, TableFitProgress, TableModel } from '@tensorweave/tables';
import type { Column, Table } from '@tensorweave/host';
import type { Arguments, Flags } from './command.js';
import { counted, describeTrees } from './layout.js';
import { MISSING_FLAG, noticesTo, THREADS_FLAG } from './model.js';
import { readInput } from './table-input.js';
import type { Terminal } from './terminal.js';

export const FIT_FLAGS: Flags = {
  'no-relations': { help: 'do not look for orders, sums, lookups and the like' },
  effort: { value: 'normal|high', help: 'high takes up to ten times as long, for a better model' },
  type: {
    value: 'COLUMN=KIND',
    repeats: true,
    help: 'number, category, boolean, date, date-dmy, date-mdy or ignore',
  },
  ...MISSING_FLAG,
  'last-year': { value: 'YEAR', help: 'the latest year that a year of two digits stands for (default: chosen)' },
  seed: { value: 'N', help: 'default: 0' },
  units: { value: 'K', help: 'hidden states per column (default: chosen)' },
  epochs: { value: 'N', help: 'the most passes for each tree, before a few over all rows (default: chosen)' },
  ...THREADS_FLAG,
  device: { value: 'cpu|gpu', help: 'gpu trains the trees through WebGPU (default: cpu)' },
};

/** They stay for the whole fit, beside which reading a larger file again takes little time. */
const KEPT_BYTES = 32e6;

function bytesOf({ type, values }: Column): number {
  return type === 'text' ? values.reduce((bytes, text) => bytes + 24 + (text?.length ?? 0), 0) : values.byteLength;
}

/** Opens a file's batches for each pass. A file that is small enough in memory is read only once. */
export function passesOver(path: string, args: Arguments, terminal: Terminal): () => AsyncGenerator<Table> {
  const onProgress = (fraction: number): void => terminal.progress(fraction, `reading ${path}`);
  // Numbers are left to the model, which tells of one that never occurs.
  const missing = args.list('missing').filter((marker) => !/^-?[1-9]\d{0,9}$/.test(marker));
  let whole: Table[] | undefined;
  return async function* () {
    if (whole) return yield* whole;
    let [kept, bytes] = [[] as Table[], 0];
    for await (const table of readInput(path, args, terminal, { onProgress, missing })) {
      for (const [, column] of table.entries()) bytes += bytesOf(column);
      if (bytes > KEPT_BYTES) kept = [];
      else kept.push(table);
      yield table;
    }
    if (bytes <= KEPT_BYTES) whole = kept;
  };
}

export function fitOptions(args: Arguments, terminal: Terminal): TableFitOptions {
  const onProgress = ({ fraction, tree, epoch, epochs, train, valid = train }: TableFitProgress): void =>
    terminal.progress(fraction, `tree ${tree}, epoch ${epoch}/${epochs}, log-density ${valid.toFixed(3)}`);
  return {
    target: args.text('target'),
    relations: !args.has('no-relations'),
    seed: args.integer('seed'),
    units: args.integer('units', 1),
    epochs: args.integer('epochs', 1),
    effort: args.choice('effort', ['normal', 'high']),
    threads: args.integer('threads', 1),
    device: args.choice('device', ['cpu', 'gpu']),
    types: args.pairs('type', (text) => text.lastIndexOf('=')) as Record<string, ColumnType>,
    missing: args.list('missing'),
    decimal: args.choice('decimal', ['.', ',']),
    lastYear: args.integer('last-year', 100),
    onNotice: noticesTo(terminal),
    onProgress,
  };
}

export function summarise({ columns, training }: TableModel, seconds: number): string {
  const { rows, valid } = training;
  const size = `${counted(rows, 'row')} and ${counted(columns.length, 'column')}`;
  const quality = valid === undefined ? '' : `; mean log-density of validation rows ${valid.toFixed(3)}`;
  return `Fitted ${size} in ${seconds.toFixed(1)} s: ${describeTrees(training)}${quality}.`;
}
