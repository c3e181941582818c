import { cellOf, type Cell, type Table } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';

/** New values for cells. Each table has the `origin` of the rows that were read, in order, and a gap where a cell stays. */
export type Changes = Table | Iterable<Table> | AsyncIterable<Table>;

/** The new values of one row, by place and in order of it. */
export interface RowChange {
  readonly line: number;
  /** The decimal mark that the reader found. */
  readonly decimal: string | undefined;
  readonly cells: readonly (readonly [place: number, value: NonNullable<Cell>])[];
}

/** For each table, its rows that change. */
export async function* rowChanges(changes: Changes, names: readonly string[]): AsyncGenerator<RowChange[]> {
  const places = new Map(names.map((name, place) => [name, place]));
  let before = 0;
  for await (const table of 'numRows' in changes ? [changes] : changes) {
    const lines = table.origin?.lines;
    if (!lines)
      throw new DataError('the new cells must have the origin of the rows that were read: new Table(columns, table).');
    const columns = table.entries().map(([name, column]) => {
      if (!places.has(name)) throw new DataError(`there is no column ${quote(name)}.`);
      return [places.get(name) as number, column] as const;
    });
    const rows = Array.from(lines, (line) => {
      if (line <= before) throw new DataError('the new cells must come in the order of their rows.');
      return { line: (before = line), decimal: table.origin?.decimal, cells: [] as [number, NonNullable<Cell>][] };
    });
    for (const [place, column] of columns.sort((a, b) => a[0] - b[0])) {
      for (let row = 0; row < rows.length; row++) {
        const value = cellOf(column, row);
        if (value !== null) rows[row].cells.push([place, value]);
      }
    }
    yield rows.filter(({ cells }) => cells.length > 0);
  }
}
