import type { Column, HostDType, Table } from '@tensorweave/host';
import { DataError, showShape } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';
import { floatText } from '../core/number-text.js';
import type { Batch } from '../stored/batches.js';
import { columnsOf } from '../stored/table.js';
import { flatLeaves, refuseEmptyGroups } from '../stored/keys.js';
import { escapeFormula, inQuotes } from './escape.js';

export interface CsvWriteOptions {
  /** `false` leaves out the header, as for a later part of one file. */
  header?: boolean;
  /** The default is a comma. */
  delimiter?: string;
  /** By default, text that a spreadsheet would run as a formula gets a `'` in front. Numbers such as `-1,5` do not. */
  escapeFormulas?: boolean;
}

/** A table as CSV text, with a line feed after each row. Gaps are empty cells, and whole floats are written `2.0`. */
export function formatCsv(table: Table, options: CsvWriteOptions = {}): string {
  return formatColumns(table.entries(), table.numRows, options);
}

/** The text of a CSV file, a batch at a time. Nested keys are joined with dots. */
export async function* csvPieces(batches: AsyncIterable<Batch>, options: CsvWriteOptions): AsyncGenerator<string> {
  let { header } = options;
  for await (const batch of batches) {
    yield formatColumns(await cellColumns(batch, 'CSV'), batch.numRows, { ...options, header });
    header = false;
  }
}

/** The columns of a batch, for a format with one value in a cell. */
export async function cellColumns({ root, numRows }: Batch, format: string): Promise<TypedColumn[]> {
  refuseEmptyGroups(root);
  const columns: TypedColumn[] = [];
  for (const [name, leaf] of flatLeaves(root, '.')) {
    if (leaf.kind === 'array' && leaf.shape.length > 1) {
      throw new DataError(
        `${format} holds one value per cell, but ${quote(name)} has shape ${showShape(leaf.shape)}. Save it as Parquet or JSON Lines.`,
      );
    }
    const [[, column]] = await columnsOf(name, leaf, numRows);
    columns.push([name, column, 'dtype' in leaf ? leaf.dtype : undefined]);
  }
  return columns;
}

/** A column whose declared type is float32 is written with only the digits that this needs. */
export type TypedColumn = readonly [name: string, column: Column, dtype?: HostDType];

/** Whether a cell is short, and only of characters that need no quotes and start no formula. */
function isPlain(cell: string): boolean {
  if (cell.length > 24) return false;
  for (let i = 0; i < cell.length; i++) {
    const code = cell.charCodeAt(i);
    if (code < 46 || code > 122 || (code > 58 && code < 65)) return false;
  }
  return true;
}

function formatColumns(
  columns: readonly TypedColumn[],
  numRows: number,
  { header = true, delimiter = ',', escapeFormulas = true }: CsvWriteOptions,
): string {
  const text = (cell: string | null): string => {
    if (cell === null) return '';
    if (delimiter === ',' && isPlain(cell)) return cell;
    const safe = escapeFormulas ? escapeFormula(cell) : cell;
    // Other delimiters are quoted too, because readers guess which one a file uses.
    return /[",;|\t\r\n]|^\s|\s$/.test(safe) || safe.includes(delimiter) ? inQuotes(safe) : safe;
  };
  const writers = columns.map(([, column, dtype]): ((row: number) => string) => {
    if (column.type === 'text') return (row) => text(column.values[row]);
    return (row) => {
      const value = column.values[row];
      if (!Number.isFinite(value)) return Number.isNaN(value) ? '' : value > 0 ? 'inf' : '-inf';
      if (column.type === 'float') return floatText(value, dtype === 'float32');
      return String(column.type === 'boolean' ? value !== 0 : value);
    };
  });
  // Readers skip a row with no filled cell, so one of its gaps is spelled out.
  const spelled = columns.findIndex(([, column]) => column.type !== 'text');
  const gaps = columns.map((_, i) => (i === spelled ? 'NaN' : '')).join(delimiter) || '""';
  const lines = header ? [columns.map(([name]) => text(name)).join(delimiter)] : [];
  const cells = columns.map(() => '');
  const bare = cells.join(delimiter);
  for (let row = 0; row < numRows; row++) {
    for (let i = 0; i < cells.length; i++) cells[i] = writers[i](row);
    const line = cells.length === 1 ? cells[0] : cells.join(delimiter);
    lines.push(line === bare ? gaps : line);
  }
  return [...lines, ''].join('\n');
}
