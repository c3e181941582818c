import type { TableModel } from '@tensorweave/tables/inference';
import { random, RandomStream, type Cell, type Table } from '@tensorweave/host';

/** How well one column's hidden cells were recovered: RMSE for numbers, and the share that is right otherwise. */
export interface Recovery {
  column: string;
  numeric: boolean;
  cells: number;
  model: number;
  /** The same for the training rows' mean or most frequent value. */
  baseline: number;
}

/** The rows in two random parts, each in the table's order. */
export function splitRows(table: Table, heldOut: number, seed: number): { train: Table; test: Table } {
  const order = random.permutation(seed, table.numRows);
  return { train: table.take(order.slice(heldOut).sort()), test: table.take(order.slice(0, heldOut).sort()) };
}

function baselineOf(known: readonly Cell[], numeric: boolean): Cell {
  if (numeric) return known.reduce((sum: number, cell) => sum + Number(cell) / known.length, 0);
  const counts = new Map<Cell, number>();
  for (const cell of known) counts.set(cell, (counts.get(cell) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null;
}

/** Hides 15% of the cells of `test`, `rounds` times over, and compares what the model puts there with the truth. */
export function recoverHidden(model: TableModel, train: Table, test: Table, rounds: number, seed: number): Recovery[] {
  const stream = new RandomStream(seed);
  const truth = Array.from({ length: rounds }, () => test.toRecords()).flat();
  const hidden = truth.map((row) =>
    Object.fromEntries(Object.entries(row).map(([name, cell]) => [name, stream.uniform() < 0.15 ? null : cell])),
  );
  const filled = model.impute(hidden, { onNotice: () => {} });
  const trainRows = train.toRecords();
  return model.columns.flatMap(({ name, kind }) => {
    const numeric = kind === 'number';
    const known = (cell: Cell): boolean =>
      (numeric ? typeof cell === 'number' : cell !== null) && !model.missing.includes(String(cell));
    const rows = [...truth.keys()].filter((row) => hidden[row][name] === null && known(truth[row][name]));
    if (kind === 'date' || rows.length === 0) return [];
    const measure = (guess: (row: number) => Cell): number => {
      const each = (row: number): number =>
        numeric ? (Number(guess(row)) - Number(truth[row][name])) ** 2 : Number(guess(row) === truth[row][name]);
      const mean = rows.reduce((sum, row) => sum + each(row), 0) / rows.length;
      return numeric ? Math.sqrt(mean) : mean;
    };
    const usual = baselineOf(trainRows.map((row) => row[name]).filter(known), numeric);
    return {
      column: name,
      numeric,
      cells: rows.length,
      model: measure((row) => filled[row][name]),
      baseline: measure(() => usual),
    };
  });
}
