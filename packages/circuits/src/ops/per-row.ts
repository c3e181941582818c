// Parameters that differ from row to row have the shape [F, B, ...]. Taking each of the F·B pairs as a fold of its own,
// with one row, lets every rule serve them unchanged.
import { tf } from '@tensorweave/backend';
import { type Complex, expand, mapParts } from './complex.js';

/** `[F, B, ...]`, or `[F, ...]` for a parameter that all rows share, to `[F·B, ...]`. */
export function rowsIntoFolds(parameter: Complex, isPerRow: boolean, rows: number): Complex {
  return mapParts(parameter, (part) => {
    const [folds, ...rest] = part.shape;
    const all = isPerRow ? part : expand(tf.expandDims(part, 1), [folds, rows, ...rest]);
    return tf.reshape(all, [folds * rows, ...all.shape.slice(2)]);
  });
}

/** `[F, B, ...]` to `[F·B, 1, ...]`. */
export const oneRowPerFold = (x: tf.Tensor): tf.Tensor => tf.reshape(x, [-1, 1, ...x.shape.slice(2)]);
