import type { Seed } from '@tensorweave/host';
import type { Purpose, RowView } from './row-view.js';
import type { Rows } from './rows.js';

export const TABULAR_QUERIES: readonly Purpose[] = ['score', 'gaps', 'cells', 'trace'];

/** `view` is lent. The visitor must not run an engine. */
export type RowVisitor = (row: number, view: Pick<RowView, 'conditional'>) => void;

/** Runs a distribution of sums and elementwise products over plain tables of probabilities, as a table model has them. */
export interface TabularEngine {
  /** How many rows were too improbable for float32. */
  readonly logDomainRows: number;
  /** The log of each row's value, which is not normalised. */
  forward(x: Rows): Float64Array;
  logProb(x: Rows): Float64Array;
  /** Shows each row, with the distributions of its gaps, or of all its cells, given its other values. */
  eachConditional(x: Rows, of: 'gaps' | 'cells', visit: RowVisitor): void;
  /** `count` draws given one row. */
  sample(options: { seed: Seed; count: number; evidence: Float32Array }): Float32Array;
  /** `x` with a draw in each gap. */
  complete(x: Rows, seed: Seed): Float32Array;
  /** A new engine for the same, times a weight for each category of some variables. */
  weighted(weights: ReadonlyMap<number, Float64Array>): TabularEngine;
  dispose(): void;
}

/** Multiplies a table of units by categories, in place, with a weight for each category. */
export function weighTable(table: Float32Array, weights: Float64Array): Float32Array {
  const { length } = weights;
  for (let category = 0; category < length; category++) {
    const weight = weights[category];
    for (let i = category; weight !== 1 && i < table.length; i += length) table[i] *= weight;
  }
  return table;
}
