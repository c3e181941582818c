import { decodeUtf8 } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { TextOptions } from '../core/options.js';
import type { TextChunk } from '../core/text-encoding.js';
import { isGapWord } from './numbers.js';
import { CsvRows, type Dialect } from './rows.js';

/** Where the table is in a CSV file, and how it is written. */
export interface Layout extends Dialect {
  readonly names: readonly string[];
  /** Rows that start on this line or later are data. */
  readonly dataLine: number;
  readonly notices: readonly (readonly [line: number, text: string])[];
}

interface Row {
  readonly cells: string[];
  readonly quoted: boolean[];
  readonly line: number;
}

/** One way to read the start of the file. */
interface Reading extends Dialect {
  readonly titles: Row[];
  readonly table: Row[];
}

/** On a tie the earlier wins: `1,5;2,5` is two numbers, and text holds commas more often than the others. */
const DELIMITERS = ['\t', ';', '|', ','];
const SAMPLE_ROWS = 200;

const isFilled = (cell: string): boolean => cell.trim() !== '';
const isNumeric = (cell: string): boolean => /^\s*[+-]?\d+([.,]\d+)?\s*$/.test(cell);

/** Finds the delimiter, the titles and the header from the first rows. `chunks` opens the text again for each try. */
export function detectLayout(chunks: () => Iterable<TextChunk>, name: string, options: TextOptions): Layout {
  const [{ bytes }] = chunks();
  const declared = /^"?sep=([^\r\n"])"?[,;\t|]*[\r\n]/i.exec(String.fromCharCode(...bytes.subarray(0, 200)));
  const given = options.delimiter ?? declared?.[1];
  // eslint-disable-next-line no-control-regex
  if (given !== undefined && !/^(?!["\r\n])[\x01-\x7f]$/.test(given)) {
    throw new Error(`the delimiter must be one ASCII character, not ${quote(given)}.`);
  }
  const read = (delimiter: string, spaced = false): Reading => {
    const rows = sample(chunks(), { delimiter, spaced }).filter(({ line }) => !declared || line > 1);
    const start = tableStart(rows, options.header !== false);
    return { delimiter, spaced, titles: rows.slice(0, start), table: rows.slice(start) };
  };
  const notices: [number, string][] = [];
  const present = DELIMITERS.filter((delimiter) => delimiter === ',' || bytes.includes(delimiter.charCodeAt(0)));
  const readings = (given ? [given] : present).map((delimiter) => {
    const plain = read(delimiter);
    const padded = plain.table[0]?.cells.slice(1) ?? [];
    return padded.length > 0 && padded.every((cell) => cell.startsWith(' ')) && delimiter !== ' '
      ? read(delimiter, true)
      : plain;
  });
  let reading = readings.reduce((best, other) => (fit(other) > fit(best) ? other : best));
  if (!given && fit(reading) === 0) reading = readings[readings.length - 1];
  if (!given && isColumnOfDecimalCommas(reading)) {
    reading = read(';');
    notices.push([reading.table[0].line, 'read as one column of numbers with decimal commas.']);
  }

  const [first] = reading.table;
  if (!first) {
    new CsvRows(reading).splitAll(chunks(), name).next(); // a fault in the first row is the better message
    throw new Error(decodeUtf8(bytes).trim() ? 'it has no header and no rows.' : 'the file is empty.');
  }
  checkLimit('entries', first.cells.length, `it has ${first.cells.length} columns`);
  for (const { cells, line } of reading.titles)
    notices.push([line, `skipped the title ${quote(cells.find(isFilled) ?? '')}.`]);
  const { delimiter, spaced } = reading;
  if (options.header === false) {
    const dataLine = (reading.titles.at(-1)?.line ?? (declared ? 1 : 0)) + 1;
    return { delimiter, spaced, names: first.cells.map((_, i) => String(i)), dataLine, notices };
  }
  if (first.cells.every(isNumeric) && first.cells.some((cell, i) => cell !== String(i))) {
    notices.push([first.line, 'the header is all numbers. If it is data, use --no-header (header: false).']);
  }
  if (hasSecondHeader(reading.table)) {
    const text =
      'this row has no number above columns of numbers, so they are text. Delete it if it holds units; if it holds the names, delete the row above.';
    notices.push([reading.table[1].line, text]);
  }
  return { delimiter, spaced, names: columnNames(first), dataLine: first.line + 1, notices };
}

/** The first rows that have a filled cell. A fault ends the sample, and is reported when the file is read. */
function sample(chunks: Iterable<TextChunk>, dialect: Dialect): Row[] {
  const rows = new CsvRows(dialect);
  const found: Row[] = [];
  try {
    for (const pieces = rows.splitAll(chunks, ''); found.length < 10 && !pieces.next().done;) {
      for (let row = 0; row < rows.count && found.length < SAMPLE_ROWS; row++) {
        if (rows.isEmpty(row)) continue;
        const cells = rows.cells(row);
        found.push({
          cells,
          quoted: cells.map((_, i) => rows.isQuoted(rows.firstCells[row] + i)),
          line: rows.lines[row],
        });
      }
    }
  } catch (error) {
    if (!rows.fault) throw error;
  }
  return found;
}

/** How many leading rows are titles: comments, or rows with one filled cell above a wider table. */
function tableStart(rows: readonly Row[], hasHeader: boolean): number {
  const width = rows.at(-1)?.cells.length;
  const start = rows.findIndex(({ cells }) => {
    if (cells[0].startsWith('#') && cells.length !== width) return false;
    // A full-width row can be data with gaps, or the header of a pandas series with its unnamed index.
    if (cells.length > 1 && (!hasHeader || (cells.length === 2 && !isFilled(cells[0])))) return true;
    return cells.filter(isFilled).length > 1;
  });
  if (start <= 0) return 0;
  const wide = rows.slice(start).filter(({ cells }) => cells.length === rows[start].cells.length).length;
  // Otherwise it is one column, in which a few cells hold the delimiter.
  if (wide < 2 || 2 * wide <= rows.length - start) return 0;
  // Or its second column has no name, and no value in the first rows.
  return start > 20 || (start > 1 && rows.slice(1, start).every(({ cells }) => isNumeric(cells[0]))) ? 0 : start;
}

/** The share of the sample that is a table of even width, with width as a tie-break; 0 for a single column. */
function fit({ titles, table }: Reading): number {
  const width = table[0]?.cells.length ?? 0;
  if (width < 2) return 0;
  const even = table.filter(({ cells }) => cells.length === width).length;
  // Numbers cut in two by a wrong delimiter leave a cell such as `5;2`.
  const torn = table.some(({ cells }) => cells.some((cell) => /^\d+[;\t|]-?\d+$/.test(cell)));
  return even / (table.length + titles.length) + (torn ? 0 : Math.min(width, 100) / 1e5);
}

/** `price`, `1,5`, `2,25` is not a title above a table whose header is `1` and `5`. */
function isColumnOfDecimalCommas({ delimiter, titles, table }: Reading): boolean {
  const [header, ...rows] = [...titles, ...table];
  if (delimiter !== ',' || header?.cells.length !== 1 || isNumeric(header.cells[0])) return false;
  return rows.some(({ cells }) => cells.length === 2) && rows.every(({ cells }) => isNumeric(cells.join()));
}

/** Whether the row under the header is words wherever the others are numbers, as units or a second header are. */
function hasSecondHeader([, second, ...rows]: readonly Row[]): boolean {
  if (rows.length < 3) return false;
  const above = second.cells.filter((_, i) => {
    const cells = rows.map((row) => row.cells[i] ?? '').filter((cell) => !isGapWord(cell));
    return cells.length >= 2 && cells.every(isNumeric);
  });
  const words = above.filter((cell) => !isGapWord(cell));
  return words.length > 0 && words.every((cell) => !/^\W*\d|^[+-]?inf/i.test(cell));
}

function columnNames({ cells, quoted }: Row): string[] {
  const given = cells.map((cell, i) => (isFilled(cell) ? (quoted[i] ? cell : cell.trim()) : `Unnamed: ${i}`));
  const taken = new Set(given);
  const repeats = new Map<string, number>();
  return given.map((name) => {
    let count = repeats.get(name) ?? 0;
    while (count > 0 && taken.has(`${name}.${count}`)) count++;
    repeats.set(name, count + 1);
    return count === 0 ? name : `${name}.${count}`;
  });
}
