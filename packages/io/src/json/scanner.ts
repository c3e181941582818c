import { DataError } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { FileError, quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { TextOptions } from '../core/options.js';
import { encodingOf, textPieces, type TextEncoding } from '../core/text-encoding.js';
import type { Batch, TableScanner } from '../stored/batches.js';
import type { Group } from '../stored/tree.js';
import { ValueType } from '../stored/value-type.js';
import { JsonParser, JsonSyntaxError, type Json } from './parser.js';

type JsonRecord = Map<string, Json>;

interface Part {
  readonly records: JsonRecord[];
  readonly lines: number[];
  readonly progress: number;
}

/** A part ends when it has this many records, or they spread to this many cells, or took this many characters. */
const [PART_RECORDS, PART_CELLS, PART_CHARACTERS] = [1024, 2 ** 19, 2 ** 22];

const isRecord = (value: unknown): value is JsonRecord => value instanceof Map;

/** Reads a list of records, records one after another, or (unless `lines` is set) an object of columns. */
export class JsonScanner implements TableScanner {
  private readonly type = ValueType.declared({ kind: 'struct', fields: [] });
  private readonly remarks = new Set<string>();
  private encoding: TextEncoding | undefined;

  constructor(
    private readonly lines: boolean,
    private readonly options: TextOptions,
  ) {}

  notices(): string[] {
    return [...(this.encoding?.notice ? [this.encoding.notice] : []), ...this.remarks];
  }

  /** Learns the types without making columns, most of whose cells may be gaps. */
  *survey(source: ByteSource): Generator<{ numRows: number; progress: number }> {
    for (const { records, progress } of this.parts(source)) {
      // Only making the column shows that a row lacks a list.
      if (this.type.hasLists) this.type.build(records);
      yield { numRows: records.length, progress };
    }
  }

  *read(source: ByteSource): Generator<Batch> {
    for (const { records, lines, progress } of this.parts(source)) {
      const root = this.type.build(records) as Group;
      const known = lines.length === records.length ? Float64Array.from(lines) : undefined;
      yield { root, numRows: records.length, lines: known, progress, types: this.type.signature() };
    }
  }

  /** The records, each of which has widened the type. */
  private *parts(source: ByteSource): Generator<Part> {
    const texts = textPieces(source, (this.encoding ??= encodingOf(source, this.options)));
    let [progress, characters] = [0, 0];
    const pieces = function* (): Generator<string> {
      for (const piece of texts) {
        [progress, characters] = [piece.progress, characters + piece.text.length];
        yield piece.text;
      }
    };
    let records: JsonRecord[] = [];
    let lines: number[] = [];
    let [rows, filled] = [0, 0];
    try {
      for (const [record, line] of this.records(new JsonParser(pieces()), source.name)) {
        if (!isRecord(record)) {
          const problem = `row ${rows + 1} is not a record. Each row must be an object such as {"name": 1}.`;
          throw new FileError(source.name, problem, { line });
        }
        const { fieldCount } = this.type;
        const isFull = records.length === PART_RECORDS || records.length * fieldCount > PART_CELLS;
        if (isFull || (characters > PART_CHARACTERS && records.length > 0)) {
          yield { records, lines, progress };
          [records, lines, characters] = [[], [], 0];
          const spread = rows * fieldCount;
          if (spread > 100 * filled)
            checkLimit('sparseCells', spread, `its ${filled} values spread to ${spread} cells`);
        }
        this.type.add(record);
        records.push(record);
        if (line) lines.push(line);
        [rows, filled] = [rows + 1, filled + record.size];
      }
    } catch (error) {
      throw error instanceof JsonSyntaxError ? new FileError(source.name, error.message, { line: error.line }) : error;
    }
    yield { records, lines, progress };
  }

  private *records(parser: JsonParser, name: string): Generator<[record: Json, line?: number]> {
    if (parser.peek() === '' && this.lines) return;
    if (parser.peek() === '') throw new DataError('the file is empty.');
    const next = (): [Json, number] => {
      parser.peek();
      const { line } = parser;
      return [parser.value(), line];
    };
    if (parser.accept('[')) {
      if (!parser.accept(']')) {
        do yield next();
        while (parser.continues(']'));
      }
      if (parser.peek() !== '') throw parser.unexpected('the end of the file');
      return;
    }
    const [first, line] = next();
    if (this.lines || parser.peek() !== '' || !isRecord(first)) yield [first, line];
    else for (const record of this.rowsOfObject(first, name)) yield [record];
    while (parser.peek() !== '') yield next();
  }

  private rowsOfObject(object: JsonRecord, name: string): Json[] {
    const values = [...object.values()];
    const [columns, data] = [object.get('columns'), object.get('data')];
    const width = Array.isArray(columns) && columns.every((column) => typeof column === 'string') ? columns.length : -1;
    // What pandas writes with orient='split'.
    if (
      width >= 0 &&
      object.size <= 3 &&
      Array.isArray(data) &&
      data.every((row) => Array.isArray(row) && row.length === width)
    ) {
      const names = columns as string[];
      if (new Set(names).size === width)
        return (data as Json[][]).map((row) => new Map(names.map((column, i) => [column, row[i]])));
    }
    if (values.every((value) => Array.isArray(value)) || values.every(isRecord)) return this.rowsOfColumns(object);
    const tables = [...object].filter(([, value]) => Array.isArray(value) && value.length > 0 && value.every(isRecord));
    if (tables.length === 1) {
      this.remarks.add(`${name}: read the records in ${quote(tables[0][0])}, and skipped the fields around them.`);
      return tables[0][1] as Json[];
    }
    return [object];
  }

  private rowsOfColumns(columns: JsonRecord): Json[] {
    const rows = new Map<string | number, JsonRecord>();
    const [first] = columns.keys();
    for (const [name, cells] of columns as Map<string, Json[] | JsonRecord>) {
      if (Array.isArray(cells) && name !== first && cells.length !== rows.size) {
        throw new DataError(
          `the column ${quote(name)} has ${cells.length} rows, but ${quote(first)} has ${rows.size}.`,
        );
      }
      for (const [label, cell] of cells.entries()) rows.set(label, (rows.get(label) ?? new Map()).set(name, cell));
    }
    if (rows.size === 0) this.type.add(new Map([...columns.keys()].map((name) => [name, null])));
    return [...rows.values()];
  }
}
