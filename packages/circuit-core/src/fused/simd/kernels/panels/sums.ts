// `../dense.ts`, `../sparse.ts` and `../blend.ts` for panels. They add their terms in the same order.
import { doWhile, F32x4, I32, laneCount, loop, type Mutable, unroll, when, whileLoop } from '@tensorweave/kernels';
import { callAddon, isNative } from '@tensorweave/kernels/internal';
import { ERROR, HEADER, PEAK, SCALE, VALUE_FLOOR } from '../../format.js';
import { operation } from '../../instruction.js';
import { anyWidth } from '../../width.js';
import { OUT_OF_SIGHT } from '../blend.js';
import { flush } from '../rows.js';
import { eachUnit, sumTerms, VECTORS_AT_ONCE } from '../sparse.js';
import {
  eachVectorOfRows,
  ERRORS,
  LINE,
  ofHeader,
  PANEL_ROWS,
  type Panels,
  SCALES,
  VALUES,
  valuesAt,
  writeHeader,
} from './panel.js';

function writeSumHeaders(rows: I32, input: Panels, weights: I32, out: Panels): void {
  const error = ofHeader(weights, ERROR).mul(F32x4.splat(input[1].units.toF32().mul(2 ** (PEAK + 1))));
  const scale = ofHeader(weights, SCALE);
  eachVectorOfRows(rows, [input, out], (_, from, to) =>
    writeHeader(to, F32x4.load(from, SCALES).add(scale), F32x4.load(from, ERRORS).add(error)),
  );
}

/** A tile of sums is two vectors of rows by as many units as the registers hold. */
const TILE_VECTORS = 2;
/** As many as the addon's own product adds up at a time, so that a row's score is the same in any batch. */
const TILE_INPUTS = 256;
const mostTileUnits = (): number => (!isNative() ? 4 : laneCount() === 8 ? 6 : 12);

export const densePanels = /* @__PURE__ */ operation(
  'densePanels',
  ['inputs', 'units'],
  ['input', 'weights', 'out'],
  ({ inputs, units, weights, rows, ...at }) => {
    const [input, out]: Panels[] = [
      [at.input, inputs],
      [at.out, units],
    ];
    const [vectorBytes, most, first] = [4 * laneCount(), mostTileUnits(), I32.of(0).mutable()];

    const tileCount = units.units
      .add(most - 1)
      .div(most)
      .mul(rows.div(TILE_VECTORS * laneCount()));

    function tile(height: number, from: I32, to: I32, start: I32): void {
      if (isNative()) callAddon('read_share', [tileCount]);
      const sums = unroll(height, () => unroll(TILE_VECTORS, () => F32x4.of(0).mutable()));
      const [line, row] = [
        from.add(start.mul(LINE)).mutable(),
        weights.add(start.mul(units.stride)).add(first.mul(4)).mutable(),
      ];
      const end = line.add(inputs.units.sub(start).min(TILE_INPUTS).mul(LINE));
      doWhile(() => {
        const x = unroll(TILE_VECTORS, (v) => F32x4.load(line, VALUES + v * vectorBytes));
        sums.forEach((ofUnit, k) => {
          const weight = F32x4.loadSplat(row, HEADER + 4 * k);
          ofUnit.forEach((sum, v) => sum.set(x[v].mulAdd(weight, sum)));
        });
        line.set(line.add(LINE));
        row.set(row.add(units.stride));
        return line.ne(end);
      });
      const corner = to.add(first.mul(LINE));
      const eachSum = (visit: (sum: Mutable<F32x4>, offset: number) => void): void =>
        sums.forEach((ofUnit, k) => ofUnit.forEach((sum, v) => visit(sum, VALUES + k * LINE + v * vectorBytes)));
      when(start, () => eachSum((sum, offset) => sum.set(sum.add(F32x4.load(corner, offset)))));
      eachSum((sum, offset) => sum.store(corner, offset));
    }

    function tiles(wanted: I32, height = most): void {
      const run = (): void => {
        loop(0, inputs.units, TILE_INPUTS, (start) =>
          eachVectorOfRows(rows, [input, out], (_, from, to) => tile(height, from, to, start), TILE_VECTORS),
        );
        first.set(first.add(height));
      };
      if (height === 2) run();
      else when(wanted.ge(height - 1), run, () => tiles(wanted, height - 2));
    }

    whileLoop(
      () => first.lt(units.units),
      () => {
        // The last two tiles share their units evenly, since a low one waits for its own results.
        const left = units.units.sub(first);
        tiles(
          left
            .gt(most)
            .and(left.lt(2 * most))
            .select(left.add(1).shiftRight(1), left),
        );
      },
    );
    writeSumHeaders(rows, input, weights, out);
  },
);

export const sparsePanels = /* @__PURE__ */ operation(
  'sparsePanels',
  [],
  ['inputs', 'outputs', 'input', 'pattern', 'weights', 'out'],
  ({ pattern, weights, rows, ...at }) => {
    const [input, out]: Panels[] = [
      [at.input, anyWidth(at.inputs)],
      [at.out, anyWidth(at.outputs)],
    ];
    const vectors = Math.min(VECTORS_AT_ONCE, PANEL_ROWS / laneCount());
    const sumRuns = (_: I32, from: I32, to: I32): void =>
      eachUnit(
        { pattern, inputRuns: from.add(VALUES), runs: to.add(VALUES), units: at.outputs, runBytes: LINE },
        (run, eachTerm) => sumTerms('sum', vectors, weights, run, eachTerm),
      );
    eachVectorOfRows(rows, [input, out], sumRuns, vectors);
    writeSumHeaders(rows, input, weights, out);
  },
);

export const blendPanels = /* @__PURE__ */ operation(
  'blendPanels',
  ['width'],
  ['a', 'b', 'out', 'aWeights', 'bWeights'],
  ({ width, ...at }) => {
    const terms = [at.aWeights, at.bWeights].map((weights) => ({
      weights,
      scale: ofHeader(weights, SCALE),
      error: ofHeader(weights, ERROR).mul(2 ** (PEAK + 1)),
    }));
    const matrices = [at.out, at.a, at.b].map((address): Panels => [address, width]);
    eachVectorOfRows(at.rows, matrices, (_, out, ...inputs) => {
      const scales = terms.map(({ scale }, i) => F32x4.load(inputs[i], SCALES).add(scale));
      const [scale, error] = [scales[0].atLeast(scales[1]), F32x4.of(2 * VALUE_FLOOR).mutable()];
      const alignments = terms.map((term, i) => {
        const shift = scales[i].sub(scale).atLeast(-126).toI32x4();
        const factor = shift.add(127).shiftLeft(23).asF32x4();
        error.set(F32x4.load(inputs[i], ERRORS).add(term.error).mulAdd(factor, error));
        return factor.keep(shift.ge(-OUT_OF_SIGHT));
      });
      writeHeader(out, scale, error);
      loop(0, width.units, 1, (k) => {
        const line = k.mul(LINE);
        const [x, y] = terms.map(({ weights }, i) =>
          valuesAt(inputs[i], line)
            .mul(F32x4.loadSplat(weights.add(k.mul(4)), HEADER))
            .mul(alignments[i]),
        );
        flush(x.add(y), VALUE_FLOOR).store(out.add(line), VALUES);
      });
    });
  },
);
