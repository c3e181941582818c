import type { Rows } from '@tensorweave/circuit-core/internal/inference';
import type { ColumnModel } from '../columns/column-model.js';
import { Components } from '../structures/components.js';
import { Point, type Gaussian } from '../structures/gaussian.js';
import { NormalScale } from '../structures/normal-scale.js';
import { normalTail } from '../structures/normal.js';

/** One Gaussian over the normal scores of some variables. */
export interface LineSpec {
  readonly variables: readonly string[];
  readonly data: Float32Array;
  /** By variable, how much wider the tails of its misses are than a normal's. */
  readonly spreads: readonly number[];
}

/** A miss counts only as far as it is rarer than this. */
const RARE = 1e-4;
/** In standard deviations, a miss that is not so rare. */
const USUAL = 3.5;

/**
 * How far numbers lie from what a straight line through the row's other numbers gives. A tree's smoothing leaves every
 * bin some chance, and so cannot tell a large miss from a huge one.
 */
export class LineCheck {
  readonly positions: readonly number[];
  private readonly scales: readonly NormalScale[];
  private readonly point: Point;
  private gaussian?: Gaussian;

  constructor(
    variables: readonly ColumnModel[],
    private readonly spec: LineSpec,
  ) {
    this.positions = spec.variables.map((name) => variables.findIndex((variable) => variable.name === name));
    this.scales = this.positions.map((variable) => new NormalScale(variables[variable]));
    this.point = new Point(this.positions.length);
  }

  /** It is lent. */
  pointOf({ data, columns }: Rows, row: number): Point {
    const { point, scales } = this;
    this.positions.forEach(
      (variable, i) => (point.values[i] = scales[i].centres[data[row * columns + variable]] ?? NaN),
    );
    point.findGaps();
    return point;
  }

  /** By variable of the spec, its miss in standard deviations. A gap has none. */
  misses(codes: Rows, row: number): Float64Array {
    this.gaussian ??= new Components(this.positions.length, [], this.spec.data).gaussian(0);
    return this.gaussian.misses(this.pointOf(codes, row)).map((miss, i) => Math.abs(miss) / this.spec.spreads[i]);
  }

  /** By row and variable, what to scale the chance of the cell by. Mostly that is 1. */
  doubts(codes: Rows): Float64Array {
    const doubts = new Float64Array(codes.rows * codes.columns).fill(1);
    for (let row = 0; row < codes.rows; row++) {
      const misses = this.misses(codes, row);
      for (let i = 0; i < misses.length; i++) {
        if (!(misses[i] > USUAL)) continue;
        doubts[row * codes.columns + this.positions[i]] = Math.min((2 * normalTail(Math.min(misses[i], 20))) / RARE, 1);
      }
    }
    return doubts;
  }
}
