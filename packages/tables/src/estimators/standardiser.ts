import type { NumberModel } from '../columns/number-model.js';
import type { ColumnSet } from '../relations/link.js';
import { Point } from '../structures/gaussian.js';

/** In standard deviations. Further values count as this far, which keeps their squares finite. */
const FARTHEST = 1e6;

function isWild({ range, spec }: NumberModel, value: number): boolean {
  const reach = spec.bins.ordinary ? 0 : (range[1] - range[0]) / 2;
  return value < range[0] - reach || value > range[1] + reach;
}

/** Reads some numbers of a row in standard deviations from their means. */
export class Standardiser {
  readonly columns: readonly number[];
  readonly models: readonly NumberModel[];
  private readonly means: readonly number[];
  private readonly spreads: readonly number[];
  private readonly point: Point;

  /** A value that is far from the column's ordinary ones is a gap, unless `keepsWild`. */
  constructor(
    set: ColumnSet,
    names: readonly string[],
    private readonly keepsWild = false,
  ) {
    this.columns = names.map((name) => set.variableOf(name));
    this.models = this.columns.map((column) => set.columns[column] as NumberModel);
    this.means = this.models.map(({ moments }) => moments.mean);
    this.spreads = this.models.map(({ moments, resolution }) => moments.spread || resolution);
    this.point = new Point(names.length);
  }

  /** The point is lent. */
  read(row: Float64Array): Point {
    const { point, columns, models } = this;
    for (let i = 0; i < columns.length; i++) {
      const value = row[columns[i]];
      const standard = (value - this.means[i]) / this.spreads[i];
      point.values[i] =
        !this.keepsWild && isWild(models[i], value) ? NaN : Math.max(-FARTHEST, Math.min(FARTHEST, standard));
    }
    point.findGaps();
    return point;
  }

  restore(position: number, standard: number): number {
    return this.means[position] + this.spreads[position] * standard;
  }
}
