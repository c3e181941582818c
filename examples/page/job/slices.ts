import type { Table } from '@tensorweave/tables';

/** Without a fraction, the work goes on for a time that is not known. */
export type OnProgress = (fraction?: number) => void;

const SLICE_CELLS = 10_000;

/** A table in parts, between which the worker answers the page's other questions. */
export async function* slices(table: Table, onProgress: OnProgress): AsyncGenerator<Table> {
  const rows = Math.ceil(SLICE_CELLS / table.names.length);
  for (let start = 0; start < table.numRows; start += rows) {
    onProgress(start / table.numRows);
    await new Promise((resolve) => setTimeout(resolve));
    yield table.slice(start, Math.min(table.numRows, start + rows));
  }
}
