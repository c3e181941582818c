import { InputError, InputRangeError, InputTypeError } from '../errors.js';
import { cellOf, columnOf, concatColumns, takeCells, type Cell, type Column } from './column.js';

/** A ready column, or values whose type is to be found. */
export type ColumnSource = Column | ArrayLike<unknown>;

/** Where the rows of a table came from, for messages. */
export interface TableOrigin {
  /** The file's path. */
  readonly source: string;
  /** For a text file, the line on which each row starts, from 1. */
  readonly lines?: ArrayLike<number>;
  /** Otherwise, how many of the file's rows come before the table's first. */
  readonly firstRow?: number;
  /** The decimal mark that the file's numbers show. It settles text such as `1.234 kg`. */
  readonly decimal?: '.' | ',';
}

/**
 * Named columns of one length, each of float64 numbers or of text, with gaps. Nothing in it is rounded.
 * A table is not changed after it is made, and shares its columns with the tables made from it.
 *
 * @example
 * ```ts
 * import { Table } from '@tensorweave/host';
 *
 * const table = Table.fromRecords([{ city: 'Oslo', mass: 3750 }, { city: 'Lima' }]);
 * console.log(table.numRows, table.cell(1, 'mass')); // => 2 null
 * ```
 */
export class Table {
  readonly names: readonly string[];
  readonly numRows: number;
  readonly origin: TableOrigin | undefined;
  // Private, so that tf.tidy does not walk every cell of a table that it returns.
  readonly #columns = new Map<string, Column>();

  /** Pairs keep their order; an object lists names such as `'2024'` first. `numRows` serves a table without columns. */
  constructor(
    columns: Readonly<Record<string, ColumnSource>> | Iterable<readonly [string, ColumnSource]>,
    options: { numRows?: number; origin?: TableOrigin } = {},
  ) {
    let { numRows } = options;
    for (const [name, source] of Symbol.iterator in columns ? columns : Object.entries(columns)) {
      if (typeof source !== 'object' || source === null || !('length' in source || 'type' in source)) {
        throw new InputTypeError(`Column '${name}' must be a list of values. For rows, use Table.fromRecords.`);
      }
      if (this.#columns.has(name)) throw new InputError(`Two columns are named '${name}'. Rename one.`);
      const column = 'length' in source ? columnOf(source) : source;
      numRows ??= column.values.length;
      if (column.values.length !== numRows) {
        throw new InputRangeError(`Column '${name}' has ${column.values.length} rows, but the table has ${numRows}.`);
      }
      this.#columns.set(name, column);
    }
    this.names = [...this.#columns.keys()];
    this.numRows = numRows ?? 0;
    this.origin = options.origin;
  }

  /** A table with a row per record, and a column for each field that any has. An absent field is a gap. */
  static fromRecords(records: readonly object[]): Table {
    const columns = new Map<string, unknown[]>();
    for (const [row, record] of records.entries()) {
      if (typeof record !== 'object' || record === null || Array.isArray(record)) {
        throw new InputTypeError(`Row ${row + 1} is not a record. Give an object with a field for each column.`);
      }
      for (const name of Object.keys(record)) {
        let values = columns.get(name);
        if (!values) columns.set(name, (values = new Array<unknown>(records.length)));
        values[row] = (record as Record<string, unknown>)[name];
      }
    }
    return new Table(columns, { numRows: records.length });
  }

  /** The rows of all the tables. Columns match by name, and one that a table lacks has gaps there. */
  static concat(tables: readonly Table[]): Table {
    if (tables.length === 1) return tables[0];
    const part = (table: Table, name: string): Column =>
      table.#columns.get(name) ?? { type: 'float', values: new Float64Array(table.numRows).fill(NaN) };
    const names = [...new Set(tables.flatMap((table) => table.names))];
    return new Table(
      names.map((name) => [name, concatColumns(tables.map((table) => part(table, name)))] as const),
      { numRows: tables.reduce((count, table) => count + table.numRows, 0) },
    );
  }

  has(name: string): boolean {
    return this.#columns.has(name);
  }

  column(name: string): Column {
    const column = this.#columns.get(name);
    if (column) return column;
    const known = this.names.slice(0, 30).map((other) => `'${other}'`);
    if (this.names.length > known.length) known.push('…');
    throw new InputError(`${this.origin?.source ?? 'The table'} has no column '${name}'. It has: ${known.join(', ')}.`);
  }

  /** The names and columns, in order. */
  entries(): [string, Column][] {
    return [...this.#columns];
  }

  cell(row: number, name: string): Cell {
    this.checkRow(row);
    return cellOf(this.column(name), row);
  }

  /** A row's place in words, for a message: `data.csv, line 7`, `data.parquet, row 6` or `row 6`. */
  locate(row: number): string {
    if (!this.origin) return `row ${row + 1}`;
    const { source, lines, firstRow = 0 } = this.origin;
    return lines ? `${source}, line ${lines[row]}` : `${source}, row ${firstRow + row + 1}`;
  }

  /** One plain object per row, with `null` for a gap. */
  toRecords(): Record<string, Cell>[] {
    const entries = this.entries();
    return Array.from({ length: this.numRows }, (_, row) =>
      Object.fromEntries(entries.map(([name, column]) => [name, cellOf(column, row)])),
    );
  }

  /** The named columns, in the order given. */
  select(names: readonly string[]): Table {
    return new Table(
      names.map((name) => [name, this.column(name)] as const),
      this,
    );
  }

  /** This table with columns replaced in their place, or added at the end. */
  withColumns(columns: ConstructorParameters<typeof Table>[0]): Table {
    return new Table(new Map([...this.#columns, ...new Table(columns).#columns]), this);
  }

  /** The rows with these numbers, in the order given. */
  take(rows: ArrayLike<number>): Table {
    for (let i = 0; i < rows.length; i++) this.checkRow(rows[i]);
    const { source = '', lines, decimal } = this.origin ?? {};
    return new Table(
      this.entries().map(([name, column]) => [name, takeCells(column, rows)] as const),
      {
        numRows: rows.length,
        origin: lines && { source, decimal, lines: Float64Array.from(rows, (row) => lines[row]) },
      },
    );
  }

  /** The rows from `start` up to `end`, counted as `Array.prototype.slice` counts. Numbers are not copied. */
  slice(start = 0, end = this.numRows): Table {
    const clamp = (row: number): number => (row < 0 ? Math.max(this.numRows + row, 0) : Math.min(row, this.numRows));
    const from = clamp(start);
    const to = Math.max(from, clamp(end));
    const cut = (column: Column): Column =>
      column.type === 'text'
        ? { ...column, values: column.values.slice(from, to) }
        : { ...column, values: column.values.subarray(from, to) };
    const { source, lines, firstRow = 0 } = this.origin ?? {};
    const cutLines = ArrayBuffer.isView(lines)
      ? (lines as Float64Array).subarray(from, to)
      : lines && Array.prototype.slice.call(lines, from, to);
    return new Table(
      this.entries().map(([name, column]) => [name, cut(column)] as const),
      {
        numRows: to - from,
        origin:
          source === undefined ? undefined : { ...this.origin, source, lines: cutLines, firstRow: firstRow + from },
      },
    );
  }

  private checkRow(row: number): void {
    if (Number.isInteger(row) && row >= 0 && row < this.numRows) return;
    throw new InputRangeError(`There is no row at index ${row}: the table has ${this.numRows} rows.`);
  }
}
