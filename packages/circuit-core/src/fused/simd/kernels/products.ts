// Products of two layers. They rescale each row by a power of two, which is exact, and so need no exp or log.
import { F32x4, F64, type I32, I32x4, loop, when } from '@tensorweave/kernels';
import { ERROR, HEADER, NEGLIGIBLE, PEAK, SCALE, VALUE_FLOOR } from '../format.js';
import { operation } from '../instruction.js';
import type { Column, Width } from '../width.js';
import {
  clearPadding,
  eachRow,
  exponentOf,
  flush,
  flushSigned,
  greatest,
  powerOfTwo,
  scaleOf,
  withoutPadding,
} from './rows.js';

const FORWARD = ['a', 'b', 'out'] as const;
const BACKWARD = ['a', 'b', 'out', 'gradient', 'aGradient', 'bGradient'] as const;

const HUGE_BITS = 0x7f000000;

/** One factor's row, whose least value is noted as it is read. */
export class Factor {
  private readonly least = I32x4.of(HUGE_BITS).mutable();

  constructor(readonly row: I32) {}

  read({ load, padding }: Column): F32x4 {
    const values = load(this.row);
    this.least.set(this.least.min(padding ? values.bits().or(padding.and(HUGE_BITS)) : values.bits()));
    return values;
  }

  /** Products amplify errors, so one that has become mere rounding must be dropped here or it would grow without end. */
  errorMatters(): I32x4 {
    return this.least.asF32x4().lt(
      F32x4.splat(
        F64.load(this.row, ERROR)
          .toF32()
          .mul(1 / NEGLIGIBLE),
      ),
    );
  }
}

/** What a product may lose by underflow. */
export const UNDERFLOW = 2 ** (PEAK - 126);
const EXPONENT_BITS = 0x7f800000;

/** An error this large is as good as infinite, and its square still fits a float32. */
export const HOPELESS = 2 ** 60;

/**
 * The error of an entrywise product. A factor's error counts only in the units where it is more than rounding, and
 * there times the other factor's unit, which is seldom its largest. The tiny units of sparse circuits need that bound.
 */
export function errorOfUnit(a: F32x4, b: F32x4): (x: F32x4, y: F32x4) => F32x4 {
  const [aError, bError] = [a.atMost(HOPELESS), b.atMost(HOPELESS)];
  const [aLimit, bLimit] = [aError, bError].map((error) => error.mul(1 / NEGLIGIBLE));
  return (x, y) =>
    y
      .add(bError)
      .mul(aError)
      .keep(x.lt(aLimit))
      .add(x.add(aError).mul(bError).keep(y.lt(bLimit)));
}

/** The power of two that brings the float with these bits to the peak. */
export const factorToPeak = (bits: I32x4): F32x4 =>
  I32x4.of((2 * 127 + PEAK) << 23)
    .sub(bits.and(EXPONENT_BITS))
    .asF32x4();

function errorByUnit(a: I32, b: I32, units: Width): F64 {
  const errors = [a, b].map((row) => F64.load(row, ERROR));
  const ofUnit = errorOfUnit(F32x4.splat(errors[0].toF32()), F32x4.splat(errors[1].toF32()));
  const worst = I32x4.of(0).mutable();
  units.eachVector(({ load }) => worst.set(worst.max(ofUnit(load(a), load(b)).bits())));
  return errors[0].add(errors[1]).lt(HOPELESS).select(greatest(worst).asF32x4().lane(0).toF64(), Infinity);
}

/**
 * Writes the product's header, and gives the factor that brings its greatest value, as bits in all lanes, to the peak.
 * An entrywise product gives its `units`. With a `floor` of 0, the error is only what the inputs bring.
 */
export function rescale(
  a: Factor,
  b: Factor,
  out: I32,
  greatestBits: I32x4,
  units?: Width,
  floor: F64 | number = VALUE_FLOOR,
): F32x4 {
  const [error, top] = [
    F64.of(floor === 0 ? 0 : UNDERFLOW).mutable(),
    greatestBits.max(F32x4.of(UNDERFLOW).bits()).mutable(),
  ];
  const matters = [a.errorMatters(), b.errorMatters()];
  // Mostly neither does, and then the factor need not wait for the errors.
  when(matters[0].or(matters[1]).any(), () => {
    const ofFactor = ({ row }: Factor, i: number): F64 => F64.load(row, ERROR).mul(matters[i].any().toF64());
    const inherited = units
      ? errorByUnit(a.row, b.row, units)
      : ofFactor(a, 0)
          .add(ofFactor(b, 1))
          .mul(2 ** (PEAK + 2));
    error.set(inherited.add(UNDERFLOW));
    top.set(top.max(F32x4.splat(error.toF32()).bits()));
  });
  const factor = factorToPeak(top);
  const shift = exponentOf(top.lane(0)).sub(PEAK);
  scaleOf(a.row).add(scaleOf(b.row)).add(shift.toF64()).store(out, SCALE);
  error.mul(factor.lane(0).toF64()).add(floor).store(out, ERROR);
  return factor;
}

/** What the header of `out` says to multiply the product by. */
export function factorOf(a: I32, b: I32, out: I32): F32x4 {
  return F32x4.splat(powerOfTwo(scaleOf(a).add(scaleOf(b)).sub(scaleOf(out)).toI32()));
}

/** out[k] = a[k] · b[k], or 0 under 2 to the power of `log2Floor`. */
export const hadamard = /* @__PURE__ */ operation(
  'hadamard',
  ['units'],
  [...FORWARD, 'log2Floor'],
  ({ units, ...at }) => {
    const floor = powerOfTwo(at.log2Floor);
    const [floors, floorError] = [F32x4.splat(floor), floor.toF64()];
    eachRow(
      at.rows,
      FORWARD.map((name) => [at[name], units]),
      (aRow, bRow, out) => {
        const [a, b, peak] = [new Factor(aRow), new Factor(bRow), I32x4.of(0).mutable()];
        units.eachVector((column) => peak.set(peak.max(a.read(column).mul(b.read(column)).bits())));
        const factor = rescale(a, b, out, greatest(peak), units, floorError);
        // Multiplying again is cheaper than keeping the products, for which there are too few registers.
        units.eachVector(({ load, store }) => store(out, flush(load(aRow).mul(load(bRow)).mul(factor), floors)));
      },
    );
  },
);

export const hadamardBackward = /* @__PURE__ */ operation('hadamardBackward', ['units'], BACKWARD, ({ units, ...at }) =>
  eachRow(
    at.rows,
    BACKWARD.map((name) => [at[name], units]),
    (a, b, out, gradient, aGradient, bGradient) => {
      const factor = factorOf(a, b, out);
      units.eachVector(({ load, store }) => {
        const scaled = load(gradient).mul(factor);
        store(aGradient, flushSigned(scaled.mul(load(b))));
        store(bGradient, flushSigned(scaled.mul(load(a))));
      });
    },
  ),
);

/** The widths of b, of a and of their product. */
const KRONECKER = ['units', 'aUnits', 'outUnits'] as const;

/**
 * out[i · n + j] = a[i] · b[j], for m units by n. Each run of n is stored with its padding, which the next run
 * overwrites; the last may spill into the next row's header, written later, or the block's spare vector.
 */
export const kronecker = /* @__PURE__ */ operation(
  'kronecker',
  KRONECKER,
  FORWARD,
  ({ aUnits: m, units: n, outUnits, ...at }) =>
    eachRow(
      at.rows,
      [
        [at.a, m],
        [at.b, n],
        [at.out, outUnits],
      ],
      (aRow, bRow, out) => {
        const [a, b] = [new Factor(aRow), new Factor(bRow)];
        const [aPeak, bPeak] = [a, b].map((factor) => {
          const peak = I32x4.of(0).mutable();
          (factor === a ? m : n).eachVector((column) => peak.set(peak.max(factor.read(column).bits())));
          return greatest(peak).asF32x4();
        });
        const factor = rescale(a, b, out, aPeak.mul(bPeak).bits());
        clearPadding(out, outUnits);
        loop(0, m.units.mul(4), 4, (i) => {
          const [x, run] = [F32x4.loadSplat(aRow.add(i), HEADER), out.add(i.mul(n.units))];
          n.eachVector(({ load, store }) => store(run, flush(x.mul(load(bRow)).mul(factor), VALUE_FLOOR)));
        });
      },
    ),
);

export const kroneckerBackward = /* @__PURE__ */ operation(
  'kroneckerBackward',
  KRONECKER,
  BACKWARD,
  ({ aUnits: m, units: n, outUnits, ...at }) =>
    eachRow(
      at.rows,
      BACKWARD.map((name, i) => [at[name], [m, n, outUnits, outUnits, m, n][i]]),
      (a, b, out, gradient, aGradient, bGradient) => {
        const factor = factorOf(a, b, out);
        const eachRun = (body: (i: I32, scaled: (column: Column) => F32x4) => void): void =>
          loop(0, m.units.mul(4), 4, (i) => {
            const run = gradient.add(i.mul(n.units));
            body(i, (column) => withoutPadding(column, column.load(run)).mul(factor));
          });
        n.eachVector((column) => {
          const sum = F32x4.of(0).mutable();
          eachRun((i, scaled) => sum.set(scaled(column).mulAdd(F32x4.loadSplat(a.add(i), HEADER), sum)));
          column.store(bGradient, flushSigned(sum));
        });
        clearPadding(aGradient, m);
        eachRun((i, scaled) => {
          const sum = F32x4.of(0).mutable();
          n.eachVector((column) => sum.set(scaled(column).mulAdd(column.load(b), sum)));
          flushSigned(sum.reduce((p, q) => p.add(q)))
            .lane(0)
            .store(aGradient.add(i), HEADER);
        });
      },
    ),
);
