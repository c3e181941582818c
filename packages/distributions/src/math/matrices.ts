import { ops, tf } from '@tensorweave/backend';
import { moveAxis } from '@tensorweave/backend/internal';
import { broadcastShapes, leading, sizeOf } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { column, sumLast, toShape } from './axes.js';
import { abs, log, mul, notEqual, where } from './ops.js';

export const lastLength = (x: tf.Tensor): number => x.shape[x.rank - 1];

/** An n by n constant that is true where `keep(row, column)`. */
function pattern(n: number, keep: (row: number, column: number) => boolean): tf.Tensor {
  const flags = Uint8Array.from({ length: n * n }, (_, i) => Number(keep(Math.floor(i / n), i % n)));
  return tf.tensor(flags, [n, n], 'bool');
}

/** `matrix`, with zeros wherever `keep(row, column)` is false. */
export const keepEntries = (matrix: tf.Tensor, keep: (row: number, column: number) => boolean): tf.Tensor =>
  where(pattern(lastLength(matrix), keep), matrix, 0);

export const triangle = (matrix: tf.Tensor, lower: boolean): tf.Tensor =>
  keepEntries(matrix, (i, j) => (lower ? j <= i : j >= i));

export const diagonalOf = (matrix: tf.Tensor): tf.Tensor => sumLast(keepEntries(matrix, (i, j) => i === j));

export const hasFullDiagonal = (matrix: tf.Tensor): tf.Tensor => notEqual(diagonalOf(matrix), 0);

export const diagonalMatrix = (diagonal: tf.Tensor): tf.Tensor => mul(column(diagonal), tf.eye(lastLength(diagonal)));

/** log |det| of a diagonal or triangular matrix, given its diagonal. */
export const logAbsProduct = (diagonal: tf.Tensor): tf.Tensor => sumLast(log(abs(diagonal)));

/**
 * Applies a batch of matrix functions to vectors `[..., n]`. `apply` gets `[...batchShape, n, count]`: vectors that
 * share a matrix become its columns, so that no matrix is copied or factored once per vector.
 */
export function onColumns(batchShape: Shape, vectors: tf.Tensor, apply: (columns: tf.Tensor) => tf.Tensor): tf.Tensor {
  const n = lastLength(vectors);
  const shape = broadcastShapes(batchShape, leading(vectors.shape, 1)) as number[];
  const shared = leading(shape, batchShape.length);
  const rows = tf.reshape(toShape(vectors, [...shape, n]), [sizeOf(shared), ...shape.slice(shared.length), n]);
  const result = moveAxis(apply(moveAxis(rows, 0, -1)), -1, 0);
  return tf.reshape(result, [...shape, lastLength(result)]);
}

/** matrix · vector, for `[..., m, n]` and `[..., n]`. */
export const matVec = (matrix: tf.Tensor, vectors: tf.Tensor): tf.Tensor =>
  onColumns(leading(matrix.shape, 2), vectors, (columns) => ops.matMul(matrix, columns));
