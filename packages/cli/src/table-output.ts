import type { Table } from '@tensorweave/host';
import { formatCsv, writeFileAtomic, type CsvWriteOptions } from '@tensorweave/io/tables';
import { UsageError, type Arguments, type Flags } from './command.js';
import type { Terminal } from './terminal.js';

export const ESCAPE_FLAG: Flags = {
  'no-escape': { help: "do not put ' before text that a spreadsheet would run as a formula" },
};

export const OUTPUT_FLAGS: Flags = {
  out: { value: 'FILE', help: 'write the CSV to FILE, whole or not at all (default: stdout)' },
  ...ESCAPE_FLAG,
};

/** Writes the batches as one CSV as they come. `style` is read after the first batch, which may settle it. */
export async function writeCsv(
  batches: Iterable<Table> | AsyncIterable<Table>,
  args: Arguments,
  terminal: Terminal,
  style: CsvWriteOptions = {},
): Promise<void> {
  async function* pieces(): AsyncGenerator<string> {
    let { header = true } = style;
    for await (const table of batches) {
      yield formatCsv(table, { ...style, header, escapeFormulas: !args.has('no-escape') });
      header = false;
    }
  }
  const path = args.text('out');
  if (path && /\.(jsonl?|parquet|arrow|feather|npz|h5|zarr|safetensors|xlsx?)$/i.test(path)) {
    throw new UsageError(`--out writes CSV, so name it .csv. "tensorweave convert" makes other formats.`);
  }
  if (path !== undefined) return writeFileAtomic(path, pieces());
  for await (const piece of pieces()) await terminal.write(piece);
}
