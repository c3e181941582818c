import { argMax } from '@tensorweave/circuit-core/internal/inference';
import type { Cell } from '@tensorweave/host';
import { UNSEEN, type ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import { Standardiser } from '../estimators/standardiser.js';
import type { ColumnSet } from '../relations/link.js';
import { rowOf, type ValueRows } from '../relations/relations.js';
import { Components, normaliseLogs } from '../structures/components.js';
import { calibrated, type Calibration } from './calibration.js';

export interface DistantField {
  readonly column: string;
  readonly value: Cell;
  /** What the rows most like this one have there. */
  readonly typical: Cell;
}

export interface Outlier {
  /** From 0 to 1: about the share of the training rows that lie nearer to the others. */
  readonly score: number;
  /** Those that add most to the distance come first. */
  readonly fields: readonly DistantField[];
}

/** A few Gaussians over some columns, fitted to a few rows. */
export interface SketchSpec {
  readonly numbers: readonly string[];
  readonly categories: readonly string[];
  readonly data: Float32Array;
}

export interface OutlierSpec {
  readonly sketches: readonly SketchSpec[];
  readonly calibration: Calibration;
}

/** A field that adds to a row's distance, in values. */
export interface Distance {
  readonly column: number;
  readonly size: number;
  readonly typical: number;
}

interface Sketch {
  readonly standardiser: Standardiser;
  readonly categories: readonly number[];
  readonly components: Components;
  /** By component and table, what a gap counts as, once one has been met. */
  readonly entropies: number[];
}

/**
 * How far rows lie from the others, as their mean log-density under many rough mixtures. Each has seen too few rows to
 * know a rare cluster, or to remember the row that it judges.
 */
export class OutlierScorer {
  private readonly sketches: readonly Sketch[];
  private readonly columns: readonly ColumnModel[];

  constructor(
    set: ColumnSet,
    private readonly spec: OutlierSpec,
  ) {
    this.columns = set.columns;
    this.sketches = spec.sketches.map((sketch) => {
      const categories = sketch.categories.map((name) => set.variableOf(name));
      const widths = categories.map((column) => set.columns[column].codes);
      const components = new Components(sketch.numbers.length, widths, sketch.data);
      return { standardiser: new Standardiser(set, sketch.numbers, true), categories, components, entropies: [] };
    });
  }

  score(run: ValueRows, shown: number): { scores: Float64Array; raws: Float64Array; distances: Distance[][] } {
    const distances: Distance[][] = [];
    const raws = new Float64Array(run.codes.rows).map((_, index) => {
      const row = rowOf(run.values, index);
      const sums = shown > 0 ? this.columns.map(() => ({ size: 0, typical: 0, count: 0 })) : undefined;
      const codes = run.codes.data.subarray(index * row.length);
      const rarities = this.columns.map((model, column) => rarityOf(model, row[column]));
      const total = this.sketches.reduce((sum, sketch) => sum + judge(sketch, row, codes, rarities, sums), 0);
      distances[index] = (sums ?? [])
        .flatMap(({ size, typical, count }, column) =>
          count ? { column, size: size / count, typical: typical / count } : [],
        )
        .sort((a, b) => b.size - a.size)
        .slice(0, shown);
      // This keeps the order, and gives ordinary rows a tail that is nearer to a normal one.
      const mean = total / this.sketches.length;
      return row.every(Number.isNaN) ? NaN : Math.asinh(mean / 10);
    });
    return { scores: raws.map((raw) => (raw === raw ? calibrated(this.spec.calibration, raw) : 0)), raws, distances };
  }
}

const entropyOf = (table: Float32Array): number => table.reduce((sum, p) => sum - p * Math.log(p), 0);

/** What a category's code leaves out of its negative log-probability. */
const rarityOf = (model: ColumnModel, value: number): number =>
  !isNumeric(model) && (value === UNSEEN || value >= model.codes - 1) ? -model.logShare(value, model.codes - 1) : 0;

/** The row's negative log-density. A gap counts as a value that is as far out as the row's others. */
function judge(
  { standardiser, categories, components, entropies }: Sketch,
  row: Float64Array,
  codes: Float32Array,
  rarities: readonly number[],
  sums: { size: number; typical: number; count: number }[] | undefined,
): number {
  const point = standardiser.read(row);
  const entries = categories.map((column) => codes[column]);
  const stretch = point.size / Math.max(point.size - point.gapCount, 1);
  const logs: number[] = [];
  for (let k = 0; k < components.count; k++) {
    const gaussian = components.gaussian(k);
    gaussian.condition(point);
    let ofTables = components.logTables(k, entries);
    for (let i = 0; i < entries.length; i++)
      if (entries[i] !== entries[i])
        ofTables -= entropies[k * entries.length + i] ??= entropyOf(components.table(k, i));
    logs.push(Math.log(components.weight(k)) + ofTables - (point.distance * stretch + gaussian.logDeterminant) / 2);
  }
  if (sums) {
    const nearest = argMax(logs);
    const gaussian = components.gaussian(nearest);
    standardiser.columns.forEach((column, i) => {
      if (Number.isNaN(point.values[i])) return;
      sums[column].size += (point.values[i] - gaussian.mean[i]) ** 2 / gaussian.variance(i) / 2;
      sums[column].typical += standardiser.restore(i, gaussian.mean[i]);
      sums[column].count++;
    });
    categories.forEach((column, i) => {
      if (Number.isNaN(row[column])) return;
      const table = components.table(nearest, i);
      const top = argMax(table);
      const size = Math.log(table[top] / (table[entries[i]] ?? table[top])) + rarities[column];
      const sum = sums[column];
      // Categories have no mean, so the sketch that finds the value oddest names the typical one.
      const typical = sum.count > 0 && size <= sum.size / sum.count ? sum.typical / sum.count : top;
      sum.size += size;
      sum.typical = typical * ++sum.count;
    });
  }
  return categories.reduce((sum, column) => sum + rarities[column], 0) - normaliseLogs(logs);
}
