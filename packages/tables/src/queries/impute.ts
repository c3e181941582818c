import type { Cell, Seed } from '@tensorweave/host';
import { foldIn } from '@tensorweave/host/internal';
import { isNumeric } from '../columns/number-model.js';
import type { Pool } from '../estimators/pool.js';
import type { ImputeOptions } from '../query-options.js';
import type { EncodedRows } from '../schema.js';
import { estimateGaps, expectedGaps, gapsOf } from './estimate.js';
import { BUDGETS, type Joint } from './joint.js';
import { endsOf } from './predict.js';
import { drawRows } from './sample.js';

/** What answers for the gaps of a table. */
export interface Filler {
  readonly joint: Joint;
  readonly pool: Pool;
  /** By column, the share of gaps in training. */
  readonly gapShares: readonly number[];
}

/** Hears of a cell by its row in the whole table. */
export type OnCell = (row: number, column: number, cell: Cell) => void;

export function fillRun(
  { joint, pool, gapShares }: Filler,
  run: EncodedRows,
  { estimate, seed, keepExpectedGaps, gaps }: ImputeOptions & { seed: Seed },
  put: OnCell,
): void {
  const { columns } = joint.relations;
  const isExpected = keepExpectedGaps ? expectedGaps(joint, run, gapShares) : undefined;
  const asked = (row: number): number[] => gapsOf(run, row).filter((column) => !isExpected?.(row, column));
  const fill = (row: number, column: number, value: number): void =>
    put(run.start + row, column, Number.isNaN(value) ? null : columns[column].cellOf(value));
  if (estimate === 'draw') {
    const rows = [...run.values[0].keys()].filter((row) => asked(row).length > 0);
    const request = { budget: BUDGETS.row, seed: foldIn(seed, run.start), gaps: gaps ? gapShares : undefined };
    drawRows(joint, run, rows, request).forEach((drawn, i) => {
      for (const column of asked(rows[i])) fill(rows[i], column, drawn[column]);
    });
    return;
  }
  estimateGaps(joint, pool, run, { asked, medians: estimate === 'median' }, (row, estimates) => {
    for (const { column, value } of estimates) fill(row, column, value);
  });
}

/** The two ends of the interval of each missing number and date. */
export function boundRun({ joint, pool }: Filler, run: EncodedRows, level: number, puts: readonly OnCell[]): void {
  const { columns } = joint.relations;
  const asked = (row: number): number[] => gapsOf(run, row).filter((column) => isNumeric(columns[column]));
  estimateGaps(joint, pool, run, { asked, withQuantiles: true }, (row, estimates) => {
    for (const { column, quantile } of estimates) {
      endsOf(level).forEach((end, side) => puts[side](run.start + row, column, columns[column].cellOf(quantile(end))));
    }
  });
}
