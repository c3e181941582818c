import { InputError } from '@tensorweave/host/internal';
import { tensorOf, valuesOf } from '../engine/host-data.js';
import { broadcastTo } from '../ops/broadcast.js';
import { broadcastShapes, showShape, sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { tf } from '../tf.js';

export const batchOf = (x: tf.Tensor): number[] => x.shape.slice(0, -2);

export function checkSquare(caller: string, a: tf.Tensor): number {
  if (a.rank < 2 || a.shape[a.rank - 1] !== a.shape[a.rank - 2]) {
    throw new InputError(`${caller}: a must be square, of shape [..., n, n], but has the shape ${showShape(a.shape)}.`);
  }
  return a.shape[a.rank - 1];
}

export function checkSystem(caller: string, a: tf.Tensor, b: tf.Tensor): void {
  const n = checkSquare(caller, a);
  if (b.rank < 2 || b.shape[b.rank - 2] !== n) {
    const shapes = `[..., ${n}, k] to go with a of ${showShape(a.shape)}, not ${showShape(b.shape)}`;
    throw new InputError(`${caller}: b must have the shape ${shapes}. Give a vector a last axis of length 1.`);
  }
  broadcastShapes(caller, [batchOf(a), batchOf(b)]);
}

/** Calls `compute` on a copy of each matrix of `a`. Each result has the shape `core`. */
export function mapMatrices(
  a: tf.Tensor,
  core: Shape,
  compute: (matrix: Float64Array, n: number) => ArrayLike<number>,
): tf.Tensor {
  const [values, n, count, size] = [valuesOf(a), a.shape[a.rank - 1], sizeOf(batchOf(a)), sizeOf(core)];
  const out = new Float32Array(count * size);
  const matrix = new Float64Array(n * n);
  for (let i = 0; i < count; i++) {
    matrix.set(values.subarray(i * n * n, (i + 1) * n * n));
    out.set(compute(matrix, n), i * size);
  }
  return tensorOf(out, [...batchOf(a), ...core]);
}

/** Given a copy of a matrix, makes the function that solves one right side in place. */
export type Solver = (matrix: Float64Array, n: number, width: number) => (rightSide: Float64Array) => void;

/** Solves each broadcast pair. A matrix that neighbouring systems share is factorised once. */
export function solveBatches(a: tf.Tensor, b: tf.Tensor, prepare: Solver): tf.Tensor {
  const batch = broadcastShapes('solve', [batchOf(a), batchOf(b)]);
  const [n, width] = b.shape.slice(-2);
  const members = (x: tf.Tensor): ArrayLike<number> => {
    const own = new Int32Array(sizeOf(batchOf(x))).map((_, i) => i);
    return valuesOf(broadcastTo(tensorOf(own, batchOf(x)), batch));
  };
  const [matrices, sides, matrixOf, sideOf] = [valuesOf(a), valuesOf(b), members(a), members(b)];
  const side = new Float64Array(n * width);
  const out = new Float32Array(matrixOf.length * side.length);
  let solve!: (rightSide: Float64Array) => void;
  for (let i = 0; i < matrixOf.length; i++) {
    const start = matrixOf[i] * n * n;
    if (i === 0 || matrixOf[i] !== matrixOf[i - 1])
      solve = prepare(new Float64Array(matrices.slice(start, start + n * n)), n, width);
    for (let k = 0; k < side.length; k++) side[k] = sides[sideOf[i] * side.length + k];
    solve(side);
    for (let k = 0; k < side.length; k++) out[i * side.length + k] = side[k];
  }
  return tensorOf(out, [...batch, n, width]);
}
