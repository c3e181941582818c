import { CircuitError } from '../errors.js';
import type { Circuit } from '../symbolic/circuit.js';

/** A batch in row-major order. Column v is variable v, and NaN sums a variable out of its row. */
export interface Rows {
  data: Float32Array;
  rows: number;
  columns: number;
  soft?: SoftEvidence;
}

/** `[rows, columns, categories]`: a finite factor of at least 0 for each value of each discrete variable. */
export interface SoftEvidence {
  data: Float32Array;
  /** The size of the circuit's largest domain. */
  categories: number;
}

/** The factors of one variable's values in one row, if there are any. */
export function softWeights({ soft, columns }: Rows, row: number, variable: number): Float32Array | undefined {
  const start = (row * columns + variable) * (soft?.categories ?? 0);
  return soft?.data.subarray(start, start + soft.categories);
}

/** The columns that a batch needs. */
export const widthOf = ({ scope }: Pick<Circuit, 'scope'>): number => (scope.at(-1) ?? -1) + 1;

export function checkRows({ data, rows, columns }: Rows, circuit: Circuit): void {
  if (data.length < rows * columns) {
    throw new CircuitError(
      `${rows} rows of ${columns} columns need ${rows * columns} values, but x has ${data.length}.`,
    );
  }
  if (columns < widthOf(circuit)) {
    throw new CircuitError(
      `x has ${columns} columns, but the circuit reads variable ${widthOf(circuit) - 1}. ` +
        'Give a column for each variable, with NaN where it is missing.',
    );
  }
}

export function sliceRows({ data, columns, soft }: Rows, start: number, end: number): Rows {
  const cut = (all: Float32Array, width: number): Float32Array => all.subarray(start * width, end * width);
  const rows = { data: cut(data, columns), rows: end - start, columns };
  return soft ? { ...rows, soft: { ...soft, data: cut(soft.data, columns * soft.categories) } } : rows;
}

/** A copy of the rows with these numbers, without soft evidence. */
export function gatherRows({ data, columns }: Rows, chosen: ArrayLike<number>): Rows {
  const gathered = new Float32Array(chosen.length * columns);
  for (let i = 0; i < chosen.length; i++)
    gathered.set(data.subarray(chosen[i] * columns, (chosen[i] + 1) * columns), i * columns);
  return { data: gathered, rows: chosen.length, columns };
}

export function emptyRow(columns: number): Rows {
  return { data: new Float32Array(columns).fill(NaN), rows: 1, columns };
}
