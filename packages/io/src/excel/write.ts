import { cellOf, type Column } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { writeXlsxStream, XLSX_MAX_ROWS_PER_SHEET, type CellValue } from 'hucre/xlsx';
import { quote } from '../core/errors.js';
import { shortestFloat32 } from '../core/number-text.js';
import { cellColumns, type TypedColumn } from '../csv/write.js';
import type { Batch } from '../stored/batches.js';
import { dateOf, hasTime } from './cells.js';

const [MOST_COLUMNS, MOST_CHARACTERS] = [16_384, 32_767];
const REMEDY = 'Save the table as CSV or Parquet.';

/** The bytes of a workbook with one sheet. Text is never a formula, and a column of ISO dates becomes one of dates. */
export async function* workbookPieces(batches: AsyncIterable<Batch>, header = true): AsyncGenerator<Uint8Array> {
  const iterator = batches[Symbol.asyncIterator]();
  let next = await iterator.next();
  const first = await cellColumns(next.value as Batch, 'A sheet');
  if (first.length > MOST_COLUMNS) throw new DataError(`a sheet holds at most ${MOST_COLUMNS} columns. ${REMEDY}`);
  const dates = first.map(([, column]) => datesOf(column));
  async function* rows(): AsyncGenerator<CellValue[]> {
    if (header) yield first.map(([name]) => name);
    for (let count = Number(header); !next.done; next = await iterator.next()) {
      const batch: Batch = next.value;
      if ((count += batch.numRows) > XLSX_MAX_ROWS_PER_SHEET) {
        throw new DataError(`a sheet holds at most ${XLSX_MAX_ROWS_PER_SHEET} rows. ${REMEDY}`);
      }
      const columns = await cellColumns(batch, 'A sheet');
      for (let row = 0; row < batch.numRows; row++) yield columns.map((column, i) => valueOf(column, row, !!dates[i]));
    }
  }
  const columns = first.map(([name], i) => ({
    width: Math.min(Math.max(name.length + 2, dates[i] ? 20 : 10), 40),
    numFmt: dates[i] && (dates[i].some(hasTime) ? 'yyyy-mm-dd hh:mm:ss' : 'yyyy-mm-dd'),
  }));
  const reader = writeXlsxStream(rows(), { name: 'Sheet1', columns }).getReader();
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) yield piece.value;
  } finally {
    await iterator.return?.();
  }
}

function datesOf(column: Column): Date[] | undefined {
  const texts = column.type === 'text' ? column.values.filter((text) => text !== null) : [];
  return texts.length > 0 && texts.every(dateOf) ? texts.map((text) => dateOf(text) as Date) : undefined;
}

function valueOf([name, column, dtype]: TypedColumn, row: number, isDate: boolean): CellValue {
  const cell = cellOf(column, row);
  if (typeof cell === 'number') {
    if (!Number.isFinite(cell)) return cell > 0 ? 'inf' : '-inf';
    return dtype === 'float32' ? shortestFloat32(cell) : cell;
  }
  if (typeof cell !== 'string') return cell;
  if (cell.length <= MOST_CHARACTERS) return (isDate && dateOf(cell)) || cell;
  throw new DataError(
    `a cell holds at most ${MOST_CHARACTERS} characters, and one of ${quote(name)} has more. ${REMEDY}`,
  );
}
