import { CircuitError } from '@tensorweave/circuit-core';
import { summarise, type ColumnSummary } from '../columns/column-summary.js';
import { resolveReading } from '../notices.js';
import type { IgnoredColumn } from '../schema.js';
import { checkFitOptions, type TableFitOptions, type TrainingRows } from './options.js';
import { sourceOf } from './read-rows.js';
import { sureStandIns } from './stray-values.js';
import { decideColumn, profileColumns } from './survey.js';

/**
 * How `fit` would take each column of the rows, or why it would not, with the same notices and without training.
 *
 * @example
 * ```ts
 * import { describeColumns } from '@tensorweave/tables';
 *
 * const sales = Array.from({ length: 20 }, (_, i) => ({ price: `$${i % 7}.50`, day: `2024-03-1${i % 9}` }));
 * const columns = await describeColumns(sales);
 * console.log(columns.map((column) => ('kind' in column ? column.kind : column.reason))); // => ['number', 'date']
 * ```
 */
export async function describeColumns(
  rows: TrainingRows,
  options: TableFitOptions = {},
): Promise<(ColumnSummary | IgnoredColumn)[]> {
  checkFitOptions(options);
  const reading = resolveReading(options);
  const surveyed = await profileColumns(sourceOf(rows, options.signal), options, reading);
  const standIns = sureStandIns(surveyed.profiles.values());
  return Array.from(surveyed.profiles.values(), (profile) => {
    try {
      const column = decideColumn(profile, options, reading.onNotice, standIns);
      return 'reason' in column ? column : summarise(column, surveyed.rows);
    } catch (error) {
      if (!(error instanceof CircuitError)) throw error;
      return { name: profile.name, reason: error.message };
    }
  });
}
