// The files that a person takes away.
import type { Column } from '@tensorweave/host';
import { encodeTable, FileError, formatCsv, replaceCells, type EncodedFormat } from '@tensorweave/io/text';
import { Table, type Cell, type TableModel } from '@tensorweave/tables';
import { slices, type OnProgress } from './slices.js';
import type { Source } from './source.js';
import { spellerFor, type Spell } from './spelling.js';

/** Formats in which cells cannot be changed one by one, and what each is written as. */
const REWRITTEN: readonly (readonly [RegExp, EncodedFormat])[] = [
  [/\.json$/i, 'json'],
  [/\.(jsonl|ndjson)$/i, 'jsonl'],
  [/\.(parquet|pq)$/i, 'parquet'],
  [/\.(xls|xlsb|ods)$/i, 'xlsx'],
];

export const stemOf = (name: string): string => name.replace(/\.\w+$/, '');
export const fileOf = (bytes: Uint8Array | string, name: string): File => new File([bytes as BlobPart], name);

export const textColumn = (values: (string | null)[]): Column => ({ type: 'text', values });

/** As a spreadsheet opens it: with a byte-order mark, and with semicolons where numbers have commas. */
export function csvFile(table: Table, name: string, source?: Source): File {
  const delimiter = source?.table.origin?.decimal === ',' ? ';' : ',';
  return fileOf(`\uFEFF${formatCsv(table, { delimiter })}`, `${name}.csv`);
}

/** A column of its own type, with `fills` where they are not gaps. */
function filledColumn(name: string, own: Column, fills: ArrayLike<Cell>, spell: Spell): Column {
  if (own.type === 'text')
    return { ...own, values: own.values.map((cell, row) => (fills[row] === null ? cell : spell(name, fills[row]))) };
  const numberOf = (fill: Cell): number => Number(own.type === 'boolean' ? fill : spell(name, fill).replace(',', '.'));
  const values = own.values.map((cell, row) => (fills[row] === null ? cell : numberOf(fills[row])));
  const hasFraction = values.some((value) => Math.abs(value % 1) > 0);
  return { type: hasFraction ? 'float' : own.type, values };
}

export const cellsOf = (table: Table, name: string): Cell[] =>
  Array.from({ length: table.numRows }, (_, row) => table.cell(row, name));

/** The file with its gaps filled, in the form that it came in. */
export async function filledFile(model: TableModel, source: Source, onProgress: OnProgress): Promise<File> {
  const { name, bytes, table, options } = source;
  const spell = spellerFor(model, source);
  const columns = model.columns.map(({ name }) => name).filter((column) => table.has(column));
  const format = REWRITTEN.find(([extension]) => extension.test(name))?.[1];
  const stem = `${stemOf(name)}-filled`;
  const parts: Table[] = [];
  for await (const rows of slices(table, onProgress)) {
    const fills = model.imputations(rows);
    const changed = columns.map((column): [string, Column] => {
      const cells = cellsOf(fills, column);
      if (format) return [column, filledColumn(column, rows.column(column), cells, spell)];
      return [column, textColumn(cells.map((cell) => (cell === null ? null : spell(column, cell))))];
    });
    parts.push(format ? rows.withColumns(changed) : new Table(changed, rows));
  }
  if (format) return fileOf(await encodeTable(Table.concat(parts), format), `${stem}.${format}`);
  try {
    return fileOf(await replaceCells(bytes, parts, options), stem + name.slice(stemOf(name).length));
  } catch (error) {
    // ARFF, and columns that are lined up by position, have no room for a new cell.
    if (!(error instanceof FileError)) throw error;
    const fills = Table.concat(parts);
    const merged = (column: string): Cell[] =>
      cellsOf(fills, column).map((fill, row) => fill ?? source.spelled.cell(row, column));
    return csvFile(
      source.spelled.withColumns(columns.map((column) => [column, merged(column)] as const)),
      stem,
      source,
    );
  }
}

/** A name for an added column that none of the file's own has. */
export const freeName = (name: string, source: Source): string =>
  source.table.has(name) ? freeName(`${name} (added)`, source) : name;
