import { factorise, Gaussian, invert, triangle, type Point } from '../../structures/gaussian.js';

/** Weighted sums of points, and of their products. */
export class Moments {
  weight = 0;
  private readonly sums: Float64Array;
  private readonly products: Float64Array;
  private readonly filled: Float64Array;

  constructor(readonly size: number) {
    [this.sums, this.filled] = [new Float64Array(size), new Float64Array(size)];
    this.products = new Float64Array(triangle(size));
  }

  /** A point's gaps count as `guide` expects them to be, which makes this the E-step of EM. */
  add(point: Point, weight: number, guide: Gaussian): void {
    const { size, sums, products, filled } = this;
    const { gaps, gapCount } = point;
    filled.set(point.values);
    if (gapCount > 0) {
      guide.condition(point);
      const covariance = invert(point.factor, gapCount);
      for (let a = 0; a < gapCount; a++) {
        filled[gaps[a]] = point.means[a];
        for (let b = 0; b <= a; b++) products[triangle(gaps[a]) + gaps[b]] += weight * covariance[a * gapCount + b];
      }
    }
    this.weight += weight;
    for (let i = 0, at = 0; i < size; i++) {
      const weighted = weight * filled[i];
      sums[i] += weighted;
      for (let j = 0; j <= i; j++) products[at++] += weighted * filled[j];
    }
  }

  mean(): Float64Array {
    return this.sums.map((sum) => sum / (this.weight || 1));
  }

  /** The sum of the squares about the mean, as a packed triangle. */
  scatter(): Float64Array {
    const [mean, scatter] = [this.mean(), this.products.slice()];
    for (let i = 0, at = 0; i < this.size; i++) for (let j = 0; j <= i; j++) scatter[at++] -= this.sums[i] * mean[j];
    return scatter;
  }

  /** The Cholesky factor of the covariance, after adding `rows` rows that are spread like `prior`, and then `ridge`. */
  factor(prior: Float64Array, rows: number, ridge: number): Float64Array {
    const covariance = this.scatter().map((sum, i) => (sum + rows * prior[i]) / (Math.max(this.weight - 1, 0) + rows));
    return factorOf(covariance, this.size, ridge);
  }
}

export function factorOf(covariance: Float64Array, size: number, ridge: number): Float64Array {
  const factor = covariance.slice();
  for (let i = 0; i < size; i++) factor[triangle(i) + i] += ridge;
  factorise(factor, size);
  return factor;
}

/** A Gaussian with independent axes of variance 1. */
export const standardGaussian = (size: number): Gaussian =>
  new Gaussian(new Float64Array(size), factorOf(new Float64Array(triangle(size)), size, 1));

/** The covariance within the groups, over all of them. */
export function pooledCovariance(groups: readonly Moments[]): Float64Array {
  const freedom = groups.reduce((sum, { weight }) => sum + Math.max(weight - 1, 0), 0) || 1;
  const pooled = new Float64Array(triangle(groups[0].size));
  for (const group of groups) group.scatter().forEach((sum, i) => (pooled[i] += sum / freedom));
  return pooled;
}
