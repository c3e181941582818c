// Knows a last row that sums the others.
import { NumberParser } from './numbers.js';
import type { CsvRows } from './rows.js';

export const TOTAL_LABEL = /^\s*((grand |sub)?totals?|sum|summe|insgesamt|gesamt|totaal|totale)\s*:?\s*$/i;
/** The parts are often rounded. */
const TOLERANCE = 1e-3;

/** Whether the row `last` holds the sum of the rows from `first` up to it, in some column. Others may hold means. */
export function sumsRowsAbove(rows: CsvRows, first: number, last: number): boolean {
  const parser = new NumberParser();
  const numberAt = (row: number, place: number): number => {
    const at = 2 * (rows.firstCells[row] + place);
    return (place < rows.width(row) && parser.parse(rows.bytes, rows.bounds[at], rows.bounds[at + 1])) || 0;
  };
  return rows.cells(last).some((_, place) => {
    const total = numberAt(last, place);
    let [sum, parts] = [0, 0];
    for (let row = first; total !== 0 && row < last; row++) {
      const part = numberAt(row, place);
      sum += part;
      if (part !== 0) parts++;
    }
    return parts > 2 && Math.abs(sum / total - 1) <= TOLERANCE;
  });
}
