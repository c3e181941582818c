import { DataError } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { FileError, quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { footerStart } from './footer.js';
import type { Grid, LineNotice } from './layout.js';
import { CsvRows } from './rows.js';
import { isFilled } from './sample.js';
import { sumsRowsAbove, TOTAL_LABEL } from './total.js';

/** A piece has room for some hundred rows, so that the work for each column does not outgrow the work for its cells. */
const [PIECE_BYTES_PER_COLUMN, MOST_PIECE_BYTES] = [1024, 2 ** 22];

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** One pass over the rows of a grid that are data, a piece at a time. */
export class DataRows {
  readonly rows: CsvRows;
  /** For each row of data in the piece, its first cell, its number of cells and its line. */
  firstCells = new Int32Array();
  widths = new Int32Array();
  lines = new Float64Array();
  hasShortRows = false;
  private readonly width: number;
  private short: { line: number; count: number } | undefined;
  private longLine: number | undefined;
  private readonly ending: LineNotice[] = [];
  private rowCount = 0;
  private cellCount = 0;

  constructor(
    private readonly grid: Grid,
    private readonly source: ByteSource,
  ) {
    this.rows = new CsvRows(grid.layout.dialect);
    this.width = grid.layout.names.length;
  }

  /** Pauses with the progress at each piece. */
  *pieces(): Generator<number> {
    const bytes = Math.min(this.width * PIECE_BYTES_PER_COLUMN, MOST_PIECE_BYTES);
    for (const progress of this.rows.splitAll(this.grid.chunks(this.source), this.source.name, bytes)) {
      this.select(progress === 1 && !this.rows.fault);
      yield progress;
    }
  }

  /** The cells of a column, as an offset from each of a list of cells. */
  cellsAt(place: number): [cells: Int32Array, offset: number] {
    if (!this.hasShortRows) return [this.firstCells, place];
    return [this.firstCells.map((first, row) => (place < this.widths[row] ? first + place : this.rows.emptyCell)), 0];
  }

  /** After the last piece. */
  notices(): LineNotice[] {
    const notices: LineNotice[] = [];
    if (this.short) {
      const others = this.short.count > 1 ? `, as do ${this.short.count - 1} more` : '';
      const text = `this row stops before the last column${others}. The cells that it lacks are read as gaps at its end.`;
      notices.push([this.short.line, text]);
    }
    if (this.longLine) {
      const text = `this row has more cells than the header. They are empty, and left out. Check it for an unquoted ${quote(this.grid.layout.dialect.delimiter)}.`;
      notices.push([this.longLine, text]);
    }
    return [...notices, ...this.ending];
  }

  private select(isLast: boolean): void {
    const { rows, width } = this;
    const { layout, options } = this.grid;
    let first = 0;
    while (first < rows.count && rows.lines[first] < layout.dataLine) first++;
    const end = isLast ? this.end(first) : rows.count;
    const [firstCells, widths] = [new Int32Array(rows.count), new Int32Array(rows.count)];
    const lines = new Float64Array(rows.count);
    let count = 0;
    this.hasShortRows = false;
    for (let row = first; row < end; row++) {
      const cells = rows.width(row);
      if (rows.isEmpty(row)) {
        const isKept = layout.isExact ? rows.isQuoted(rows.firstCells[row]) : options.keepEmptyRows && cells === width;
        if (!isKept) continue;
      }
      if (cells !== width) this.allow(row, this.rowCount + count === 0, isLast && row === rows.count - 1);
      firstCells[count] = rows.firstCells[row];
      widths[count] = cells;
      lines[count++] = rows.lines[row];
    }
    [this.firstCells, this.widths] = [firstCells.subarray(0, count), widths.subarray(0, count)];
    this.lines = lines.subarray(0, count);
    const spread = (this.rowCount += count) * width;
    if (spread > 100 * (this.cellCount += rows.emptyCell)) {
      checkLimit('sparseCells', spread, `its ${this.cellCount} cells spread to ${spread}`);
    }
  }

  /** Notes a row of another width, or refuses it. */
  private allow(row: number, isFirst: boolean, isLast: boolean): void {
    const { rows, width } = this;
    const { dialect, isExact } = this.grid.layout;
    const [cells, line] = [rows.width(row), rows.lines[row]];
    const refuse = (remedy: string): never => {
      const problem = `this row has ${counted(cells, 'cell')}, but the table has ${counted(width, 'column')}.`;
      throw new FileError(this.source.name, `${problem} ${remedy}`, { line });
    };
    if (isExact) refuse('Give it a value for each.');
    if (dialect.aligned) refuse('Line it up with the others, and mark each gap with NA.');
    if (cells < width) {
      if (isLast && rows.endsMidLine && !this.short) refuse('Is the file cut off? If not, end the line.');
      (this.short ??= { line, count: 0 }).count++;
      this.hasShortRows = true;
    } else if (!rows.isEmpty(row, width)) {
      const skip = isFirst ? ' If lines above it are not the header, set the option "skip".' : '';
      refuse(`Put quotes around a cell that holds ${quote(dialect.delimiter)}.${skip}`);
    }
    // A delimiter after every row is a style. After only some, a cell may have been cut in two.
    else this.longLine ??= isFirst ? 0 : line;
  }

  /** Where the data end in the last piece. */
  private end(first: number): number {
    const { rows } = this;
    const { layout, options } = this.grid;
    const filledBefore = (row: number): number => {
      while (--row >= first && rows.isEmpty(row));
      return row;
    };
    const label = (row: number): string => rows.cells(row).find((cell) => isFilled(cell)) ?? '';
    let end = rows.count;
    if (options.skipFooter !== undefined) {
      for (let left = options.skipFooter; left > 0 && end >= first; left--) end = filledBefore(end);
      if (end < first) throw new DataError('the option "skipFooter" reaches too far up. Give a smaller number.');
    } else if (!layout.isExact) {
      end = footerStart(rows, first, this.width, this.short !== undefined);
      const notes = rows.lines.filter((_, row) => row >= end && !rows.isEmpty(row)).length;
      const last = filledBefore(end);
      const isTotal = last >= first && TOTAL_LABEL.test(label(last));
      const isSum = isTotal && this.rowCount === 0 && sumsRowsAbove(rows, first, last);
      if (isTotal) {
        const done = isSum
          ? `sums the others, and is skipped. To read it as data, set the option "skipFooter" to ${notes}`
          : `is read as data. If it sums the others, set the option "skipFooter" to ${notes + 1}`;
        this.ending.push([rows.lines[last], `the last row, ${quote(label(last))}, ${done}.`]);
      }
      if (notes > 0) {
        const text = `skipped ${counted(notes, 'row')} of notes under the table, from ${quote(label(end))} on. If that is wrong, set the option "skipFooter" to the number of rows to skip.`;
        this.ending.push([rows.lines[end], text]);
      }
      if (isSum) end = last;
    }
    return end < rows.count ? filledBefore(end) + 1 : end;
  }
}
