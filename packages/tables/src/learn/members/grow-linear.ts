import type { ColumnModel } from '../../columns/column-model.js';
import { isNumeric } from '../../columns/number-model.js';
import type { LinearSpec } from '../../estimators/linear-model.js';
import { widthOf } from '../../estimators/target-sums.js';
import type { ColumnSet } from '../../relations/link.js';
import type { ValueRows } from '../../relations/relations.js';
import type { Pause } from '../pause.js';
import { firstRows } from '../row-sample.js';
import type { Grower } from './grower.js';
import { TargetRows } from './target-rows.js';

/** Times half the square of each weight, beside the loss of all rows. */
const PENALTY = 2;
const SWEEPS = 30;
/** Cells times outputs in one sweep. A linear model gains little from further rows. */
const MOST_WORK = 500_000;
/** In standard deviations. A further number counts as this far, so that no slip decides a prediction. */
const FARTHEST = 5;

/** For a number, the middle of each bin in standard deviations. A stand-in such as −999 counts as the mean. */
function placesOf(model: ColumnModel): number[] | undefined {
  if (!isNumeric(model)) return undefined;
  const { histogram, moments } = model;
  const [first, last] = histogram.ordinary;
  return model.shares.map((_, bin) => {
    const place = (model.valueAt(histogram.within(bin, 0.5)) - moments.mean) / moments.spread || 0;
    return bin < first || bin > last ? 0 : Math.max(-FARTHEST, Math.min(FARTHEST, place));
  });
}

/** Fits a weight for each number and for each code of a category, by Newton steps on one column at a time. */
export class LinearGrower implements Grower {
  constructor(
    private readonly set: ColumnSet,
    private readonly pause: Pause,
    readonly target: number,
  ) {}

  firstHalf(train: ValueRows): Promise<LinearSpec> {
    return this.whole(train);
  }

  async whole(all: ValueRows): Promise<LinearSpec> {
    const { set, target } = this;
    const width = widthOf(set.columns[target]);
    const rows = new TargetRows(set, target, firstRows(all, Math.ceil(MOST_WORK / width / set.columns.length)));
    const { data, columns, rows: count } = rows.codes;
    const inputs = [...set.columns.keys()].filter((column) => column !== target);
    const constant = new Term(new Int32Array(count), [1], width, 1e-9);
    const terms = inputs.map((column) => {
      const codes = new Int32Array(count).map((_, row) => (data[row * columns + column] + 1 || 0) - 1);
      return new Term(codes, placesOf(set.columns[column]) ?? set.columns[column].codes, width, PENALTY);
    });
    for (let sweep = 0; sweep < SWEEPS; sweep++) {
      await this.pause();
      const { slopes, curvatures } = rows.slopes();
      for (const term of [constant, ...terms]) term.improve(rows.sums, slopes, curvatures);
    }
    const effects = Float32Array.from([constant, ...terms].flatMap((term) => term.effects()));
    const nameOf = (column: number): string => set.columns[column].name;
    return { kind: 'linear', target: nameOf(target), inputs: inputs.map(nameOf), effects };
  }
}

/** The effects of one column: each code's place times one weight, or a weight of its own. */
class Term {
  private readonly places: readonly number[];
  /** By code, the first of its weights. */
  private readonly slots: readonly number[];
  private readonly weights: Float64Array;

  /** `codes` are by row, with −1 for a gap. `kind` is the places of a number, or how many codes a category has. */
  constructor(
    private readonly codes: Int32Array,
    kind: readonly number[] | number,
    private readonly width: number,
    private readonly penalty: number,
  ) {
    const isCategory = typeof kind === 'number';
    this.places = isCategory ? new Array<number>(kind).fill(1) : kind;
    this.slots = this.places.map((_, code) => (isCategory ? code * width : 0));
    this.weights = new Float64Array(this.slots.at(-1)! + width);
  }

  /** Takes a step, and moves the rows' sums and slopes with it. */
  improve(sums: Float64Array, slopes: Float64Array, curvatures: Float64Array): void {
    const { codes, places, slots, weights, width, penalty } = this;
    const [steps, bends] = [weights.map((weight) => -penalty * weight), weights.map(() => penalty)];
    for (let row = 0; row < codes.length; row++) {
      if (codes[row] < 0) continue;
      const [place, slot] = [places[codes[row]], slots[codes[row]]];
      for (let i = 0, at = row * width; i < width; i++, at++) {
        steps[slot + i] += place * slopes[at];
        bends[slot + i] += place * place * curvatures[at];
      }
    }
    // Far from the optimum the curvature of a rare class is too small to trust.
    bends.forEach((bend, i) => (weights[i] += steps[i] = Math.max(-1, Math.min(1, steps[i] / bend))));
    for (let row = 0; row < codes.length; row++) {
      if (codes[row] < 0) continue;
      const [place, slot] = [places[codes[row]], slots[codes[row]]];
      for (let i = 0, at = row * width; i < width; i++, at++) {
        sums[at] += place * steps[slot + i];
        slopes[at] -= place * steps[slot + i] * curvatures[at];
      }
    }
  }

  /** By code and output. */
  effects(): number[] {
    const { places, slots, weights, width } = this;
    return places.flatMap((place, code) =>
      Array.from(weights.subarray(slots[code], slots[code] + width), (w) => place * w),
    );
  }
}
