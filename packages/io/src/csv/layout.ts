import { DataError } from '@tensorweave/host/internal';
import { decodeUtf8, type ByteSource } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { TextOptions } from '../core/options.js';
import { encodingOf, utf8Chunks, type TextChunk, type TextEncoding } from '../core/text-encoding.js';
import { bestReading, type Chunks, type Reading } from './delimiter.js';
import { headerOf } from './header-block.js';
import { columnNames, firstRowKind, hasSecondHeader } from './header.js';
import { CsvRows, type Dialect } from './rows.js';
import { extentOf, isFilled, type Row } from './sample.js';

export type LineNotice = readonly [line: number, text: string];

/** Where the table is in delimited text, and how it is written. */
export interface Layout {
  readonly dialect: Dialect;
  readonly names: readonly string[];
  /** The places of the columns whose header cell is empty. */
  readonly unnamed: readonly number[];
  /** Rows that start on this line or later are data. */
  readonly dataLine: number;
  /** Set when the format allows no notes and no short rows, and every line that is not blank is a row. */
  readonly isExact?: boolean;
  readonly notices: readonly LineNotice[];
}

/** A table as delimited text. Sheets and ARFF become one too, so that all share the rules for layout and types. */
export interface Grid {
  /** Each pass may open the file anew, and so brings its source. */
  chunks(source: ByteSource): Iterable<TextChunk>;
  readonly layout: Layout;
  /** The caller's options, with what the format settles. */
  readonly options: TextOptions;
  /** The places of the columns that the format declares as text. */
  readonly textColumns?: ReadonlySet<number>;
  readonly notice?: string;
}

export function openCsv(source: ByteSource, options: TextOptions): Grid & { readonly encoding: TextEncoding } {
  const encoding = encodingOf(source, options);
  const chunks: Chunks = () => utf8Chunks(source, encoding);
  const reading = bestReading(chunks, options);
  if (reading.table.length === 0) {
    for (const pieces = new CsvRows(reading.dialect).splitAll(chunks(), source.name); !pieces.next().done;);
    const [{ bytes }] = chunks();
    throw new DataError(decodeUtf8(bytes).trim() ? 'it has no header and no rows.' : 'the file is empty.');
  }
  const layout = layoutOf(reading, options);
  return { chunks: (opened) => utf8Chunks(opened, encoding), layout, options, encoding, notice: encoding.notice };
}

/** The names and the first line of data, from a reading that has a row. */
export function layoutOf({ dialect, notes, table, headerRows = 1, notice }: Reading, options: TextOptions): Layout {
  const [first] = table;
  checkLimit('entries', first.cells.length, `it has ${first.cells.length} columns`);
  const notices: LineNotice[] = notice ? [[first.line, notice]] : [];
  if (notes.length > 0) {
    const what = `${quote(notes[0].cells.find((cell) => isFilled(cell)) ?? '')}${notes.length > 1 ? ` and ${notes.length - 1} more` : ''}`;
    const text = `skipped the title ${what}. If the table does not start on line ${first.line}, set the option "skip" to the number of lines above it.`;
    notices.push([notes[0].line, text]);
  }
  const kind = options.header === false ? 'data' : options.header || headerRows > 1 ? 'names' : firstRowKind(table);
  if (kind === 'data') {
    if (options.header === undefined) notices.push([first.line, READ_AS_DATA]);
    const width = dialect.aligned ? first.cells.length : widthWithoutHeader(table);
    const names = Array.from({ length: width }, (_, place) => String(place));
    return { dialect, names, unnamed: [], dataLine: (notes.at(-1)?.line ?? 0) + 1, notices };
  }
  if (kind === 'unclear') notices.push([first.line, READ_AS_NAMES]);
  const block = table.slice(0, headerRows);
  const { row, line } = headerOf(block);
  const [last, next] = table.slice(headerRows - 1);
  const isRuled = dialect.aligned !== undefined && /^[-=+]{3}[-=+\s]*$/.test(next?.cells.join('') ?? '');
  if (headerRows > 1) {
    const names = line ? `with the names on line ${line}` : 'whose cells are joined';
    const text = `lines ${first.line} to ${last.line} are read as the header, ${names}. To take one line for the names and all under it for data, set the option "skip" to the number of lines above it.`;
    notices.push([first.line, text]);
  } else if (!isRuled && hasSecondHeader(table)) {
    const text = `this row has no number above columns of numbers, so they are text. Delete it if it holds units; if it holds the names, set the option "skip" to ${next.line - 1}.`;
    notices.push([next.line, text]);
  }
  const header = hasRowNames(table) ? { cells: ['', ...row.cells], quoted: [false, ...row.quoted] } : row;
  return {
    dialect,
    names: columnNames(header, options.escapeFormulas !== false),
    unnamed: header.cells.flatMap((cell, place) => (isFilled(cell) ? [] : [place])),
    dataLine: (isRuled ? next : last).line + 1,
    notices,
  };
}

const READ_AS_DATA =
  'this row looks like data, so the columns are named 0, 1, …, as with --no-header (header: false). If it holds names, use --header (header: true).';
const READ_AS_NAMES = 'this row is read as names, but may be data. If it is, use --no-header (header: false).';

/** The first row may be a short one, but a single long row is a fault. */
function widthWithoutHeader(table: readonly Row[]): number {
  const extents = table.map(extentOf).sort((a, b) => b - a);
  return Math.max(table[0].cells.length, extents[Math.ceil(table.length / 4)] ?? 0);
}

/** R's `write.table` starts each row with its name in quotes, and gives that column no header cell. */
function hasRowNames([header, ...rows]: readonly Row[]): boolean {
  const isNamed = (row: Row): boolean => row.quoted[0] && row.cells.length === header.cells.length + 1;
  const isLonger = rows.some((row) => extentOf(row) > header.cells.length);
  const areDistinct = new Set(rows.map(({ cells }) => cells[0])).size === rows.length;
  return isLonger && areDistinct && header.quoted.every(Boolean) && rows.every(isNamed);
}
