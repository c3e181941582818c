// A sum layer with few weights. Its units read different inputs, so here the lanes hold rows of the batch: a tile of
// rows is transposed, each weight then costs one multiply-add a vector, and the result is transposed back.
import { F32, F32x4, F64, I32, laneCount, loop, unroll, when, zeroBytes } from '@tensorweave/kernels';
import { callAddon, isNative } from '@tensorweave/kernels/internal';
import { ERROR, HEADER, PEAK, SCALE } from '../format.js';
import { operation, variants } from '../instruction.js';
import { anyWidth, type Width } from '../width.js';
import { clearPadding, eachRow, flushSigned, scaleOf } from './rows.js';
import { transpose } from './transpose.js';

/** The most rows in a tile. */
const TILE = 64;
/** The most sums that a unit keeps in registers. */
export const VECTORS_AT_ONCE = 8;

/** The cache lines of coming parameters that each unit of a tile fetches: about its share of a table of 256 rows. */
const LINES_PER_UNIT = 6;

/** The scratch memory that a step between rows of these widths needs. */
export const tileBytes = (inputs: number, units: number): number => 4 * TILE * (inputs + units);

/**
 * A pattern in the heap has, for each unit, the bytes of its terms and then those terms. A term is two words: the
 * input unit, and the place of its weight in bytes.
 */
export const TERM_BYTES = 8;

/** A tile of rows as one run of vectors for each unit. */
class Tiles {
  readonly vectors = Math.min(VECTORS_AT_ONCE, TILE / laneCount());
  readonly rows = this.vectors * laneCount();
  readonly runBytes = 4 * this.rows;

  each(rows: I32, body: (first: I32, count: I32) => void): void {
    loop(0, rows, this.rows, (first) => body(first, rows.sub(first).min(this.rows)));
  }

  read(matrix: I32, { units, stride }: Width, first: I32, count: I32, runs: I32): void {
    when(count.lt(this.rows), () => zeroBytes(runs, units.mul(this.runBytes)));
    transpose(matrix.add(first.mul(stride)).add(HEADER), stride, runs, I32.of(this.runBytes), count, units);
  }

  load(run: I32): F32x4[] {
    return unroll(this.vectors, (v) => F32x4.load(run, 4 * laneCount() * v));
  }
}

type EachTerm = (visit: (inputRun: I32, place: I32) => void) => void;

/** Gives `body` the run of each unit among `runs`, and a loop over that unit's terms. */
export function eachUnit(
  { runBytes, ...at }: Record<'pattern' | 'inputRuns' | 'runs' | 'units', I32> & { runBytes: number },
  body: (run: I32, eachTerm: EachTerm) => void,
): void {
  const next = at.pattern.mutable();
  loop(at.runs, at.runs.add(at.units.mul(runBytes)), runBytes, (run) => {
    const start = next.add(4);
    next.set(start.add(I32.load(next)));
    if (isNative()) callAddon('read_on', [LINES_PER_UNIT]);
    body(run, (visit) =>
      loop(start, next, TERM_BYTES, (term) => visit(at.inputRuns.add(I32.load(term).mul(runBytes)), I32.load(term, 4))),
    );
  });
}

const KINDS = ['sum', 'max', 'gradient'] as const;

/** Writes one unit's `run` of `vectors` vectors. */
export function sumTerms(
  kind: (typeof KINDS)[number],
  vectors: number,
  weights: I32,
  run: I32,
  eachTerm: EachTerm,
): void {
  const sums = unroll(vectors, () => F32x4.of(0).mutable());
  eachTerm((inputRun, place) => {
    const weight = F32x4.loadSplat(weights.add(place), HEADER);
    sums.forEach((sum, v) => {
      const x = F32x4.load(inputRun, 4 * laneCount() * v);
      sum.set(kind === 'max' ? sum.atLeast(x.mul(weight)) : x.mulAdd(weight, sum));
    });
  });
  sums.forEach((sum, v) => (kind === 'gradient' ? flushSigned(sum) : sum).store(run, 4 * laneCount() * v));
}

/** The widths are plain operands: a sparse circuit has too many of them to write code for each. */
const SHARED = ['inputs', 'outputs', 'input', 'pattern', 'scratch'] as const;

/** out[k] = Σ weight · input[i] over the terms of k. The 'gradient' is that with the transposed pattern, and no header. */
export const sparse = /* @__PURE__ */ variants(KINDS, (kind) =>
  operation(`sparse ${kind}`, [], [...SHARED, 'weights', 'out'], (at) => {
    const { input, weights, scratch, out } = at;
    const [inputs, units, tiles] = [anyWidth(at.inputs), anyWidth(at.outputs), new Tiles()];
    const runs = scratch.add(inputs.units.mul(tiles.runBytes));
    tiles.each(at.rows, (first, count) => {
      tiles.read(input, inputs, first, count, scratch);
      eachUnit(
        { pattern: at.pattern, inputRuns: scratch, runs, units: at.outputs, runBytes: tiles.runBytes },
        (run, eachTerm) => sumTerms(kind, tiles.vectors, weights, run, eachTerm),
      );
      const target = out.add(first.mul(units.stride)).add(HEADER);
      transpose(runs, I32.of(tiles.runBytes), target, units.stride, units.units, count);
    });
    const error = F64.load(weights, ERROR).mul(inputs.units.toF64().mul(2 ** (PEAK + 1)));
    eachRow(
      at.rows,
      [
        [input, inputs],
        [out, units],
      ],
      (from, to) => {
        clearPadding(to, units);
        if (kind === 'gradient') return;
        scaleOf(from).add(scaleOf(weights)).store(to, SCALE);
        F64.load(from, ERROR).add(error).store(to, ERROR);
      },
    );
  }),
);

/** Each term's place in `sums` gains Σ over rows of input[i] · gradient[k]. */
export const sparseWeightGradient = /* @__PURE__ */ operation(
  'sparseWeightGradient',
  [],
  [...SHARED, 'gradient', 'sums'],
  ({ scratch, ...at }) => {
    const [inputs, units, tiles] = [anyWidth(at.inputs), anyWidth(at.outputs), new Tiles()];
    const runs = scratch.add(inputs.units.mul(tiles.runBytes));
    tiles.each(at.rows, (first, count) => {
      tiles.read(at.input, inputs, first, count, scratch);
      tiles.read(at.gradient, units, first, count, runs);
      eachUnit(
        { pattern: at.pattern, inputRuns: scratch, runs, units: at.outputs, runBytes: tiles.runBytes },
        (run, eachTerm) => {
          const gradients = tiles.load(run);
          eachTerm((inputRun, place) => {
            const [x, sum] = [tiles.load(inputRun), at.sums.add(place)];
            const products = x.reduce((total, value, v) => value.mulAdd(gradients[v], total), F32x4.of(0));
            const total = products.reduce((a, b) => a.add(b)).lane(0);
            F32.load(sum, HEADER).add(total).store(sum, HEADER);
          });
        },
      );
    });
  },
);
