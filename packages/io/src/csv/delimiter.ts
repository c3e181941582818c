// Finds what separates the cells, by reading the first rows in each way.
import { DataError } from '@tensorweave/host/internal';
import { decodeUtf8 } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import type { TextOptions } from '../core/options.js';
import type { TextChunk } from '../core/text-encoding.js';
import { spansOf, type Span } from './aligned.js';
import { headerBlock } from './header-block.js';
import { tableStart } from './header.js';
import type { Dialect } from './rows.js';
import {
  extentOf,
  filledCount,
  isWord,
  looksNumeric,
  numberColumns,
  SAMPLE_ROWS,
  sampleRows,
  usualWidth,
  type Row,
} from './sample.js';

/** One way to read the start of the file. */
export interface Reading {
  readonly dialect: Dialect;
  readonly notes: Row[];
  readonly table: Row[];
  /** How many of the table's rows are its header, if it has one. */
  readonly headerRows?: number;
  readonly notice?: string;
}

/** Opens the text, anew for each try. */
export type Chunks = () => Iterable<TextChunk>;

/** On a tie the earlier wins: `1,5;2,5` is two numbers, and text holds commas more often than the others. */
const DELIMITERS = ['\t', ';', '|', ','];
const LINED_UP = 'read as columns lined up with spaces. If it is one column, set the option "delimiter" to a comma.';

const isPlainNumber = (cell: string): boolean => /^\s*[+-]?\d+([.,]\d+)?\s*$/.test(cell);
const hasCell = (rows: readonly Row[], pattern: RegExp): boolean =>
  rows.some(({ cells }) => cells.some((cell) => pattern.test(cell)));

/** With the option `skip`, the table starts where that says. */
export function readStart(chunks: Chunks, dialect: Dialect, { header, skip }: TextOptions): Reading {
  const rows = sampleRows(chunks(), dialect);
  if (skip !== undefined) return { dialect, notes: [], table: rows };
  const first = tableStart(rows, header !== false);
  const block = header === false ? undefined : headerBlock(rows);
  // A full row of names further up is the header, and the words under it are data.
  const isUnder =
    block &&
    block.start > first &&
    rows[first].cells.every((cell) => isWord(cell)) &&
    rows[first].cells.length === rows[block.start].cells.length &&
    !rows[block.start].isApart;
  const { start, end } = block && block.end > first && !isUnder ? block : { start: first, end: first + 1 };
  return { dialect, notes: rows.slice(0, start), table: rows.slice(start), headerRows: end - start };
}

export function bestReading(chunks: Chunks, options: TextOptions): Reading {
  const [{ bytes }] = chunks();
  const declared = /^"?sep=([^\r\n"])"?[,;\t|]*[\r\n]/i.exec(String.fromCharCode(...bytes.subarray(0, 200)));
  const given = options.delimiter ?? declared?.[1];
  const skip = Math.max(options.skip ?? 0, declared ? 1 : 0);
  const aligned = (): Reading => alignedReading(chunks, decodeUtf8(bytes), skip, options);
  if (given === 'spaces') return aligned();
  // eslint-disable-next-line no-control-regex
  if (given !== undefined && !/^(?!["\r\n])[\x01-\x7f]$/.test(given)) {
    throw new DataError(`the delimiter must be one ASCII character or the word spaces, not ${quote(given)}.`);
  }
  const read = (delimiter: string): Reading => {
    const plain = readStart(chunks, { delimiter, skip }, options);
    const padded = plain.table[0]?.cells.slice(1) ?? [];
    const spaced = padded.length > 0 && padded.every((cell) => cell.startsWith(' ')) && delimiter !== ' ';
    return spaced ? readStart(chunks, { delimiter, skip, spaced }, options) : plain;
  };
  if (given) return read(given);
  const readings = DELIMITERS.filter((mark) => mark === ',' || bytes.includes(mark.charCodeAt(0))).map(read);
  const fits = readings.length > 1 ? readings.map(fit) : [0];
  const most = Math.max(...fits);
  const best = readings[most > 0 ? fits.indexOf(most) : readings.length - 1];
  if (isColumnOfDecimalCommas(best)) {
    return { ...read(';'), notice: 'read as one column of numbers with decimal commas.' };
  }
  // Tabs may be there to line columns up, too.
  const overflows = best.table.some((row) => extentOf(row) > best.table[0].cells.length);
  const hasSpaces = bytes.includes(32) || bytes.includes(9);
  const isDoubtful = (): boolean =>
    evenShare(best) < 0.5 || (best.dialect.delimiter === '\t' && overflows) || isTornBySpaces(best);
  const other = hasSpaces && isDoubtful() ? aligned() : undefined;
  return other && isLinedUp(other, best) ? { ...other, notice: LINED_UP } : best;
}

/** The share of the sample that is a table of even width, with width as a tie-break; 0 for a single column. */
function fit({ notes, table }: Reading): number {
  const width = table[0]?.cells.length ?? 0;
  if (width < 2) return 0;
  const worth = ({ cells }: Row): number => (cells.length === width ? 1 : cells.length > 1 ? 0.25 : 0);
  const even = table.reduce((sum, row) => sum + worth(row), 0);
  // Numbers cut in two by a wrong delimiter leave a cell such as `5;2`.
  const torn = hasCell(table, /^\d+[;\t|]-?\d+$/);
  return even / (table.length + notes.length) + (torn ? 0 : Math.min(width, 100) / 1e5);
}

/** The share of a table's rows that are as wide as its first; 0 for a single column. */
function evenShare({ table }: Reading): number {
  const width = table[0]?.cells.length ?? 0;
  return width < 2 ? 0 : table.filter(({ cells }) => cells.length === width).length / table.length;
}

function isTornBySpaces({ table }: Reading): boolean {
  const torn = table.filter(({ cells, quoted }) => cells.some((cell, i) => !quoted[i] && /\d {2,}-?\d/.test(cell)));
  return 2 * torn.length > table.length;
}

/** `price`, `1,5`, `2,25` is not a title above a table whose header is `1` and `5`. */
function isColumnOfDecimalCommas({ dialect, notes, table }: Reading): boolean {
  const [header, ...rows] = [...notes, ...table];
  if (dialect.delimiter !== ',' || header?.cells.length !== 1 || isPlainNumber(header.cells[0])) return false;
  return rows.some(({ cells }) => cells.length === 2) && rows.every(({ cells }) => isPlainNumber(cells.join()));
}

/** By position where wide gutters run through the table, which allows for gaps and for cells of several words. Else by word. */
function alignedReading(chunks: Chunks, text: string, skip: number, options: TextOptions): Reading {
  const read = (spans?: readonly Span[], from = 0): Reading => {
    const dialect = { delimiter: ' ', skip, aligned: { spans } };
    const rows = sampleRows(chunks(), dialect);
    const width = usualWidth(rows.slice(-50));
    const isTable = (row: Row, at: number): boolean =>
      row.line >= from && filledCount(row) > 1 && rows.slice(at, at + 3).every(({ cells }) => cells.length === width);
    const start = options.skip === undefined ? Math.max(rows.findIndex(isTable), 0) : 0;
    // R and pandas print no name above the labels of the rows.
    const above = rows[start - 1];
    if (
      above?.cells.length === width - 1 &&
      width > 2 &&
      !rows[start].isApart &&
      rows[start].cells.some((cell) => looksNumeric(cell))
    ) {
      const header = { ...above, cells: ['', ...above.cells], quoted: [false, ...above.quoted] };
      const isNames = !above.cells[0].startsWith('#') && above.cells.every((cell) => isWord(cell));
      if (isNames && options.header !== false)
        return { dialect, notes: rows.slice(0, start - 1), table: [header, ...rows.slice(start)] };
    }
    return { dialect, notes: rows.slice(0, start), table: rows.slice(start) };
  };
  const byWord = read();
  const lines = text.split(/\r\n?|\n/, skip + SAMPLE_ROWS + 1).slice(0, -1);
  // Notes under the table would close its gutters.
  const middle = (skip + lines.length) >> 1;
  const end = lines.findIndex((line, at) => at > middle && line.trim() === '');
  let [spans, from]: [Span[], number] = [[], 0];
  for (let at = skip; at <= (options.skip === undefined ? Math.min(skip + 20, middle - 1) : skip); at++) {
    const found = spansOf(lines.slice(at, end < 0 ? undefined : end));
    if (found.length > spans.length) [spans, from] = [found, at + 1];
  }
  if (spans.length < 2 || /[\t"]/.test(lines[middle] ?? '')) return byWord;
  const byPosition = read(spans, from);
  const areAlike = byWord.table.every((row, at) => row.cells.join('\n') === byPosition.table[at]?.cells.join('\n'));
  const joinsNumbers = hasCell(byPosition.table, /^[-+.\de]*\d +[-+.]*\d[-+.\de ]*$/i);
  return joinsNumbers || (areAlike && byWord.table.length === byPosition.table.length) ? byWord : byPosition;
}

/** Whether the spaces are more than those in a name, an amount with its unit, or `1 234 567`. */
function isLinedUp(reading: Reading, rival: Reading): boolean {
  const { dialect, notes, table } = reading;
  const isBetter =
    evenShare(rival) < 0.5 ? evenShare(reading) >= 0.8 : evenShare(reading) === 1 && table.length >= rival.table.length;
  // A long list of names has a few in a row with equally many words.
  const titles = notes.filter(({ cells }) => !cells[0].startsWith('#'));
  if (!isBetter || table.length < 3 || titles.length > table.length) return false;
  const width = table[0].cells.length;
  const numbers = numberColumns(table.slice(1)).filter((place) =>
    table.some(({ cells }) => looksNumeric(cells[place])),
  ).length;
  if (dialect.aligned?.spans) return numbers > 0 || (width > 2 && filledCount(table[0]) === width);
  const isOneName = notes.length === 1 && !table[0].isApart && table[0].cells.some((cell) => looksNumeric(cell));
  const areGroups = table.slice(1).every(({ cells }) => /^-?\d{1,3}( \d{3})+([.,]\d+)?$/.test(cells.join(' ')));
  const hasGutters = rival.table.slice(1).some(({ cells }) => /\S(?: {2}|\t)/.test(cells.join()));
  if (areGroups || (isOneName && !notes[0].cells[0].startsWith('#') && !hasGutters)) return false;
  return numbers >= 2 || (numbers === 1 && (hasGutters || (width > 2 && notes.length === 0)));
}
