// `../inputs.ts` for panels.
import { exp2Above, F32x4, I32, I32x4, laneCount, loop, unroll, when } from '@tensorweave/kernels';
import { ERROR, GaussianRow, HEADER, PEAK, SCALE, VALUE_FLOOR } from '../../format.js';
import { operation } from '../../instruction.js';
import { FARTHEST } from '../inputs.js';
import { gaussianLog2, standardised } from '../unit-formulas.js';
import { eachLine, eachVectorOfRows, ERRORS, LINE, ofHeader, SCALES, VALUES, valuesAt, writeHeader } from './panel.js';

/** The variable's values from `row` on. */
const valuesOf = ({ x, xStride }: Record<'x' | 'xStride', I32>, row: I32): F32x4 =>
  I32x4.splat(xStride)
    .eq(0)
    .select(F32x4.loadSplat(x), F32x4.load(x.add(row.mul(xStride))));

const isCategory = (x: F32x4, categories: I32): I32x4 =>
  x
    .trunc()
    .eq(x)
    .and(x.ge(0))
    .and(x.lt(F32x4.splat(categories.toF32())));

/** The float64 with this high word, as a float32. Its low word is left out. */
function fromHighWord(word: I32x4): F32x4 {
  const size = word
    .and(0x7fffffff)
    .sub((1023 - 127) << 20)
    .max(0)
    .min(255 << 20);
  return size
    .shiftLeft(3)
    .or(word.and(1 << 31))
    .asF32x4();
}

function transposed(vectors: readonly F32x4[]): readonly F32x4[] {
  const half = vectors.length / 2;
  const round = (all: readonly F32x4[]): F32x4[] => unroll(half, (i) => all[i].zip(all[i + half])).flat();
  return unroll(Math.log2(vectors.length), () => round).reduce((all, next) => next(all), vectors);
}

/** `addresses` has room for a word for each row. */
export const lookupPanels = /* @__PURE__ */ operation(
  'lookupPanels',
  ['width'],
  ['x', 'xStride', 'table', 'categories', 'addresses', 'out'],
  ({ width, ...at }) => {
    const lanes = laneCount();
    eachVectorOfRows(at.rows, [], (row) => {
      const x = valuesOf(at, row);
      const category = isCategory(x, at.categories).select(x.toI32x4(), I32x4.splat(at.categories));
      category
        .mul(I32x4.splat(width.stride))
        .add(I32x4.splat(at.table))
        .store(at.addresses.add(row.mul(4)));
    });
    eachVectorOfRows(at.rows, [[at.out, width]], (row, out) => {
      const addresses = at.addresses.add(row.mul(4));
      loop(0, width.stride, 4 * lanes, (shift) => {
        const [rows, lines] = [
          unroll(lanes, (i) => F32x4.load(I32.load(addresses, 4 * i).add(shift))),
          out.add(shift.mul(LINE / 4)),
        ];
        // The compiler drops the shuffles that only the lines past the row's end would need.
        const store = (count: number): void =>
          transposed(rows)
            .slice(0, count)
            .forEach((line, i) => line.store(lines, i * LINE));
        const storeUpTo = (count: number): void =>
          count === 4
            ? store(count)
            : when(
                width.stride.sub(shift).ge(4 * count),
                () => store(count),
                () => storeUpTo(count - 4),
              );
        storeUpTo(lanes);
      });
      const [x, scale, error] = [
        valuesOf(at, row),
        ...[SCALES, ERRORS].map((line) => fromHighWord(I32x4.load(out, line))),
      ];
      writeHeader(out, scale, isCategory(x, at.categories).or(x.ne(x)).select(error, Infinity));
    });
  },
);

export const gaussianPanels = /* @__PURE__ */ operation(
  'gaussianPanels',
  ['width'],
  ['x', 'xStride', 'parameters', 'out'],
  ({ width, parameters, ...at }) => {
    const [means, inverses, peaks, masses] = (['mean', 'inverseStddev', 'log2Peak', 'log2Mass'] as const).map(
      (name) => {
        const row = parameters.add(width.stride.mul(GaussianRow[name]));
        return (line: I32): F32x4 => F32x4.loadSplat(row.add(line.shiftRight(Math.log2(LINE / 4))), HEADER);
      },
    );
    const [scale, error] = [ofHeader(parameters, SCALE).sub(PEAK), ofHeader(parameters, ERROR).add(VALUE_FLOOR)];
    eachVectorOfRows(at.rows, [[at.out, width]], (row, out) => {
      const x = valuesOf(at, row);
      const [present, highest] = [x.eq(x), F32x4.of(-Infinity).mutable()];
      eachLine(width, (line) => {
        const z = standardised(x, means(line), inverses(line));
        const log2Density = gaussianLog2(z, present, present.select(peaks(line), masses(line)));
        highest.set(highest.atLeast(log2Density));
        log2Density.store(out.add(line), VALUES);
      });
      const shift = highest.floor();
      eachLine(width, (line) =>
        exp2Above(valuesAt(out, line).sub(shift), -2 * PEAK)
          .mul(2 ** PEAK)
          .store(out.add(line), VALUES),
      );
      const near = shift.abs().lt(FARTHEST);
      writeHeader(out, shift.keep(near).add(scale), near.select(error, Infinity));
    });
  },
);
