// Input layers. `x` is the variable's value in the first row, and `xStride` the bytes to the next.
// A value that a kernel cannot handle gets an infinite error, which hands the row to the log domain to judge.
import { exp2Above, F32, F32x4, F64, I32, I32x4, loop, unroll, when } from '@tensorweave/kernels';
import { isNative } from '@tensorweave/kernels/internal';
import { ERROR, GaussianRow, HEADER, PEAK, SCALE, VALUE_FLOOR } from '../format.js';
import { operation, variants } from '../instruction.js';
import type { Column, Width } from '../width.js';
import { SEMIRINGS } from './matmul.js';
import { eachRow, scaleOf } from './rows.js';
import { gaussianLog2, gaussianMoments, standardised } from './unit-formulas.js';

type Source = 'x' | 'xStride';

/** Beyond this float32 has too few bits of a log₂-density to tell how the units compare. */
export const FARTHEST = 2 ** 11;

function eachValue(
  at: Record<Source | 'rows', I32>,
  matrices: readonly I32[],
  units: Width,
  body: (x: F32, ...rows: I32[]) => void,
): void {
  const x = at.x.mutable();
  eachRow(
    at.rows,
    matrices.map((matrix) => [matrix, units]),
    (...rows) => {
      body(F32.load(x), ...rows);
      x.set(x.add(at.xStride));
    },
  );
}

export function isCategory(x: F32, categories: I32): I32 {
  return x.toI32().toF32().eq(x).and(x.toI32().below(categories));
}

/** Reads a word of each cache line: in order they arrive faster than on demand. WebAssembly has no prefetch. */
function prefetch(address: I32, bytes: I32, sink: I32): void {
  const sum = I32.of(0).mutable();
  loop(address, address.add(bytes), 64, (line) => sum.set(sum.add(I32.load(line))));
  sum.store(sink);
}

/** Copies the table's row for x, or for NaN its row of sums or of maxima. */
export const lookup = /* @__PURE__ */ variants(SEMIRINGS, (semiring) =>
  operation(`lookup ${semiring}`, ['units'], ['x', 'xStride', 'table', 'categories', 'out'], ({ units, ...at }) => {
    if (!isNative())
      when(at.rows.mul(2).gt(at.categories), () => prefetch(at.table, at.categories.mul(units.stride), at.out));
    const missing = at.categories.add(semiring === 'max' ? 1 : 0);
    eachValue(at, [at.out], units, (x, out) => {
      const known = isCategory(x, at.categories);
      const row = at.table.add(known.select(x.toI32(), missing).mul(units.stride));
      F32x4.loadFirst(I32.of(HEADER / 4), row).storeFirst(I32.of(HEADER / 4), out);
      units.eachVector(({ load, store }) => store(out, load(row)));
      when(known.or(x.ne(x)).eq(0), () => F64.of(Infinity).store(out, ERROR));
    });
  }),
);

export const lookupBackward = /* @__PURE__ */ operation(
  'lookupBackward',
  ['units'],
  ['x', 'xStride', 'gradient', 'categories', 'sums'],
  ({ units, ...at }) =>
    eachValue(at, [at.gradient], units, (x, gradient) => {
      const row = at.sums.add(isCategory(x, at.categories).select(x.toI32(), at.categories).mul(units.stride));
      units.eachVector(({ load, add }) => add(row, load(gradient)));
    }),
);

/**
 * The circuit is linear in the row that a lookup reads, so the gradient times each row of the table tells how likely its
 * category is. `out` has rows of `categories` floats, without headers. The table's rows must share one scale.
 */
export const lookupConditional = /* @__PURE__ */ operation(
  'lookupConditional',
  ['units'],
  ['x', 'xStride', 'gradient', 'table', 'categories', 'observedToo', 'out'],
  ({ units, ...at }) => {
    const [out, rowBytes] = [at.out.mutable(), at.categories.mul(4)];
    eachValue(at, [at.gradient], units, (x, gradient) => {
      when(x.ne(x).or(at.observedToo), () => {
        const row = at.table.mutable();
        loop(out, out.add(rowBytes), 4, (cell) => {
          const sum = F32x4.of(0).mutable();
          units.eachVector(({ load }) => sum.set(load(gradient).mulAdd(load(row), sum)));
          const total = sum.reduce((a, b) => a.add(b));
          total.lane(0).store(cell);
          row.set(row.add(units.stride));
        });
      });
      out.set(out.add(rowBytes));
    });
  },
);

/** Gives (x − mean) / stddev for a vector of units. */
function standardise(x: F32, parameters: I32, units: Width): (column: Column) => F32x4 {
  const [means, inverses] = [GaussianRow.mean, GaussianRow.inverseStddev].map((row) =>
    parameters.add(units.stride.mul(row)),
  );
  const value = F32x4.splat(x);
  return ({ load }) => standardised(value, load(means), load(inverses));
}

const presence = (x: F32): I32x4 => I32x4.splat(x.eq(x).mul(-1));

export const gaussian = /* @__PURE__ */ variants(SEMIRINGS, (semiring) => {
  const missingRow = semiring === 'max' ? GaussianRow.log2Peak : GaussianRow.log2Mass;
  return operation(`gaussian ${semiring}`, ['units'], ['x', 'xStride', 'parameters', 'out'], ({ units, ...at }) =>
    eachValue(at, [at.out], units, (x, out) => {
      const [z, present] = [standardise(x, at.parameters, units), presence(x)];
      const heights = at.parameters.add(x.eq(x).select(I32.of(GaussianRow.log2Peak), missingRow).mul(units.stride));
      const highest = F32x4.of(-Infinity).mutable();
      units.eachVector((column) => {
        const log2Density = gaussianLog2(z(column), present, column.load(heights));
        highest.set(highest.atLeast(column.padding?.select(F32x4.of(-Infinity), log2Density) ?? log2Density));
        column.store(out, log2Density);
      });
      const shift = highest.reduce((a, b) => a.atLeast(b)).floor();
      units.eachVector(({ load, store }) => store(out, exp2Above(load(out).sub(shift), -2 * PEAK).mul(2 ** PEAK)));
      const near = shift.lane(0).abs().lt(FARTHEST);
      near.select(shift.lane(0), 0).toF64().add(scaleOf(at.parameters)).sub(PEAK).store(out, SCALE);
      near.select(F64.load(at.parameters, ERROR).add(VALUE_FLOOR), Infinity).store(out, ERROR);
    }),
  );
});

/** Row n of `sums` gains flow · zⁿ for n = 0, 1, 2. */
export const gaussianBackward = /* @__PURE__ */ operation(
  'gaussianBackward',
  ['units'],
  ['x', 'xStride', 'parameters', 'out', 'gradient', 'sums'],
  ({ units, ...at }) => {
    const moments = unroll(3, (n) => at.sums.add(units.stride.mul(n)));
    eachValue(at, [at.out, at.gradient], units, (x, out, gradient) => {
      const [z, present] = [standardise(x, at.parameters, units), presence(x)];
      units.eachVector((column) => {
        const flow = column.load(gradient).mul(column.load(out));
        const { first, second } = gaussianMoments(z(column), present, flow);
        column.add(moments[0], flow);
        column.add(moments[1], first);
        column.add(moments[2], second);
      });
    });
  },
);
