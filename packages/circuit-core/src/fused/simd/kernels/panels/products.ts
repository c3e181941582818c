// `../products.ts` for panels.
import { F32x4, type I32, I32x4, when } from '@tensorweave/kernels';
import { NEGLIGIBLE, PEAK, VALUE_FLOOR } from '../../format.js';
import { operation } from '../../instruction.js';
import type { Width } from '../../width.js';
import { errorOfUnit, factorToPeak, HOPELESS, UNDERFLOW } from '../products.js';
import { flush, powerOfTwo } from '../rows.js';
import { eachLine, eachVectorOfRows, ERRORS, type Panels, SCALES, VALUES, valuesAt, writeHeader } from './panel.js';

/** One factor's rows, whose least values are noted as they are read. */
class Factor {
  readonly error: F32x4;
  private readonly least = F32x4.of(Number.MAX_SAFE_INTEGER).bits().mutable();

  constructor(readonly place: I32) {
    this.error = F32x4.load(place, ERRORS);
  }

  read(line: I32): F32x4 {
    const values = valuesAt(this.place, line);
    this.least.set(this.least.min(values.bits()));
    return values;
  }

  errorMatters(): I32x4 {
    return this.least.asF32x4().lt(this.error.mul(1 / NEGLIGIBLE));
  }
}

/** Writes the product's header, and gives the factors that bring its greatest values to the peak. */
function rescale(a: Factor, b: Factor, out: I32, greatest: I32x4, inherited: F32x4, floor: F32x4 | number): F32x4 {
  const error = inherited.add(UNDERFLOW);
  const top = greatest.max(error.bits());
  const [factor, shift] = [factorToPeak(top), top.shiftRight(23).sub(127 + PEAK)];
  const scale = F32x4.load(a.place, SCALES).add(F32x4.load(b.place, SCALES)).add(shift.toF32x4());
  writeHeader(out, scale, error.mulAdd(factor, floor));
  return factor;
}

export const hadamardPanels = /* @__PURE__ */ operation(
  'hadamardPanels',
  ['width'],
  ['a', 'b', 'out', 'log2Floor'],
  ({ width, ...at }) => {
    const floor = F32x4.splat(powerOfTwo(at.log2Floor));
    const matrices = [at.a, at.b, at.out].map((address): Panels => [address, width]);
    eachVectorOfRows(at.rows, matrices, (_, aPlace, bPlace, out) => {
      const [a, b] = [new Factor(aPlace), new Factor(bPlace)];
      const [peak, worst] = [I32x4.of(0).mutable(), I32x4.of(0).mutable()];
      eachLine(width, (line) => peak.set(peak.max(a.read(line).mul(b.read(line)).bits())));
      when(a.errorMatters().or(b.errorMatters()).any(), () => {
        const ofUnit = errorOfUnit(a.error, b.error);
        eachLine(width, (line) => worst.set(worst.max(ofUnit(valuesAt(aPlace, line), valuesAt(bPlace, line)).bits())));
        worst.set(a.error.add(b.error).lt(HOPELESS).select(worst.asF32x4(), Infinity).bits());
      });
      const factor = rescale(a, b, out, peak, worst.asF32x4(), floor);
      eachLine(width, (line) =>
        flush(valuesAt(aPlace, line).mul(valuesAt(bPlace, line)).mul(factor), floor).store(out.add(line), VALUES),
      );
    });
  },
);

export const kroneckerPanels = /* @__PURE__ */ operation(
  'kroneckerPanels',
  ['aUnits', 'units', 'outUnits'],
  ['a', 'b', 'out'],
  ({ aUnits: m, units: n, outUnits, ...at }) => {
    const matrices: Panels[] = [
      [at.a, m],
      [at.b, n],
      [at.out, outUnits],
    ];
    eachVectorOfRows(at.rows, matrices, (_, aPlace, bPlace, out) => {
      const [a, b] = [new Factor(aPlace), new Factor(bPlace)];
      const peakOf = (factor: Factor, width: Width): F32x4 => {
        const peak = I32x4.of(0).mutable();
        eachLine(width, (line) => peak.set(peak.max(factor.read(line).bits())));
        return peak.asF32x4();
      };
      const peak = peakOf(a, m).mul(peakOf(b, n)).bits();
      const inherited = a.error.keep(a.errorMatters()).add(b.error.keep(b.errorMatters()));
      const factor = rescale(a, b, out, peak, inherited.mul(2 ** (PEAK + 2)), VALUE_FLOOR);
      eachLine(m, (aLine) => {
        const [x, run] = [valuesAt(aPlace, aLine), out.add(aLine.mul(n.units))];
        eachLine(n, (line) =>
          flush(x.mul(valuesAt(bPlace, line)).mul(factor), VALUE_FLOOR).store(run.add(line), VALUES),
        );
      });
    });
  },
);
