// Finds the notes under a table.
import type { CsvRows } from './rows.js';
import { filledCount, isFilled, isValue, isWord, numberColumns, rowAt, type Row } from './sample.js';

const MOST_NOTES = 500;
const SAMPLE_CELLS = 50_000;
/** `Source: census`, `Notes`, `1) Estimate`, `* Provisional`, `© Office`, a rule, or a Markdown fence. */
const LABEL =
  /^\s*(?:\p{L}[\p{L} ]{2,24}:(?:\s|$)|(?:data )?(?:sources?|(?:foot)?notes?|quelle|fuente|updated)\s*$|(?:\(?\w\)|\[\w\]|[*†‡#]+)\s*\p{L}+\s|©|copyright\b|(?:[-_=]{4,}|```)\s*$)/iu;

const wordCount = (cell = ''): number => cell.match(/\S+/g)?.length ?? 0;
const firstPlace = ({ cells }: Row): number => cells.findIndex((cell) => isFilled(cell));
const hasLabel = (row: Row): boolean => LABEL.test(row.cells[firstPlace(row)]);

function isPlainlyData(row: Row, width: number): boolean {
  const filled = filledCount(row);
  if (row.cells.length !== width || hasLabel(row)) return false;
  return filled === width || (2 * filled > width && row.cells.filter((cell) => isValue(cell)).length > 1);
}

/** Whether a note starts in the middle of a sentence, which the lone cell above it began. */
function continues(note: Row, above: Row): boolean {
  return filledCount(above) === 1 && /^\p{Ll}+ /u.test(note.cells[firstPlace(note)]) && !hasLabel(note);
}

/**
 * The row at which the notes start in a file's last piece, or its number of rows. Notes come after the last row of data,
 * and the first of them does not belong in its column. The data start at `first`, and `hasShortRows` tells of any so far.
 */
export function footerStart(rows: CsvRows, first: number, width: number, hasShortRows: boolean): number {
  let start = rows.count;
  let table: TableSample | undefined;
  for (let at = rows.count - 1; width > 1 && at > first && at >= rows.count - MOST_NOTES; at--) {
    if (rows.isEmpty(at)) continue;
    const row = rowAt(rows, at);
    if (start === rows.count && isPlainlyData(row, width)) break;
    table ??= new TableSample(rows, first, width, hasShortRows);
    if (table.holds(row)) break;
    // A last line without its end may be a row that was cut off.
    if (table.rejects(row, at === rows.count - 1 && rows.endsMidLine)) start = at;
    else if (start === at + 1 && start < rows.count && continues(rowAt(rows, start), row)) start = at;
  }
  return start;
}

/** Some rows that are surely data, to compare others with. */
class TableSample {
  private readonly rows: Row[] = [];
  private readonly numbers: Set<number>;

  constructor(
    all: CsvRows,
    first: number,
    private readonly width: number,
    private readonly hasShortRows: boolean,
  ) {
    const end = Math.min(all.count, first + Math.max(10, Math.min(200, SAMPLE_CELLS / width)));
    for (let at = first; at < end; at++) {
      const row = rowAt(all, at);
      if (filledCount(row) > 1 && !hasLabel(row)) this.rows.push(row);
    }
    this.numbers = new Set(numberColumns(this.rows.filter(({ cells }) => cells.length >= width)));
    this.hasShortRows ||= this.rows.filter(({ cells }) => cells.length < width).length > 2;
  }

  holds(row: Row): boolean {
    const { cells } = row;
    const [place, filled] = [firstPlace(row), filledCount(row)];
    const known = this.rows.filter((other) => other.cells[place] === cells[place] && other.line !== row.line);
    if (known.length > 0) return true;
    const places = [...this.numbers];
    if (places.some((at) => wordCount(cells[at]) > 2 && isWord(cells[at]))) return false;
    const numbers = places.filter((at) => isValue(cells[at])).length;
    if (hasLabel(row)) return numbers > 1 || (filled === this.width && numbers === places.length);
    return numbers > 0 || (places.length === 0 && filled > 1 && 2 * filled > this.width && cells.length === this.width);
  }

  rejects(row: Row, mayBeCut: boolean): boolean {
    const [place, filled] = [firstPlace(row), filledCount(row)];
    const text = row.cells[place];
    if (hasLabel(row)) return true;
    const isSparse = filled === 1 || 2 * filled <= this.width;
    if (this.rows.length < 3 || (row.cells.length === this.width && !isSparse)) return false;
    if (this.numbers.has(place)) return isWord(text);
    const isApart = row.isApart && !this.rows[2].isApart;
    const mostWords = Math.max(...this.rows.map(({ cells }) => wordCount(cells[place])));
    if (wordCount(text) > (isApart ? 1 : mostWords + 2)) return true;
    return row.cells.length === 1 && !mayBeCut && (isApart || !this.hasShortRows);
  }
}
