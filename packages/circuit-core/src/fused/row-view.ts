import { CircuitError } from '../errors.js';

/** What a pass over the rows is for, which decides what it keeps. */
export type Purpose =
  | 'score' // the outputs
  | 'learn' // and the derivatives by the parameters
  | 'posterior' // and the derivatives by the input layers
  | 'gaps' // each missing variable's distribution given the others, where all inputs are plain tables
  | 'cells' // the same for observed variables too
  | 'trace' // every layer's values
  | 'traceMax'; // the same with maxima for sums

export const givesConditionals = (purpose: Purpose): boolean => purpose === 'gaps' || purpose === 'cells';

export const goesBackward = (purpose: Purpose): boolean =>
  purpose === 'learn' || purpose === 'posterior' || givesConditionals(purpose);

export interface Factors {
  readonly values: Float64Array | Float32Array;
  /** Their logarithms, where some may be too small for `values`. */
  readonly logs?: Float64Array;
}

/** What a pass knows of one row, whichever way it was computed. */
export interface RowView {
  /**
   * Lists the units of `layers`, or with `onlyUnit` that one of each, and gives their number. `out[j]` becomes
   * proportional to `factors[at + j]` times the unit's value, or the output's derivative by it.
   */
  weigh(
    quantity: 'values' | 'derivatives',
    layers: readonly number[],
    factors: Factors,
    at: number,
    out: Float64Array,
    onlyUnit?: number,
  ): number;
  /** For a pass that gives conditionals. `out` has a place for each category, and becomes their probabilities. */
  conditional(variable: number, out: Float64Array): void;
  /** For a pass that traces. */
  logValue(layer: number, unit: number): number;
}

export function impossibleRow(row: number): CircuitError {
  return new CircuitError(
    `Row ${row} has probability zero, so nothing follows from it. Hide some of its values with NaN, or train with a pseudocount.`,
  );
}
