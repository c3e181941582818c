import type { Table } from '@tensorweave/host';
import { formatCsv, writeFileAtomic, type CsvWriteOptions } from '@tensorweave/io/tables';
import { UsageError, type Arguments, type Flags } from './command.js';
import { checkDestination } from './destination.js';
import type { Terminal } from './terminal.js';

export const ESCAPE_FLAG: Flags = {
  'no-escape': { help: "do not put ' before text that a spreadsheet would run as a formula" },
};

export const OUTPUT_FLAGS: Flags = {
  out: { value: 'FILE', help: 'write the CSV to FILE, whole or not at all (default: stdout)' },
  ...ESCAPE_FLAG,
};

/** The file that `--out` names, unless that is stdout. */
function outPath(args: Arguments): string | undefined {
  return args.text('out') === '-' ? undefined : args.text('out');
}

/** Refuses an `--out` that is no place for CSV, or that is one of the `inputs`. */
export function checkOutput(args: Arguments, inputs: Readonly<Record<string, string | undefined>>): void {
  const path = outPath(args);
  if (path === undefined) return;
  if (
    /\.(jsonl?|ndjson|parquet|arrow|feather|np[yz]|h5|hdf5|zarr|safetensors|tdz|mds|memmap|xlsx?|gz|zip)$/i.test(path)
  ) {
    throw new UsageError(`--out writes CSV, so name it .csv. "tensorweave convert" makes other formats.`);
  }
  checkDestination(path, inputs);
}

/** Writes the batches as one CSV as they come. `style` is read after the first batch, which may settle it. */
export async function writeCsv(
  batches: Iterable<Table> | AsyncIterable<Table>,
  args: Arguments,
  terminal: Terminal,
  style: CsvWriteOptions = {},
): Promise<void> {
  const path = outPath(args);
  const tabs = /\.tsv$/i.test(path ?? '') ? { delimiter: '\t' } : {};
  async function* pieces(): AsyncGenerator<string> {
    let { header = true } = style;
    for await (const table of batches) {
      yield formatCsv(table, { ...style, ...tabs, header, escapeFormulas: !args.has('no-escape') });
      header = false;
    }
  }
  if (path !== undefined) return writeFileAtomic(path, pieces());
  for await (const piece of pieces()) await terminal.write(piece);
}
