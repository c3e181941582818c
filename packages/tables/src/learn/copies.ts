// Rows that repeat each other, as after a join or oversampling.
import type { ColumnModel } from '../columns/column-model.js';
import type { Notice } from '../notices.js';
import type { ValueRows } from '../relations/relations.js';

/** In nats. Columns that allow so many more kinds of rows than there are seldom give one twice by chance. */
const ROOM = 8;
/** Copies are worth a word in a table with so many columns of so many different numbers, and from this share on. */
const FINE = { columns: 2, codes: 32 };
const LEAST_SHARE_TOLD = 0.4;

export function repeatsByChance(columns: readonly ColumnModel[], rows: number): boolean {
  const entropy = columns
    .flatMap(({ shares }) => shares)
    .reduce((sum, share) => sum - (share * Math.log(share) || 0), 0);
  return entropy < Math.log(rows) + ROOM;
}

/** Only the user can know whether new rows will repeat the old ones too. */
export function noticeOfCopies(
  columns: readonly ColumnModel[],
  { values, codes: { rows } }: ValueRows,
): Notice | undefined {
  if (columns.filter(({ spelling, codes }) => spelling && codes >= FINE.codes).length < FINE.columns) return undefined;
  const sorted = new Int32Array(rows).map((_, row) => row);
  const compare = (a: number, b: number): number => {
    for (const own of values) if (!Object.is(own[a], own[b])) return own[a] < own[b] || own[a] !== own[a] ? -1 : 1;
    return 0;
  };
  sorted.sort(compare);
  const share = sorted.filter((row, i) => i > 0 && compare(sorted[i - 1], row) === 0).length / rows;
  if (share < LEAST_SHARE_TOLD) return undefined;
  const message =
    `${Math.round(100 * share)}% of the rows are copies of others, so the model expects new rows to repeat these too. ` +
    'If a join or oversampling made the copies, drop them, or it will be too sure of itself.';
  return { kind: 'type', column: '', message };
}
