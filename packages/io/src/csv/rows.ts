import { concatBytes, decodeUtf8 } from '../core/bytes.js';
import { FileError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import type { TextChunk } from '../core/text-encoding.js';

const [TAB, LF, CR, SPACE, QUOTE] = [9, 10, 13, 32, 34];

export interface Dialect {
  readonly delimiter: string;
  /** Whether spaces after a delimiter belong to it, as in `a, b, c`. */
  readonly spaced: boolean;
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
  private line = 1;

  constructor(private readonly dialect: Dialect) {}

  get count(): number {
    return this.lines.length;
  }

  width(row: number): number {
    return this.firstCells[row + 1] - this.firstCells[row];
  }

  isQuoted(cell: number): boolean {
    return this.bytes[this.bounds[2 * cell + 1]] === QUOTE;
  }

  text(cell: number): string {
    const text = decodeUtf8(this.bytes.subarray(this.bounds[2 * cell], this.bounds[2 * cell + 1]));
    return this.isQuoted(cell) ? text.replaceAll('""', '"') : text;
  }

  cells(row: number): string[] {
    return Array.from({ length: this.width(row) }, (_, i) => this.text(this.firstCells[row] + i));
  }

  /** Whether a row has nothing but white space in its cells. */
  isEmpty(row: number): boolean {
    const { bytes, bounds } = this;
    for (let cell = this.firstCells[row]; cell < this.firstCells[row + 1]; cell++) {
      for (let i = bounds[2 * cell]; i < bounds[2 * cell + 1]; i++)
        if (bytes[i] !== SPACE && bytes[i] !== TAB) return false;
    }
    return true;
  }

  /** Splits the next part of the text, and gives the bytes of the row that it leaves unfinished. */
  split(parts: readonly Uint8Array[], isLast: boolean): Uint8Array {
    // The line feed at the end stops every inner loop, so that none tests its position.
    const bytes = (this.bytes = concatBytes([...parts, Uint8Array.of(LF)]));
    const size = bytes.length - 1;
    const delimiter = this.dialect.delimiter.charCodeAt(0);
    const { spaced } = this.dialect;
    [this.firstCells, this.lines] = [[0], []];
    let { bounds, line } = this;
    let [i, used, rowStart] = [0, 0, 0];
    while (rowStart < size) {
      if (spaced) while (bytes[i] === SPACE) i++;
      if (used === bounds.length) (this.bounds = new Int32Array(2 * used)).set(bounds);
      bounds = this.bounds;
      let byte = bytes[i];
      if (byte === QUOTE) {
        const opened = line;
        bounds[used++] = ++i;
        for (; i < size; i++) {
          byte = bytes[i];
          if (byte > QUOTE) continue;
          if (byte === QUOTE && bytes[++i] !== QUOTE) break;
          if (byte === LF || (byte === CR && bytes[i + 1] !== LF)) line++;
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
    return bytes.subarray(Math.min(rowStart, size), size);
  }

  /** Splits all the chunks, pausing with the progress after each. */
  *splitAll(chunks: Iterable<TextChunk>, name: string): Generator<number> {
    let parts: Uint8Array[] = [];
    let [unfinished, size] = [0, 0];
    for (const { bytes, progress } of chunks) {
      parts.push(bytes);
      // A long row is tried again only when its text has doubled, which keeps the time linear.
      if ((size += bytes.length) < 2 * unfinished && size <= LIMITS.rowBytes && progress < 1) continue;
      parts = [this.split(parts, progress === 1)];
      size = unfinished = parts[0].length;
      if (unfinished > LIMITS.rowBytes) {
        this.fault ??= {
          problem: `a row is over the limit of ${LIMITS.rowBytes} bytes. Look for an open quote.`,
          line: this.line,
        };
      }
      if (this.count > 0) yield progress;
      if (this.fault) throw new FileError(name, this.fault.problem, this.fault);
    }
  }
}

/** Whether the quotes just before `end` are odd in number, so that the last one closes the cell. */
function endsQuote(bytes: Uint8Array, start: number, end: number): boolean {
  let first = end;
  while (first > start && bytes[first - 1] === QUOTE) first--;
  return (end - first) % 2 === 1;
}
