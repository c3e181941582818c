// What passes between the reading thread and the main one.
import type { MessagePort } from 'node:worker_threads';
import { Table, type NumberColumn, type TableOrigin, type TextColumn } from '@tensorweave/host';
import type { ReadOptions } from '@tensorweave/io/tables';

/** The reader answers on `port`, and hears there of each table that has been taken. */
export interface Request {
  path: string;
  options: Omit<ReadOptions, 'onNotice' | 'onProgress' | 'signal'>;
  port: MessagePort;
}

export type Reply =
  | { kind: 'table'; table: PackedTable }
  | { kind: 'notice'; message: string }
  | { kind: 'progress'; fraction: number }
  | { kind: 'error'; error: unknown }
  | { kind: 'end' };

/** Each distinct text is copied once, since copying strings between threads costs more than parsing them. */
type PackedText = Omit<TextColumn, 'values'> & { distinct: (string | null)[]; values: Int32Array };

interface PackedTable {
  columns: [string, NumberColumn | PackedText][];
  numRows: number;
  origin: TableOrigin | undefined;
}

function packText(column: TextColumn): PackedText {
  const positions = new Map<string | null, number>();
  const values = new Int32Array(column.values.length);
  const distinct: (string | null)[] = [];
  for (let row = 0; row < values.length; row++) {
    const text = column.values[row];
    // Long text seldom recurs, and costs more to look up than to copy.
    const isShort = text === null || text.length < 100;
    const known = isShort ? positions.get(text) : undefined;
    values[row] = known ?? distinct.push(text) - 1;
    if (isShort && known === undefined) positions.set(text, values[row]);
  }
  return { ...column, distinct, values };
}

function unpackText({ distinct, values: positions, ...rest }: PackedText): TextColumn {
  const values = new Array<string | null>(positions.length);
  for (let row = 0; row < values.length; row++) values[row] = distinct[positions[row]];
  return { ...rest, values };
}

/** Every array of the result has a buffer of its own, which can be handed over. That uses the table up. */
export function pack(table: Table): PackedTable {
  const { numRows, origin } = table;
  // A reader of text keeps no column that it has given, so one that fills its buffer need not be copied.
  const taken = new Set<ArrayBufferLike>();
  const own = (values: Float64Array): Float64Array => {
    if (!origin?.lines || values.byteLength < values.buffer.byteLength || taken.has(values.buffer))
      return values.slice();
    taken.add(values.buffer);
    return values;
  };
  return {
    columns: table
      .entries()
      .map(([name, column]) => [
        name,
        column.type === 'text' ? packText(column) : { type: column.type, values: own(column.values) },
      ]),
    numRows,
    origin: origin && { ...origin, lines: origin.lines && new Float64Array(origin.lines) },
  };
}

export function unpack({ columns, numRows, origin }: PackedTable): Table {
  return new Table(
    columns.map(([name, column]) => [name, column.type === 'text' ? unpackText(column) : column] as const),
    { numRows, origin },
  );
}
