import { doWhile, F32, F32x4, type I32, loop, unroll, whileLoop } from '@tensorweave/kernels';
import { callAddon, isNative } from '@tensorweave/kernels/internal';
import { GRADIENT_FLOOR, HEADER, strideOf, vectorsOf } from '../format.js';
import { columnAt, type Width } from '../width.js';
import { flushSigned } from './rows.js';

export const SEMIRINGS = ['sum', 'max'] as const;
export type Semiring = (typeof SEMIRINGS)[number];

/** A product of matrices of rows. Those of `b` and `c` have `units` values, and `a` has `rows` rows: at least 1. */
export interface Product {
  a: I32;
  aWidth: Width;
  b: I32;
  c: I32;
  units: Width;
  rows: I32;
  /** C = A · B in a semiring, or with small sums flushed as a 'gradient'. 'overRows' is C += Aᵀ · B. */
  kind: Semiring | 'gradient' | 'overRows';
}

/** The one loop behind a sum layer, its input's gradient and its weights' gradient. Units lie in the lanes. */
export function matmul(product: Product): void {
  if (isNative()) inAddon(product);
  else inWebAssembly(product);
}

/** As the addon's `layers.h` numbers them. */
const ADDON_KINDS = { sum: 0, gradient: 0, overRows: 1, max: 2 };

function inAddon({ a, aWidth, b, c, units, rows, kind }: Product): void {
  const [aSteps, lengths] =
    kind === 'overRows'
      ? [
          [4, aWidth.stride],
          [aWidth.units, rows],
        ]
      : [
          [aWidth.stride, 4],
          [rows, aWidth.units],
        ];
  const padded = units.stride.sub(HEADER).shiftRight(2);
  callAddon('dense', [
    a.add(HEADER),
    ...aSteps,
    b.add(HEADER),
    c.add(HEADER),
    units.stride,
    ...lengths,
    padded,
    ADDON_KINDS[kind],
    F32.of(kind === 'gradient' ? GRADIENT_FLOOR : 0).bits(),
  ]);
}

/** Rows by vectors of the sums held in registers: eight, since more spill on x86, and lower ones for the last rows. */
function blockShapes(vectors: number): [number, number][] {
  return [vectors === 1 ? [8, 1] : [4, 2], [2, 4], [1, 8]];
}

function inWebAssembly({ a, aWidth, b, c, units, rows, kind }: Product): void {
  const [vectors, stride, aStride] = [vectorsOf(units.exact!), strideOf(units.exact!), strideOf(aWidth.exact!)];
  const [aRowStep, aInnerStep] = kind === 'overRows' ? [4, aStride] : [aStride, 4];
  const [cRows, inner] = kind === 'overRows' ? [aWidth.units, rows] : [rows, aWidth.units];
  const [aRow, cRow, left] = [a.add(HEADER).mutable(), c.mutable(), cRows.mutable()];
  const bEnd = b.add(inner.mul(stride));

  function finish(offset: number, corner: I32, sum: F32x4): void {
    columnAt(offset)[kind === 'overRows' ? 'add' : 'store'](corner, kind === 'gradient' ? flushSigned(sum) : sum);
  }

  function block(height: number, width: number, shift: I32 | number): void {
    const sums = unroll(height, () => unroll(width, () => F32x4.of(0).mutable()));
    const [aAt, bAt, end] = [aRow.mutable(), b.add(shift).mutable(), bEnd.add(shift)];
    doWhile(() => {
      const weights = unroll(width, (v) => F32x4.load(bAt, HEADER + 16 * v));
      sums.forEach((row, m) => {
        const x = F32x4.loadSplat(aAt, m * aRowStep);
        row.forEach((sum, v) => sum.set(kind === 'max' ? sum.atLeast(x.mul(weights[v])) : x.mulAdd(weights[v], sum)));
      });
      aAt.set(aAt.add(aInnerStep));
      bAt.set(bAt.add(stride));
      return bAt.ne(end);
    });
    const corner = cRow.add(shift);
    sums.forEach((row, m) => row.forEach((sum, v) => finish(m * stride + HEADER + 16 * v, corner, sum)));
  }

  for (const [height, width] of blockShapes(vectors)) {
    const rest = vectors % width;
    whileLoop(
      () => left.ge(height),
      () => {
        if (vectors >= width) loop(0, 16 * (vectors - rest), 16 * width, (shift) => block(height, width, shift));
        if (rest > 0) block(height, rest, 16 * (vectors - rest));
        aRow.set(aRow.add(height * aRowStep));
        cRow.set(cRow.add(height * stride));
        left.set(left.sub(height));
      },
    );
  }
}
