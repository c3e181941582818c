// Batched linear algebra on the host, in double precision inside. Results are float32 and the caller's.
import { InputTypeError } from '@tensorweave/host/internal';
import { mulOrZero } from '../elementwise/define.js';
import { tensorOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import type { Primitive } from '../engine/primitive.js';
import { add, mul, neg, sub } from '../ops/arithmetic.js';
import { sumTo } from '../ops/broadcast.js';
import { toFloat } from '../ops/convert.js';
import type { Numeric } from '../ops/convert.js';
import { bandPart, matMul } from '../ops/mat-mul.js';
import { matrixTranspose } from '../ops/transpose.js';
import { tf } from '../tf.js';
import { checkSquare, checkSystem, mapMatrices, solveBatches } from './batches.js';
import { factorCholesky, factorLU, substitute, swapRows } from './dense.js';

export interface TriangularOptions {
  /** Which triangle of `a` is read. True by default. */
  lower?: boolean;
  /** Solve with the transpose of that triangle. False by default. */
  transpose?: boolean;
}

/** −left · rightᵀ, summed down to the shape of `a`. A single matrix takes one product rather than a batch of them. */
function outerGradient(left: tf.Tensor, right: tf.Tensor, a: tf.Tensor): tf.Tensor {
  if (a.rank > 2 || a.size === 0) return sumTo(neg(matMul(left, right, false, true)), a.shape);
  const [rowsLeft, rowsRight] = [left, right].map((x) =>
    tf.reshape(matrixTranspose(x), [x.size / a.shape[0], a.shape[0]]),
  );
  return neg(matMul(rowsLeft, rowsRight, true));
}

const triangularPrimitive: Primitive<Required<TriangularOptions>> = primitive<Required<TriangularOptions>>({
  name: 'TriangularSolve',
  batching: 'matrices',
  forward: ([a, b], triangle) =>
    solveBatches(a, b, (matrix, n, width) => (side) => substitute(matrix, n, side, width, triangle)),
  gradient(dy, { inputs: [a, b], output, attrs: { lower, transpose } }, index) {
    const db = triangularSolve(a, dy, { lower, transpose: !transpose });
    if (index === 1) return sumTo(db, b.shape);
    const da = transpose ? outerGradient(output, db, a) : outerGradient(db, output, a);
    return lower ? bandPart(da, -1, 0) : bandPart(da, 0, -1);
  },
});

/** Solves a · x = b, reading one triangle of `a` `[..., n, n]`. `b` is `[..., n, k]`, and batch axes broadcast. */
export function triangularSolve(a: Numeric, b: Numeric, options: TriangularOptions = {}): tf.Tensor {
  if (typeof options !== 'object')
    throw new InputTypeError(`triangularSolve takes { lower, transpose }, but got ${options}.`);
  const { lower = true, transpose = false } = options;
  return tf.tidy(() => {
    const [matrix, side] = [toFloat(a), toFloat(b)];
    checkSystem('triangularSolve', matrix, side);
    return triangularPrimitive([matrix, side], { lower, transpose });
  });
}

const solvePrimitive: Primitive<void> = primitive({
  name: 'Solve',
  batching: 'matrices',
  forward: ([a, b]) =>
    solveBatches(a, b, (matrix, n, width) => {
      const pivots = factorLU(matrix, n);
      return (side) => {
        pivots.forEach((pivot, row) => swapRows(side, width, row, pivot));
        substitute(matrix, n, side, width, { lower: true, unitDiagonal: true });
        substitute(matrix, n, side, width, { lower: false });
      };
    }),
  gradient(dy, { inputs: [a, b], output }, index) {
    const db = solve(matrixTranspose(a), dy);
    return index === 1 ? sumTo(db, b.shape) : outerGradient(db, output, a);
  },
});

/** Solves a · x = b for `a` `[..., n, n]` and `b` `[..., n, k]`. A singular `a` gives infinities or NaN. */
export function solve(a: Numeric, b: Numeric): tf.Tensor {
  return tf.tidy(() => {
    const [matrix, side] = [toFloat(a), toFloat(b)];
    checkSystem('solve', matrix, side);
    return solvePrimitive([matrix, side]);
  });
}

/** The inverse of each matrix of `a` `[..., n, n]`. */
export function inv(a: Numeric): tf.Tensor {
  return tf.tidy(() => {
    const matrix = toFloat(a);
    const n = checkSquare('inv', matrix);
    const identity = new Float32Array(n * n).map((_, i) => +(i % (n + 1) === 0));
    return solve(matrix, tensorOf(identity, [n, n]));
  });
}

const choleskyPrimitive: Primitive<void> = primitive({
  name: 'Cholesky',
  batching: 'leading',
  forward: ([a]) => mapMatrices(a, a.shape.slice(-2), (matrix, n) => (factorCholesky(matrix, n), matrix)),
  gradient(dy, { output: factor }) {
    // The symmetric part of L⁻ᵀ · Φ(Lᵀ · dy) · L⁻¹, where Φ keeps the lower triangle and half the diagonal.
    const product = matMul(factor, dy, true);
    const halved = sub(bandPart(product, -1, 0), mul(0.5, bandPart(product, 0, 0)));
    const left = triangularSolve(factor, halved, { transpose: true });
    const both = triangularSolve(factor, matrixTranspose(left), { transpose: true });
    return mul(0.5, add(both, matrixTranspose(both)));
  },
});

/** The lower L with L · Lᵀ = (a + aᵀ) / 2, for `a` `[..., n, n]`. It is all NaN where that is not positive definite. */
export function cholesky(a: Numeric): tf.Tensor {
  return tf.tidy(() => {
    const matrix = toFloat(a);
    checkSquare('cholesky', matrix);
    return choleskyPrimitive([matrix]);
  });
}

const slogdetPrimitive: Primitive<void> = primitive({
  name: 'Slogdet',
  batching: 'leading',
  forward: ([a]) =>
    mapMatrices(a, [2], (matrix, n) => {
      let [sign, logAbsDet] = [1, 0];
      factorLU(matrix, n).forEach((pivot, i) => {
        sign *= Math.sign(matrix[i * n + i]) * (pivot === i ? 1 : -1);
        logAbsDet += Math.log(Math.abs(matrix[i * n + i]));
      });
      return [sign + 0, logAbsDet];
    }),
  gradient: (dy, { inputs: [a] }) =>
    mulOrZero(tf.reshape(partOf(dy, 1), [...dy.shape.slice(0, -1), 1, 1]), matrixTranspose(inv(a))),
});

const partOf = (pairs: tf.Tensor, index: number): tf.Tensor =>
  tf.reshape(tf.slice(tf.reshape(pairs, [pairs.size / 2, 2]), [0, index], [-1, 1]), pairs.shape.slice(0, -1));

/** `[sign, log |det a|]`, each of the batch shape of `a` `[..., n, n]`. A singular matrix gives `[0, −Infinity]`. */
export function slogdet(a: Numeric): [sign: tf.Tensor, logAbsDet: tf.Tensor] {
  return tf.tidy((): [tf.Tensor, tf.Tensor] => {
    const matrix = toFloat(a);
    checkSquare('slogdet', matrix);
    const pairs = slogdetPrimitive([matrix]);
    return [partOf(pairs, 0), partOf(pairs, 1)];
  });
}
