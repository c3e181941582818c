import { Table, type Column } from '@tensorweave/host';
import { formatCsv, writeFileAtomic, writeTable, type CsvWriteOptions } from '@tensorweave/io/tables';
import { UsageError, type Arguments, type Flags } from './command.js';
import { checkDestination } from './destination.js';
import type { Terminal } from './terminal.js';

export const ESCAPE_FLAG: Flags = {
  'no-escape': { help: "do not put ' before text that a spreadsheet would run as a formula, nor take it off" },
};

export const OUTPUT_FLAGS: Flags = {
  out: { value: 'FILE', help: 'write CSV, or a workbook for .xlsx, to FILE, whole or not at all (default: stdout)' },
  ...ESCAPE_FLAG,
};

export interface OutputStyle extends CsvWriteOptions {
  /** Set when numbers come as text, spelled as in the user's file. */
  isSpelled?: boolean;
}

export const isWorkbook = (path: string): boolean => /\.xlsx$/i.test(path);

/** The file that `--out` names, unless that is stdout. */
export function outPath(args: Arguments): string | undefined {
  return args.text('out') === '-' ? undefined : args.text('out');
}

/** Refuses an `--out` that is no place for a table, or that is one of the `inputs`. */
export function checkOutput(args: Arguments, inputs: Readonly<Record<string, string | undefined>>): void {
  const path = outPath(args);
  if (path === undefined) return;
  if (
    /\.(jsonl?|ndjson|parquet|arrow|feather|np[yz]|h5|hdf5|zarr|safetensors|tdz|mds|memmap|xls|ods|arff|gz|zip)$/i.test(
      path,
    )
  ) {
    throw new UsageError(
      `--out writes CSV or a workbook, so name it .csv or .xlsx. "tensorweave convert" makes other formats.`,
    );
  }
  checkDestination(path, inputs);
}

/**
 * Writes the batches as they come, as one CSV or the workbook that `--out` names.
 * `style` is read after the first batch, which may settle it.
 */
export async function writeCsv(
  batches: Iterable<Table> | AsyncIterable<Table>,
  args: Arguments,
  terminal: Terminal,
  style: OutputStyle = {},
): Promise<void> {
  const path = outPath(args);
  if (path !== undefined && isWorkbook(path)) return writeTable(withNumbers(batches, style), path);
  const tabs = /\.tsv$/i.test(path ?? '') ? { delimiter: '\t' } : {};
  async function* pieces(): AsyncGenerator<string> {
    let later: CsvWriteOptions = {};
    for await (const table of batches) {
      yield formatCsv(table, { ...style, ...tabs, ...later, escapeFormulas: !args.has('no-escape') });
      later = { header: false };
    }
  }
  return writePieces(pieces(), args, terminal);
}

/** Writes to `--out`, whole or not at all, or else to stdout. */
export async function writePieces(
  pieces: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
  args: Arguments,
  terminal: Terminal,
): Promise<void> {
  const path = outPath(args);
  if (path !== undefined) return writeFileAtomic(path, pieces);
  for await (const piece of pieces) await terminal.write(piece);
}

/** In a sheet, plain numbers must be numbers. */
async function* withNumbers(
  batches: Iterable<Table> | AsyncIterable<Table>,
  style: OutputStyle,
): AsyncGenerator<Table> {
  const typed = (column: Column): Column => {
    const plain = style.delimiter === ';' ? /^-?(0|[1-9]\d{0,14})(,\d+)?$/ : /^-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]\d+)?$/;
    if (column.type !== 'text' || !column.values.every((text) => text === null || plain.test(text))) return column;
    return { type: 'float', values: Float64Array.from(column.values, (text) => Number(text?.replace(',', '.'))) };
  };
  for await (const table of batches) {
    yield style.isSpelled ? new Table(table.entries().map(([name, column]) => [name, typed(column)] as const)) : table;
  }
}
