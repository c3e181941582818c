import { bareName, DataError } from '@tensorweave/host/internal';
import { read, type Sheet, type Workbook } from 'hucre';
import { encodeUtf8, memorySource, type ByteSource } from '../core/bytes.js';
import { messageOf, quote } from '../core/errors.js';
import type { TextOptions } from '../core/options.js';
import { utf8Chunks, type TextChunk } from '../core/text-encoding.js';
import { readStart } from '../csv/delimiter.js';
import { inQuotes } from '../csv/escape.js';
import { layoutOf, type Grid } from '../csv/layout.js';
import { dateText, hasTime, valuesOf, type Value } from './cells.js';

export interface SheetGrid extends Grid {
  readonly workbook: Workbook;
  readonly sheet: Sheet;
  /** The column of the sheet, from 0, at which the grid starts. */
  readonly firstColumn: number;
}

export function readWorkbook(source: ByteSource): Promise<Workbook> {
  return read(source.read(0, source.size), { readStyles: true }).catch((cause: Error) => {
    if (cause.name === 'EncryptedFileError')
      throw new DataError('it is not a workbook without a password. Save it as one.');
    throw new DataError(`it cannot be read as a workbook (${messageOf(cause)}). Save the sheet as CSV.`, { cause });
  });
}

/** One sheet of an `.xlsx`, `.xlsb`, `.xls` or `.ods` file. A line of the grid is a row of the sheet. */
export async function openSheet(source: ByteSource, options: TextOptions): Promise<SheetGrid> {
  const workbook = await readWorkbook(source);
  const { sheet, notice } = chooseSheet(workbook.sheets, options.sheet);
  const values = valuesOf(sheet, workbook.dateSystem === '1904');
  let [firstColumn, end] = [Infinity, 0];
  for (const row of values) {
    const first = row.findIndex(isValue);
    if (first >= 0) [firstColumn, end] = [Math.min(firstColumn, first), Math.max(end, row.findLastIndex(isValue) + 1)];
  }
  if (end === 0) throw new DataError(`the sheet ${quote(sheet.name)} is empty.`);
  // Formatting alone makes no row.
  values.length = values.findLastIndex((row) => row.some(isValue)) + 1;
  const columns = Array.from({ length: end - firstColumn }, (_, place) => firstColumn + place);
  const timed = columns.map((column) => values.some((row) => hasTime(row[column])));
  const lineOf = (row: Value[]): string => columns.map((column, place) => cellText(row[column], timed[place])).join();
  const text = memorySource(encodeUtf8(values.map((row) => `${lineOf(row)}\n`).join('')), source.name);
  const chunks = (): Iterable<TextChunk> => utf8Chunks(text, { name: 'utf-8', start: 0 });

  const settled = { ...options, decimal: '.', escapeFormulas: false } as const;
  const reading = readStart(chunks, { delimiter: ',', skip: options.skip, countsRows: true }, settled);
  if (reading.table.length === 0) throw new DataError(`the sheet ${quote(sheet.name)} has no header and no rows.`);
  // The quotes are ours, so they do not keep the spaces around a name.
  const layout = layoutOf({ ...reading, table: reading.table.map((row) => ({ ...row, quoted: [] })) }, settled);
  const data = values.slice(layout.dataLine - 1);
  const holdsText = (column: number): boolean =>
    data.some((row) => isValue(row[column])) && data.every((row) => typeof (row[column] ?? '') === 'string');
  const textColumns = new Set(columns.flatMap((column, place) => (holdsText(column) ? [place] : [])));
  const named = notice && `${source.name}: ${notice}`;
  return { chunks, layout, options: settled, textColumns, notice: named, workbook, sheet, firstColumn };
}

/** As `openSheet`, without holding on to the workbook. */
export async function openSheetGrid(source: ByteSource, given: TextOptions): Promise<Grid> {
  const { chunks, layout, options, textColumns, notice } = await openSheet(source, given);
  return { chunks, layout, options, textColumns, notice };
}

const isValue = (value: Value | undefined): boolean => value !== null && value !== undefined;

function cellText(value: Value | undefined, withTime: boolean): string {
  if (value instanceof Date) return dateText(value, withTime);
  return typeof value === 'string' ? inQuotes(value) : String(value ?? '');
}

function chooseSheet(sheets: readonly Sheet[], wanted?: string | number): { sheet: Sheet; notice?: string } {
  const list = (some: readonly Sheet[]): string => some.map(({ name }) => quote(name)).join(', ');
  if (wanted !== undefined) {
    const sheet =
      sheets.find(({ name }) => name === wanted) ??
      sheets.find(({ name }) => typeof wanted === 'string' && bareName(name) === bareName(wanted)) ??
      sheets[Number(wanted) - 1];
    if (sheet) return { sheet };
    throw new DataError(`there is no sheet ${quote(String(wanted))}. It has: ${list(sheets)}.`);
  }
  const filled = sheets
    .map((sheet) => ({ sheet, values: sheet.rows.flat().filter(isValue) }))
    .filter(({ values }) => values.length > 0);
  const shown = filled.filter(({ sheet }) => !sheet.hidden && !sheet.veryHidden);
  const candidates = shown.length > 0 ? shown : filled;
  const most = Math.max(...candidates.map(({ values }) => values.length));
  // A cover or a list of contents is small, and nearly all text.
  const chosen = candidates.find(
    ({ values }) =>
      4 * values.length >= most || 5 * values.filter((value) => typeof value === 'number').length > values.length,
  );
  if (!chosen) throw new DataError('the workbook is empty.');
  const others = filled.filter((other) => other !== chosen).map(({ sheet }) => sheet);
  if (others.length === 0) return chosen;
  const some = list(others.slice(0, 8)) + (others.length > 8 ? ', …' : '');
  return {
    ...chosen,
    notice: `read the sheet ${quote(chosen.sheet.name)}. For another (${some}), set the option "sheet".`,
  };
}
