// Changes cells of a CSV file, and no other byte.
import type { Cell } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { concatBytes, decodeUtf8, encodeUtf8, type ByteSource } from '../core/bytes.js';
import { FileError, quote } from '../core/errors.js';
import type { TextOptions } from '../core/options.js';
import { textPieces, type TextEncoding } from '../core/text-encoding.js';
import { rowChanges, type Changes, type RowChange } from './changes.js';
import { escapeFormula, inQuotes } from './escape.js';
import { openCsv, type Layout } from './layout.js';
import { CsvRows } from './rows.js';

const [LF, CR, SPACE] = [10, 13, 32];

type Encoder = (text: string) => Uint8Array;

export async function* replaceInCsv(
  source: ByteSource,
  changes: Changes,
  options: TextOptions,
): AsyncGenerator<Uint8Array> {
  const { chunks, layout, encoding } = openCsv(source, options);
  if (layout.dialect.aligned?.spans)
    throw new DataError('new cells would push its columns out of line. Write a CSV instead.');
  const encode = await encoderOf(source, encoding);
  const rows = new CsvRows(layout.dialect);
  const tables = rowChanges(changes, layout.names);
  let [pending, next]: [RowChange[] | undefined, number] = [[], 0];
  const peek = async (): Promise<RowChange | undefined> => {
    while (pending && next === pending.length) [pending, next] = [(await tables.next()).value, 0];
    return pending?.[next];
  };
  try {
    yield source.read(0, encoding.start);
    for (const pieces = rows.splitAll(chunks(source), source.name); !pieces.next().done;) {
      const piece = new EditedPiece(rows, layout, options, (text, line) => {
        try {
          encode?.(text);
        } catch {
          throw new FileError(source.name, `${encoding.name} cannot hold ${quote(text)}. Save the file as UTF-8.`, {
            line,
          });
        }
      });
      for (let row = 0, change = await peek(); change && row < rows.count; row++) {
        if (rows.lines[row] !== change.line) continue;
        piece.change(row, change);
        change = pending?.[++next] ?? (await peek());
      }
      yield encode ? encode(decodeUtf8(piece.bytes())) : piece.bytes();
    }
    const left = await peek();
    if (left) throw new FileError(source.name, 'no row starts here. Has the file changed since it was read?', left);
  } finally {
    await tables.return(undefined);
  }
}

class EditedPiece {
  private readonly parts: Uint8Array[] = [];
  private copied = 0;
  private readonly columns = new Map<number, Set<string>>();

  constructor(
    private readonly rows: CsvRows,
    private readonly layout: Layout,
    private readonly options: TextOptions,
    private readonly check: (text: string, line: number) => void,
  ) {}

  bytes(): Uint8Array {
    return concatBytes([...this.parts, this.rows.bytes.subarray(this.copied, this.rows.size)]);
  }

  change(row: number, { line, decimal = '.', cells }: RowChange): void {
    const { rows } = this;
    const { delimiter, spaced } = this.layout.dialect;
    let width = rows.width(row);
    for (const [place, value] of cells) {
      const text = this.spell(value, place, this.options.decimal ?? decimal);
      this.check(text, line);
      const needsQuotes = /["\r\n]|^\s|\s$/.test(text) || text.includes(delimiter);
      const cell = rows.firstCells[row] + Math.min(place, rows.width(row) - 1);
      let [start, end] = rows.bounds.subarray(2 * cell, 2 * cell + 2);
      if (place >= rows.width(row)) {
        while (rows.bytes[end] !== LF && rows.bytes[end] !== CR) end++;
        const between = (spaced ? `${delimiter} ` : delimiter).repeat(place + 1 - width);
        this.splice(end, end, between + (needsQuotes ? inQuotes(text) : text));
        width = place + 1;
      } else if (rows.isQuoted(cell)) this.splice(start, end, inQuotes(text).slice(1, -1));
      else if (needsQuotes) this.splice(start, end, inQuotes(text));
      else {
        // Spaces around a number are padding. Around text they would be a part of it.
        if (/^[-+]?[\d.,]+$/.test(text)) {
          while (start < end && rows.bytes[start] === SPACE) start++;
          while (start < end && rows.bytes[end - 1] === SPACE) end--;
        }
        this.splice(start, end, text);
      }
    }
  }

  private splice(start: number, end: number, text: string): void {
    this.parts.push(this.rows.bytes.subarray(this.copied, start), encodeUtf8(text));
    this.copied = end;
  }

  private spell(value: NonNullable<Cell>, place: number, decimal: string): string {
    if (typeof value === 'number') return String(value).replace('.', decimal);
    const text = String(value);
    const safe = this.options.escapeFormulas === false ? text : escapeFormula(text);
    // A category such as +/- that the column holds as it is gets no mark.
    return safe === text || this.cellsAt(place).has(text) ? text : safe;
  }

  private cellsAt(place: number): Set<string> {
    const { rows, columns } = this;
    if (!columns.has(place)) {
      const texts = rows.lines.map((_, row) =>
        place < rows.width(row) ? rows.text(rows.firstCells[row] + place) : '',
      );
      columns.set(place, new Set(texts));
    }
    return columns.get(place) as Set<string>;
  }
}

/** Nothing for UTF-8. Some encodings have two ways to write a character, so the file must come back from its text. */
async function encoderOf(source: ByteSource, encoding: TextEncoding): Promise<Encoder | undefined> {
  const { name } = encoding;
  if (name === 'utf-8') return undefined;
  const encode = await loadEncoder(name);
  let at = encoding.start;
  for (const { text } of textPieces(source, encoding)) {
    const bytes = encode(text);
    const old = source.read(at, Math.min(bytes.length, source.size - at));
    if (bytes.some((byte, i) => byte !== old[i]))
      throw new DataError(`its ${name} would change. Save it as UTF-8 first.`);
    at += bytes.length;
  }
  return encode;
}

async function loadEncoder(name: string): Promise<Encoder> {
  if (name.startsWith('utf-16')) {
    const { utf16fromString } = await import('@exodus/bytes/utf16.js');
    return (text) => (name === 'utf-16le' ? utf16fromString(text, 'uint8-le') : utf16fromString(text, 'uint8-be'));
  }
  if (/^(gb|big5|euc|shift|iso-2022)/.test(name)) {
    return (await import('@exodus/bytes/multi-byte.js')).createMultibyteEncoder(name);
  }
  return (await import('@exodus/bytes/single-byte.js')).createSinglebyteEncoder(name);
}
