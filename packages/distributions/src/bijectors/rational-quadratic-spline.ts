import { ops, tf } from '@tensorweave/backend';
import type { WithLogDet } from '../core/bijector.js';
import { POSITIVE, REAL, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { column, concatAxis, sliceAxis, sumLast, toShape } from '../math/axes.js';
import { lastLength } from '../math/matrices.js';
import {
  add,
  clip,
  div,
  greaterEqual,
  indicator,
  less,
  log,
  mul,
  neg,
  softplus,
  sqrt,
  square,
  sub,
  where,
} from '../math/ops.js';
import { pick } from '../math/pick.js';
import { ShapePreserving } from './shape-preserving.js';

const BOUNDARY_SLOPES = ['unconstrained', 'identity', 'lowerIdentity', 'upperIdentity', 'circular'] as const;

export interface RationalQuadraticSplineArgs extends Validated {
  /** 3K + 1 free numbers along the last axis: K widths, K heights and K + 1 slopes. Zeros give the identity. */
  params: Numeric;
  rangeMin: number;
  rangeMax: number;
  /** Leaves the slopes at the two ends free (the default), sets both or one to 1, or makes them equal. */
  boundarySlopes?: (typeof BOUNDARY_SLOPES)[number];
  /** By default 1e-4. */
  minBinSize?: number;
  /** By default 1e-4. */
  minKnotSlope?: number;
}

/** The corners of the bin that a value falls in, and the slopes of its diagonal and at its ends. */
type Bin = Record<'x' | 'y' | 'width' | 'height' | 'slope' | 'startSlope' | 'endSlope', tf.Tensor>;

/**
 * A monotone spline of K rational-quadratic pieces on [rangeMin, rangeMax], and straight lines outside, elementwise
 * (Durkan et al., "Neural Spline Flows", 2019).
 */
export class RationalQuadraticSpline extends ShapePreserving {
  readonly rangeMin: number;
  readonly rangeMax: number;
  readonly boundarySlopes: (typeof BOUNDARY_SLOPES)[number];
  readonly minBinSize: number;
  readonly minKnotSlope: number;

  constructor(args: RationalQuadraticSplineArgs) {
    super();
    this.allowOnly(RationalQuadraticSpline, args, [
      'params',
      'rangeMin',
      'rangeMax',
      'boundarySlopes',
      'minBinSize',
      'minKnotSlope',
    ]);
    this.hold(args, { params: vector(REAL) });
    this.rangeMin = args.rangeMin;
    this.rangeMax = args.rangeMax;
    this.boundarySlopes = args.boundarySlopes ?? 'unconstrained';
    this.minBinSize = args.minBinSize ?? 1e-4;
    this.minKnotSlope = args.minKnotSlope ?? 1e-4;

    const range = this.rangeMax - this.rangeMin;
    if (!Number.isInteger(this.numBins) || this.numBins < 1) {
      this.refuse(`params needs 3K + 1 numbers for K ≥ 1 bins, but has ${lastLength(this.given.params)}.`);
    }
    if (!POSITIVE.accepts(range)) this.refuse('rangeMin and rangeMax must be finite numbers, the first the lesser.');
    if (!(this.minBinSize > 0 && this.minBinSize * this.numBins <= range)) {
      this.refuse(`minBinSize must be positive, and small enough for ${this.numBins} bins to fit the range.`);
    }
    if (!(this.minKnotSlope > 0 && this.minKnotSlope < 1)) this.refuse('minKnotSlope must lie between 0 and 1.');
    if (!BOUNDARY_SLOPES.includes(this.boundarySlopes)) {
      this.refuse(`boundarySlopes must be one of ${BOUNDARY_SLOPES.join(', ')}, got ${this.boundarySlopes}.`);
    }
  }

  get params(): tf.Tensor {
    return this.property('params');
  }

  get numBins(): number {
    return (lastLength(this.given.params) - 1) / 3;
  }

  forwardAndLogDet(input: Numeric): WithLogDet {
    return tf.tidy(() => {
      const x = this.readInput(input);
      const within = clip(x, this.rangeMin, this.rangeMax);
      const bin = this.binAt(within, 'x');
      const z = clip(div(sub(within, bin.x), bin.width), 0, 1);
      const { rise, derivative } = curve(bin, z);
      return [add(bin.y, mul(bin.height, rise), mul(derivative, sub(x, within))), log(derivative)];
    });
  }

  inverseAndLogDet(output: Numeric): WithLogDet {
    return tf.tidy(() => {
      const y = this.readOutput(output);
      const within = clip(y, this.rangeMin, this.rangeMax);
      const bin = this.binAt(within, 'y');
      const z = solveCurve(bin, clip(div(sub(within, bin.y), bin.height), 0, 1));
      const { derivative } = curve(bin, z);
      return [add(bin.x, mul(bin.width, z), div(sub(y, within), derivative)), neg(log(derivative))];
    });
  }

  /** Every number has an inverse. */
  override pullBack(y: Numeric): WithLogDet {
    return this.inverseAndLogDet(y);
  }

  private binAt(value: tf.Tensor, axis: 'x' | 'y'): Bin {
    const count = this.numBins;
    const [xs, ys] = [0, count].map((start) => this.knots(sliceAxis(this.given.params, start, start + count)));
    const innerKnots = sliceAxis(axis === 'x' ? xs : ys, 1, count);
    const index = sumLast(indicator(greaterEqual(column(value), innerKnots)));
    const ends = (table: tf.Tensor): tf.Tensor[] => [pick(table, index), pick(table, add(index, 1))];
    const [[x, nextX], [y, nextY], [startSlope, endSlope]] = [xs, ys, this.knotSlopes()].map(ends);
    const [width, height] = [sub(nextX, x), sub(nextY, y)];
    return { x, y, width, height, slope: div(height, width), startSlope, endSlope };
  }

  /** The K + 1 edges of bins whose sizes are a softmax of `free`. The outer two are exactly the range's. */
  private knots(free: tf.Tensor): tf.Tensor {
    const { numBins, minBinSize, rangeMin, rangeMax } = this;
    const sizes = add(mul(ops.softmax(free, -1), rangeMax - rangeMin - numBins * minBinSize), minBinSize);
    const inner = add(rangeMin, ops.cumsum(sliceAxis(sizes, 0, numBins - 1), -1));
    const edge = (position: number): tf.Tensor => toShape(position, free.shape.with(-1, 1));
    return concatAxis([edge(rangeMin), inner, edge(rangeMax)]);
  }

  private knotSlopes(): tf.Tensor {
    const { numBins, minKnotSlope, boundarySlopes } = this;
    const free = sliceAxis(this.given.params, 2 * numBins, 3 * numBins + 1);
    const slopes = add(softplus(add(free, Math.log(Math.expm1(1 - minKnotSlope)))), minKnotSlope);
    if (boundarySlopes === 'unconstrained') return slopes;
    const ends = { identity: [0, numBins], lowerIdentity: [0], upperIdentity: [numBins], circular: [numBins] };
    const isSet = Array.from({ length: numBins + 1 }, (_, knot) => ends[boundarySlopes].includes(knot));
    return where(isSet, boundarySlopes === 'circular' ? sliceAxis(slopes, 0, 1) : 1, slopes);
  }
}

/** At the share `z` of a bin's width: the share of its height that the curve has risen, and dy/dx. */
function curve({ slope, startSlope, endSlope }: Bin, z: tf.Tensor): { rise: tf.Tensor; derivative: tf.Tensor } {
  const rest = sub(1, z);
  const [early, middle, late] = [square(rest), mul(z, rest), square(z)];
  const risen = add(mul(slope, late), mul(startSlope, middle));
  const total = add(risen, mul(slope, early), mul(endSlope, middle));
  const blend = add(mul(startSlope, early), mul(2, slope, middle), mul(endSlope, late));
  return { rise: div(risen, total), derivative: mul(square(div(slope, total)), blend) };
}

/** The `z` at which the curve has risen by `rise`: the root of a quadratic, arranged to add only positive terms. */
function solveCurve({ slope, startSlope, endSlope }: Bin, rise: tf.Tensor): tf.Tensor {
  const rest = sub(1, rise);
  const lean = sub(mul(startSlope, rest), mul(endSlope, rise));
  const [below, above] = [mul(2, slope, rise), mul(2, slope, rest)];
  const root = sqrt(add(square(lean), mul(below, above)));
  const late = less(lean, 0);
  const before = where(late, sub(root, lean), below);
  return div(before, add(before, where(late, above, add(root, lean))));
}
