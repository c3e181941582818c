import type { ColumnModel } from '../../columns/column-model.js';
import type { ValueRows } from '../../relations/relations.js';
import { coarseLevels } from '../shape/choose-tree.js';

/** A label from 0 to `count` − 1 for each row, or −1 to leave the row out. */
export interface Labels {
  readonly of: Int32Array;
  readonly count: number;
}

/** In nats a row. Less is not worth a variable, however sure it is. */
const LEAST_INFORMATION = 0.005;

/** Each column in a few levels, of which a gap is one. */
export function labelColumns(columns: readonly ColumnModel[], { codes }: ValueRows): Labels[] {
  return columns.map((column, position) => {
    const levels = coarseLevels(column, codes.rows / 8);
    const gap = Math.max(...levels) + 1;
    const of = new Int32Array(codes.rows).map((_, row) => levels[codes.data[row * codes.columns + position]] ?? gap);
    return { of, count: gap + 1 };
  });
}

/** The information a row that a G statistic shows beyond chance, or 0 if chance may explain it. */
function beyondChance(statistic: number, freedom: number, rows: number): number {
  const information = (statistic - freedom) / (2 * rows);
  return statistic > freedom + 5 * Math.sqrt(2 * freedom) + 15 && information >= LEAST_INFORMATION ? information : 0;
}

const sumOfLogs = (counts: Float64Array): number => counts.reduce((sum, n) => sum + (n > 0 ? n * Math.log(n) : 0), 0);
const used = (counts: Float64Array): number => counts.filter((count) => count > 0).length;

/** The mutual information of two labellings, or 0 if it may be chance. */
export function dependence(first: Labels, second: Labels): number {
  const [ofFirst, ofSecond, both] = [first.count, second.count, first.count * second.count].map(
    (n) => new Float64Array(n),
  );
  let rows = 0;
  first.of.forEach((a, row) => {
    if (a < 0) return;
    const b = second.of[row];
    ofFirst[a]++;
    ofSecond[b]++;
    both[a * second.count + b]++;
    rows++;
  });
  const statistic = 2 * (sumOfLogs(both) - sumOfLogs(ofFirst) - sumOfLogs(ofSecond) + rows * Math.log(rows));
  return beyondChance(statistic, (used(ofFirst) - 1) * (used(ofSecond) - 1), rows);
}

export function countLabels({ of, count }: Labels): Float64Array {
  const counts = new Float64Array(count);
  for (const label of of) if (label >= 0) counts[label]++;
  return counts;
}

/** Whether some labels are more frequent than chance explains. */
export function isUneven(labels: Labels): boolean {
  const counts = countLabels(labels);
  const rows = counts.reduce((sum, count) => sum + count);
  return beyondChance(2 * (sumOfLogs(counts) - rows * Math.log(rows / labels.count)), labels.count - 1, rows) > 0;
}
