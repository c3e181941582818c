/**
 * Ascending bins that do not overlap. Where there is a grid, positions count its steps and edges lie halfway between
 * them. Otherwise positions are the values themselves, and a bin of no width is one repeated value.
 */
export interface Bins {
  readonly low: readonly number[];
  readonly high: readonly number[];
  /** The share of the training values in each bin. */
  readonly shares: readonly number[];
  /** The number of training values. */
  readonly count: number;
  /** The first and the last bin that moments count, if those outside hold stand-ins such as −999. */
  readonly ordinary?: readonly [first: number, last: number];
  /** Without a grid, the width that a repeated value counts as having. Version 1 has none, and takes 1. */
  readonly point?: number;
  /** The weight, in training values, kept for what lies below and above the ordinary bins. */
  readonly beyond?: readonly [below: number, above: number];
}

/** The weight, in training values, that an edge keeps for what lies beyond it. */
export const RESERVE = 0.05;

/**
 * The distribution of a position given its bin: uniform, less a small reserve for the open room beside the bin.
 * That reserve falls off as a Lomax tail, S(d) = (1 + d / scale)⁻², so that every position has a finite density.
 * Moments and quantiles leave the reserve out, and so stay within the data's support.
 */
export class Histogram {
  readonly ordinary: readonly [first: number, last: number];
  /** Where each bin's reserve ends and the next one's starts. */
  private readonly borders: Float64Array;
  /** Each bin's weight in training values, with its reserves. */
  private readonly weights: Float64Array;
  private readonly logDensities: Float64Array;
  private readonly quartileRange: number;
  private readonly tailScale: number;

  /** `cell` is the width of one position: 1 on a grid, else 0. */
  constructor(
    readonly bins: Bins,
    readonly cell: 0 | 1,
  ) {
    const { low, high, shares, count } = bins;
    this.ordinary = bins.ordinary ?? [0, low.length - 1];
    this.borders = Float64Array.from(low.slice(1), (next, bin) => {
      const middle = (high[bin] + next) / 2;
      return cell ? Math.floor(middle) + 0.5 : middle;
    });
    this.weights = Float64Array.from(shares, (share, bin) => {
      return share * count + this.reserve(bin, -1) + this.reserve(bin, 1);
    });
    this.logDensities = this.weights.map(
      (weight, bin) => Math.log((shares[bin] * count) / weight) - Math.log(this.widthOf(bin)),
    );
    this.quartileRange = this.quantile(shares, 0.75) - this.quantile(shares, 0.25);
    const spread = this.quartileRange || high[high.length - 1] - low[0];
    this.tailScale = Math.max(spread / 4, cell) || Math.abs(low[0]) / 10 || 1;
  }

  binOf(position: number): number {
    const { borders } = this;
    let bin = 0;
    for (let left = borders.length; left > 0;) {
      const half = left >> 1;
      // Arithmetic in place of a branch, which real data would mispredict half the time.
      const above = +(position >= borders[bin + half]);
      bin += above * (half + 1);
      left = half - (above & ~left & 1);
    }
    // A repeated value keeps the point where the next bin starts.
    return bin > 0 && position === this.bins.low[bin - 1] ? bin - 1 : bin;
  }

  /** log p(position | bin), a density per step or unit. With `whole`, the bin keeps no reserve for positions inside it. */
  logDensity(position: number, bin: number, whole = false): number {
    if (position >= this.bins.low[bin] && position <= this.bins.high[bin]) {
      return whole ? -Math.log(this.widthOf(bin)) : this.logDensities[bin];
    }
    const { distance, scale, mass } = this.tail(position, bin);
    const reach = scale + distance;
    const edges = Math.log(reach - this.cell / 2) + Math.log(reach + this.cell / 2);
    return Math.log(2 * mass) + 2 * Math.log(scale) + Math.log(reach) - 2 * edges;
  }

  /** The chance, given the bin, of a position this far outside it. Undefined inside it. */
  reserveBeyond(position: number, bin: number): number | undefined {
    if (position >= this.bins.low[bin] && position <= this.bins.high[bin]) return undefined;
    const { distance, scale } = this.tail(position, bin);
    return this.reserve(bin, position < this.bins.low[bin] ? -1 : 1) / this.weights[bin] / (1 + distance / scale) ** 2;
  }

  /**
   * How much rarer than its bin a position outside it is, where only chance can have kept training from it: in a narrow
   * hole, or past an end that is no limit. Elsewhere 0.
   */
  missedByChance(position: number, bin: number): number {
    const side = position < this.bins.low[bin] ? -1 : 1;
    if (this.room(bin, side) <= this.quartileRange / 4) return 1;
    const { distance, scale } = this.tail(position, bin);
    // Chance explains a step past the end, but less and less of the tail beyond.
    const steps = distance / scale;
    return this.reserve(bin, side) > RESERVE ? ((1 + steps) * (1 + steps ** 2)) ** -2 : 0;
  }

  mean(ofBins: ArrayLike<number>): number {
    const { low, high } = this.bins;
    const probabilities = this.givenOrdinary(ofBins);
    const first = (low[this.ordinary[0]] + high[this.ordinary[0]]) / 2;
    let offset = 0;
    for (let bin = 1; bin < low.length; bin++) offset += probabilities[bin] * ((low[bin] + high[bin]) / 2 - first);
    return first + offset;
  }

  stddev(ofBins: ArrayLike<number>): number {
    const { low, high } = this.bins;
    const probabilities = this.givenOrdinary(ofBins);
    const mean = this.mean(probabilities);
    // In units of the range, since the squares of very small numbers underflow.
    const range = high[high.length - 1] - low[0] || 1;
    let sum = 0;
    for (let bin = 0; bin < low.length; bin++) {
      const within = (((high[bin] - low[bin]) / range) ** 2 - (this.cell / range) ** 2) / 12;
      sum += probabilities[bin] * (within + (((low[bin] + high[bin]) / 2 - mean) / range) ** 2);
    }
    return range * Math.sqrt(sum);
  }

  quantile(probabilities: ArrayLike<number>, level: number): number {
    let bin = 0;
    while (bin < probabilities.length - 1 && level > probabilities[bin]) level -= probabilities[bin++];
    return this.within(bin, Math.min(level / probabilities[bin] || 0, 1));
  }

  /** The position at `fraction` of the way through a bin. */
  within(bin: number, fraction: number): number {
    const [low, high] = [this.bins.low[bin], this.bins.high[bin]];
    const offset = fraction * (high - low);
    return this.cell ? low + Math.max(Math.ceil(offset), 1) - 0.5 : low + offset;
  }

  private givenOrdinary(probabilities: ArrayLike<number>): ArrayLike<number> {
    if (!this.bins.ordinary) return probabilities;
    const [first, last] = this.ordinary;
    const kept = Float64Array.from(probabilities, (each, bin) => (bin >= first && bin <= last ? each : 0));
    const total = kept.reduce((sum, each) => sum + each);
    return total > 0 ? kept.map((each) => each / total) : this.givenOrdinary(this.bins.shares);
  }

  private widthOf(bin: number): number {
    return this.bins.high[bin] - this.bins.low[bin] || (this.bins.point ?? 1);
  }

  private reserve(bin: number, side: -1 | 1): number {
    if (!(this.room(bin, side) > 0)) return 0;
    const end = (side + 1) / 2;
    return (bin === this.ordinary[end] ? this.bins.beyond?.[end] : undefined) ?? RESERVE;
  }

  private room(bin: number, side: -1 | 1): number {
    if (side < 0) return bin === 0 ? Infinity : this.bins.low[bin] - this.borders[bin - 1];
    return bin === this.borders.length ? Infinity : this.borders[bin] - this.bins.high[bin];
  }

  private tail(position: number, bin: number): { distance: number; scale: number; mass: number } {
    const [low, high] = [this.bins.low[bin], this.bins.high[bin]];
    const scale = Math.max(this.tailScale, high - low);
    const side = position < low ? -1 : 1;
    const covered = -Math.expm1(-2 * Math.log1p(this.room(bin, side) / scale));
    const distance = Math.min(Math.max(low - position, position - high), 1e300);
    return {
      distance,
      scale,
      mass: (this.reserve(bin, side) || RESERVE) / this.weights[bin] / Math.max(covered, 1e-300),
    };
  }
}
