import { CircuitError, show } from '@tensorweave/circuit-core/internal/inference';
import type { Cell, RandomStream, Table } from '@tensorweave/host';
import type { GapMarkers } from '../spelling/gap-markers.js';
import type { Spelling } from '../spelling/spelling.js';

/** How a column is modelled. */
export type ColumnKind = 'number' | 'date' | 'category' | 'boolean';

/** The origin of the one row that holds the conditions of a query. */
export const GIVEN = 'The given values';

/** What `read` gives for a category that training never saw. */
export const UNSEEN = -Infinity;

export interface SpellingOptions {
  /** Cells of the column in another table, whose style comes before that of the training table. */
  like?: readonly (string | null)[];
  /** The decimal mark, where no cell shows it. */
  decimal?: '.' | ',';
}

/** Values from `low` to `high` that share a code and a density. A value on a grid reaches half a step to each side. */
export interface Stretch {
  readonly low: number;
  readonly high: number;
  readonly code: number;
  /** Of the code's probability. */
  readonly share: number;
}

/**
 * The circuit sees every column as a code from 0 to `codes` − 1: a bin of numbers, or a category. A column model maps
 * values to codes and spreads each code's probability over its values: p(value, …) = p(code, …) · p(value | code).
 */
export interface ColumnModel {
  readonly name: string;
  readonly kind: ColumnKind;
  /** All that a model file needs to make this object again. */
  readonly spec: object;
  /** Of a number or a date. */
  readonly spelling?: Spelling;
  /** The number of training values. */
  readonly count: number;
  readonly codes: number;
  /** The share of the training values that has each code. */
  readonly shares: readonly number[];
  /** The room that each code's values take. Probability over extent ranks the codes from typical to surprising. */
  readonly extents: readonly number[];
  /** The distance between neighbouring values: 1 for categories, and 0 for numbers without a grid. */
  readonly step: number;
  /** The width that one value counts as having, which turns its probability into a density. */
  readonly resolution: number;
  /** The values that training supports, in ascending order. */
  readonly stretches: readonly Stretch[];
  /** The column's cells as numbers, with NaN for a gap. Throws on a cell that the column cannot hold. */
  read(table: Table, missing: GapMarkers): Float64Array;
  /** Writes each value's code to `codes`, or NaN where the value tells the circuit nothing. Gives false if one is unseen. */
  encode(values: Float64Array, codes: Float32Array, stride: number): boolean;
  /** Adds log p(value | code), a density in the column's own units or a mass, to the score of each row with a value. */
  addLogShares(values: Float64Array, codes: Float32Array, stride: number, scores: Float64Array): void;
  /** As `encode`, for one value. */
  codeOf(value: number): number;
  /** As `addLogShares`, for one value. With `whole`, a supported value shares in the reserve for unsupported ones. */
  logShare(value: number, code: number, whole?: boolean): number;
  /** The nearest value on the grid. */
  snap(value: number): number;
  /** A value as answers have it. */
  cellOf(value: number): Exclude<Cell, null>;
  /** For a value outside the training data's support, the chance of one so far out, given its code. */
  reserveBeyond(value: number, code: number): number | undefined;
  /** 1 for a value among the bulk of the data, falling to 0 with its distance from the bulk. */
  nearness(value: number): number;
  /** The value to put in a gap, given the probability of each code. */
  estimate(probabilities: Float64Array): number;
  draw(code: number, stream: RandomStream): number;
  /** Writes what `cellOf` gives as the column's own cells are written. */
  speller(options: SpellingOptions): (cell: Exclude<Cell, null>) => string;
}

/** The error for a cell that its column cannot hold. `problem` follows the cell's value, and ends with the remedy. */
export function badCell(table: Table, row: number, name: string, problem: string): CircuitError {
  const place = table.origin?.source === GIVEN ? GIVEN : table.locate(row).replace(/^(, )?row/, 'Row');
  return new CircuitError(`${place}, column ${show(name)}: ${show(table.cell(row, name))} ${problem}`);
}

/** The error for a cell that is not what its column holds, as `fault` says. */
export function strayCell(table: Table, row: number, name: string, fault: string): CircuitError {
  const remedy =
    table.origin?.source === GIVEN ? '' : ' Correct the cell, or declare it a gap with the option "missing".';
  return badCell(table, row, name, `${fault}.${remedy}`);
}

/** Reads each cell with `parse`, once per distinct text while those are few. Blank and `missing` cells are NaN. */
export function readCells(
  table: Table,
  name: string,
  missing: GapMarkers,
  parse: (text: string, row: number) => number,
): Float64Array {
  const { type, values } = table.column(name);
  const result = new Float64Array(values.length);
  const known = new Map<string | number, number>();
  for (let row = 0; row < values.length; row++) {
    const cell = values[row];
    let value = cell === null || cell !== cell ? NaN : known.get(cell);
    if (value === undefined) {
      const text = type === 'boolean' ? String(cell !== 0) : String(cell).trim();
      value = text === '' || missing.has(text) ? NaN : parse(text, row);
      if (known.size < 4096) known.set(cell!, value);
    }
    result[row] = value;
  }
  return result;
}
