import type { RandomStream } from '@tensorweave/host';

/** Lower triangles are packed by rows. This is where row `i` starts, and the size of a triangle with `i` rows. */
export const triangle = (i: number): number => (i * (i + 1)) >> 1;

/** Replaces a packed symmetric matrix by its Cholesky factor, and gives the log of its determinant. */
export function factorise(matrix: Float64Array, size: number): number {
  let logDeterminant = 0;
  for (let i = 0, row = 0; i < size; row += ++i) {
    for (let j = 0, other = 0; j <= i; other += ++j) {
      let sum = matrix[row + j];
      for (let k = 0; k < j; k++) sum -= matrix[row + k] * matrix[other + k];
      // Rounding can take a pivot of a nearly singular matrix below 0.
      matrix[row + j] = j < i ? sum / matrix[other + j] : Math.sqrt(Math.max(sum, 1e-14 * matrix[row + i], 1e-300));
    }
    logDeterminant += 2 * Math.log(matrix[row + i]);
  }
  return logDeterminant;
}

/** Solves L x = `vector` in place. */
export function solveLower(factor: Float64Array, size: number, vector: Float64Array): void {
  for (let i = 0, row = 0; i < size; row += ++i) {
    let sum = vector[i];
    for (let k = 0; k < i; k++) sum -= factor[row + k] * vector[k];
    vector[i] = sum / factor[row + i];
  }
}

/** Solves Lᵀ x = `vector` in place. */
export function solveUpper(factor: Float64Array, size: number, vector: Float64Array): void {
  for (let i = size - 1; i >= 0; i--) {
    const row = triangle(i);
    const value = (vector[i] /= factor[row + i]);
    for (let k = 0; k < i; k++) vector[k] -= factor[row + k] * value;
  }
}

/** The full inverse of the matrix that has this Cholesky factor. */
export function invert(factor: Float64Array, size: number): Float64Array {
  const inverse = new Float64Array(size * size);
  // The inverse of the factor goes in the lower triangle, and is replaced row by row with its transpose times itself.
  for (let i = 0, row = 0; i < size; row += ++i) {
    for (let j = 0; j <= i; j++) {
      let sum = i === j ? 1 : 0;
      for (let k = j; k < i; k++) sum -= factor[row + k] * inverse[k * size + j];
      inverse[i * size + j] = sum / factor[row + i];
    }
  }
  for (let i = 0; i < size; i++) {
    for (let j = 0; j <= i; j++) {
      let sum = 0;
      for (let at = i * size; at < inverse.length; at += size) sum += inverse[at + i] * inverse[at + j];
      inverse[i * size + j] = inverse[j * size + i] = sum;
    }
  }
  return inverse;
}

/** A point with gaps, and what a Gaussian last said about it. */
export class Point {
  /** NaN in the gaps. */
  readonly values: Float64Array;
  /** The positions of the gaps. */
  readonly gaps: Int32Array;
  gapCount = 0;
  /** The squared Mahalanobis distance of the values. */
  distance = 0;
  /** Of the covariance of the values. */
  logDeterminant = 0;
  /** By gap, its mean given the values. */
  readonly means: Float64Array;
  /** The Cholesky factor of the gaps' precision. */
  readonly factor: Float64Array;
  readonly scratch: Float64Array;

  constructor(readonly size: number) {
    this.values = new Float64Array(size);
    this.gaps = new Int32Array(size);
    this.means = new Float64Array(size);
    this.factor = new Float64Array(triangle(size));
    this.scratch = new Float64Array(size);
  }

  /** To be called when the values have changed. */
  findGaps(): void {
    const { values, gaps } = this;
    let count = 0;
    for (let i = 0; i < values.length; i++) if (values[i] !== values[i]) gaps[count++] = i;
    this.gapCount = count;
  }

  /** The variance of a gap, given the values. */
  variance(gap: number): number {
    const { scratch, gapCount } = this;
    scratch.fill(0, 0, gapCount)[gap] = 1;
    solveLower(this.factor, gapCount, scratch);
    let sum = 0;
    for (let i = gap; i < gapCount; i++) sum += scratch[i] * scratch[i];
    return sum;
  }

  /** A draw for each gap, given the values. It is lent. */
  draw(stream: RandomStream): Float64Array {
    const { scratch, gapCount } = this;
    for (let i = 0; i < gapCount; i++) scratch[i] = stream.normal();
    solveUpper(this.factor, gapCount, scratch);
    for (let i = 0; i < gapCount; i++) scratch[i] += this.means[i];
    return scratch;
  }
}

/** A normal distribution with full covariance. It keeps the precision, so that a few gaps cost only a small solve. */
export class Gaussian {
  private readonly precision: Float64Array;
  readonly logDeterminant: number = 0;

  /** `factor` is the Cholesky factor of the covariance. */
  constructor(
    readonly mean: Float64Array,
    readonly factor: Float64Array,
  ) {
    this.precision = invert(factor, mean.length);
    for (let i = 0; i < mean.length; i++) this.logDeterminant += 2 * Math.log(factor[triangle(i) + i]);
  }

  variance(i: number): number {
    let sum = 0;
    for (let at = triangle(i), last = at + i; at <= last; at++) sum += this.factor[at] ** 2;
    return sum;
  }

  /** How many standard deviations each value lies from its mean given the others, at the least. A gap gets 0. */
  misses(point: Point): Float64Array {
    const { mean, precision } = this;
    const { size, values, gaps, gapCount } = point;
    const offsets = values.map((value, i) => value - mean[i]);
    if (gapCount > 0) this.condition(point);
    for (let a = 0; a < gapCount; a++) offsets[gaps[a]] = point.means[a] - mean[gaps[a]];
    return values.map((value, i) => {
      let sum = 0;
      for (let j = 0; j < size; j++) sum += precision[i * size + j] * offsets[j];
      return value === value ? sum / Math.sqrt(precision[i * size + i]) : 0;
    });
  }

  /** Tells the point about its gaps, and gives the log-density of its values, without the powers of 2π. */
  condition(point: Point): number {
    const { mean, precision } = this;
    const { size, values, gaps, gapCount, means, factor, scratch: offsets } = point;
    let distance = 0;
    for (let i = 0; i < size; i++) {
      const offset = values[i] - mean[i];
      if (offset !== offset) {
        offsets[i] = 0;
        continue;
      }
      let sum = 0;
      for (let j = 0, row = i * size; j < i; j++) sum += precision[row + j] * offsets[j];
      distance += offset * (2 * sum + precision[i * size + i] * offset);
      offsets[i] = offset;
    }
    let { logDeterminant } = this;
    if (gapCount > 0) {
      for (let a = 0, at = 0; a < gapCount; a++) {
        const row = gaps[a] * size;
        let sum = 0;
        for (let j = 0; j < size; j++) sum += precision[row + j] * offsets[j];
        means[a] = sum;
        for (let b = 0; b <= a; b++) factor[at++] = precision[row + gaps[b]];
      }
      logDeterminant += factorise(factor, gapCount);
      solveLower(factor, gapCount, means);
      for (let a = 0; a < gapCount; a++) distance -= means[a] * means[a];
      solveUpper(factor, gapCount, means);
      for (let a = 0; a < gapCount; a++) means[a] = mean[gaps[a]] - means[a];
    }
    point.distance = distance;
    point.logDeterminant = logDeterminant;
    return -(distance + logDeterminant) / 2;
  }
}
