import type { EncodedRows, Schema } from '../schema.js';

/** Turns the circuit's log-probabilities of the rows' codes into log-densities of their values, in place. */
export function addLogShares(schema: Schema, { values, codes }: EncodedRows, scores: Float64Array): Float64Array {
  const { data, rows, columns } = codes;
  schema.columns.forEach((column, variable) => {
    const read = values[variable];
    for (let row = 0; row < rows; row++) {
      const value = read[row];
      if (value === value) scores[row] += column.logShare(value, data[row * columns + variable]);
    }
  });
  return scores;
}
