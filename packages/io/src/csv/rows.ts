import { concatBytes, decodeUtf8 } from '../core/bytes.js';
import { FileError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import type { TextChunk } from '../core/text-encoding.js';
import { alignedCells, type Span } from './aligned.js';

const [TAB, LF, CR, SPACE, QUOTE] = [9, 10, 13, 32, 34];

export interface Dialect {
  readonly delimiter: string;
  /** Whether spaces after a delimiter belong to it, as in `a, b, c`. */
  readonly spaced?: boolean;
  /** The number of lines to pass over, whatever they hold. */
  readonly skip?: number;
  /** Set for columns that are lined up with spaces. */
  readonly aligned?: { readonly spans?: readonly Span[] };
  /** Set when a line break inside a cell does not count as a line, as in a sheet. */
  readonly countsRows?: boolean;
}

/** The whole rows in a piece of CSV, as positions in its bytes. */
export class CsvRows {
  bytes: Uint8Array = new Uint8Array();
  /** The start and end of each cell, inside its quotes if it has any. */
  bounds: Int32Array = new Int32Array(4096);
  /** The number of each row's first cell, and last the number of cells. */
  firstCells: number[] = [0];
  lines: number[] = [];
  /** What stopped the splitting after the last whole row. */
  fault: { problem: string; line: number } | undefined;
  /** How many of the bytes the whole rows, and the lines skipped before them, take. */
  size = 0;
  private line = 1;

  constructor(private readonly dialect: Dialect) {}

  get count(): number {
    return this.lines.length;
  }

  /** A cell that no row has, to stand for those that a short row lacks. */
  get emptyCell(): number {
    return this.firstCells[this.count];
  }

  /** Whether the last row has no line end. */
  get endsMidLine(): boolean {
    return this.bytes[this.size - 1] !== LF && this.bytes[this.size - 1] !== CR;
  }

  width(row: number): number {
    return this.firstCells[row + 1] - this.firstCells[row];
  }

  isQuoted(cell: number): boolean {
    return this.bytes[this.bounds[2 * cell + 1]] === QUOTE;
  }

  text(cell: number): string {
    const text = decodeCell(this.bytes, this.bounds[2 * cell], this.bounds[2 * cell + 1]);
    return this.isQuoted(cell) ? text.replaceAll('""', '"') : text;
  }

  cells(row: number): string[] {
    const cells: string[] = [];
    for (let cell = this.firstCells[row]; cell < this.firstCells[row + 1]; cell++) cells.push(this.text(cell));
    return cells;
  }

  /** Whether a cell has nothing but white space. */
  isBlank(cell: number): boolean {
    const { bytes, bounds } = this;
    for (let i = bounds[2 * cell]; i < bounds[2 * cell + 1]; i++)
      if (bytes[i] !== SPACE && bytes[i] !== TAB) return false;
    return true;
  }

  /** Whether the cells of a row are blank, from a place on. */
  isEmpty(row: number, from = 0): boolean {
    for (let cell = this.firstCells[row] + from; cell < this.firstCells[row + 1]; cell++) {
      if (!this.isBlank(cell)) return false;
    }
    return true;
  }

  /** Splits the next part of the text, and gives the bytes of the row that it leaves unfinished. */
  split(parts: readonly Uint8Array[], isLast: boolean): Uint8Array {
    // The line feed at the end stops every inner loop, so that none tests its position.
    const bytes = (this.bytes = concatBytes([...parts, Uint8Array.of(LF)]));
    const size = bytes.length - 1;
    [this.firstCells, this.lines] = [[0], []];
    const start = this.splitLines(isLast);
    const isDone = this.dialect.aligned || this.line <= (this.dialect.skip ?? 0);
    this.size = Math.min(isDone ? start : this.splitCells(start, isLast), size);
    this.put(2 * this.emptyCell, [size, size]);
    return bytes.subarray(this.size, size);
  }

  private put(at: number, bounds: readonly number[]): void {
    const old = this.bounds;
    if (at + bounds.length > old.length) (this.bounds = new Int32Array(2 * (at + bounds.length))).set(old);
    this.bounds.set(bounds, at);
  }

  /** Takes the lines in which no quote spans a line end: those to skip, and those of aligned columns. Gives where they end. */
  private splitLines(isLast: boolean): number {
    const { bytes } = this;
    const { skip = 0, aligned } = this.dialect;
    let start = 0;
    while (start < bytes.length - 1 && (aligned || this.line <= skip)) {
      let end = start;
      while (bytes[end] !== LF && bytes[end] !== CR) end++;
      const next = end + (bytes[end] === CR && bytes[end + 1] === LF ? 2 : 1);
      if (next >= bytes.length && !isLast) break;
      if (this.line > skip) {
        const cells = alignedCells(bytes, start, end, aligned?.spans);
        this.put(2 * this.emptyCell, cells);
        this.firstCells.push(this.emptyCell + cells.length / 2);
        this.lines.push(this.line);
      }
      [start, this.line] = [next, this.line + 1];
    }
    return start;
  }

  /** Takes the delimited rows from `start` on, and gives where they end. */
  private splitCells(start: number, isLast: boolean): number {
    const { bytes } = this;
    const size = bytes.length - 1;
    const delimiter = this.dialect.delimiter.charCodeAt(0);
    const { spaced = false, countsRows = false } = this.dialect;
    let { bounds, line } = this;
    let [i, used, rowStart] = [start, 0, start];
    while (rowStart < size) {
      if (spaced) while (bytes[i] === SPACE) i++;
      if (used === bounds.length) {
        (this.bounds = new Int32Array(2 * used)).set(bounds);
        bounds = this.bounds;
      }
      let byte = bytes[i];
      if (byte === QUOTE) {
        const opened = line;
        bounds[used++] = ++i;
        for (; i < size; i++) {
          byte = bytes[i];
          if (byte > QUOTE) continue;
          if (byte === QUOTE && bytes[++i] !== QUOTE) break;
          if (!countsRows && (byte === LF || (byte === CR && bytes[i + 1] !== LF))) line++;
        }
        if (i >= size && !isLast) break;
        if (!endsQuote(bytes, bounds[used - 1], i)) {
          this.fault = {
            problem: 'a quote is opened and never closed. Close it, or double a quote that is text.',
            line: opened,
          };
          break;
        }
        bounds[used++] = i - 1;
        while (bytes[i] === SPACE && delimiter !== SPACE) i++;
        byte = bytes[i];
        if (byte !== delimiter && byte !== LF && byte !== CR) {
          this.fault = {
            problem: 'text follows the closing quote of a cell. Double each quote that is text.',
            line: opened,
          };
          break;
        }
      } else {
        bounds[used++] = i;
        while (byte !== delimiter && (byte > CR || (byte !== LF && byte !== CR))) byte = bytes[++i];
        bounds[used++] = i;
      }
      if (byte === CR && bytes[i + 1] === LF) i++;
      if (i++ >= size && !isLast) break;
      if (byte === delimiter) continue;
      this.firstCells.push(used / 2);
      this.lines.push(this.line);
      this.line = ++line;
      rowStart = i;
    }
    return rowStart;
  }

  /** Splits all the chunks, pausing with the progress after each piece of at least `pieceBytes`. */
  *splitAll(chunks: Iterable<TextChunk>, name: string, pieceBytes = 0): Generator<number> {
    let parts: Uint8Array[] = [];
    let [unfinished, size] = [0, 0];
    for (const { bytes, progress } of withLongEnd(chunks)) {
      parts.push(bytes);
      // A long row is tried again only when its text has doubled, which keeps the time linear.
      if ((size += bytes.length) < Math.max(2 * unfinished, pieceBytes) && size <= LIMITS.rowBytes && progress < 1)
        continue;
      parts = [this.split(parts, progress === 1)];
      size = unfinished = parts[0].length;
      if (unfinished > LIMITS.rowBytes) {
        this.fault ??= {
          problem: `a row is over the limit of ${LIMITS.rowBytes} bytes. Look for an open quote.`,
          line: this.line,
        };
      }
      if (this.size > 0 || (progress === 1 && !this.fault)) yield progress;
      if (this.fault) throw new FileError(name, this.fault.problem, this.fault);
    }
  }
}

/** Joins the last two chunks, so that the notes under a table lie in one piece with the rows before them. */
function* withLongEnd(chunks: Iterable<TextChunk>): Generator<TextChunk> {
  let held: TextChunk | undefined;
  for (const chunk of chunks) {
    if (chunk.progress === 1) return yield held ? { ...chunk, bytes: concatBytes([held.bytes, chunk.bytes]) } : chunk;
    if (held) yield held;
    held = chunk;
  }
}

/** For each length of a short cell, room for its codes. */
const CODES = Array.from({ length: 24 }, (_, length) => new Array<number>(length).fill(0));

/** For a short text, a call of the decoder costs more than the decoding. */
function decodeCell(bytes: Uint8Array, start: number, end: number): string {
  if (end - start === 1 && bytes[start] < 128) return String.fromCharCode(bytes[start]);
  if (end - start < CODES.length) {
    const codes = CODES[end - start];
    let all = 0;
    for (let i = 0; i < codes.length; i++) all |= codes[i] = bytes[start + i];
    if (all < 128) return String.fromCharCode(...codes);
  }
  return decodeUtf8(bytes.subarray(start, end));
}

/** Whether the quotes just before `end` are odd in number, so that the last one closes the cell. */
function endsQuote(bytes: Uint8Array, start: number, end: number): boolean {
  let first = end;
  while (first > start && bytes[first - 1] === QUOTE) first--;
  return (end - first) % 2 === 1;
}
