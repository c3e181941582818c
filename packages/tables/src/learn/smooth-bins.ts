import type { CountSmoothing } from '@tensorweave/circuit-core/internal';
import type { NumberModel } from '../columns/number-model.js';

/** A bin with many more rows per unit than this speaks for itself. */
const TRUSTED_ROWS = 20;

/**
 * Lets neighbouring bins of a number share their evidence. It smooths p(unit | bin) along the bins, as a kernel
 * regression does, and so leaves the column's own distribution, with its spikes and edges, as it is.
 */
export class BinSmoother {
  readonly positions: Float64Array;
  private readonly blurredTotals: Float64Array;

  constructor(
    column: NumberModel,
    private readonly shares: readonly number[],
  ) {
    const { low, high } = column.spec.bins;
    const range = high[column.codes - 1] - low[0] || 1;
    let start = 0;
    this.positions = Float64Array.from(column.extents, (extent, bin) => {
      const gap = bin > 0 ? (low[bin] - high[bin - 1]) / range : 0;
      return (start += gap / 2 + extent) - extent / 2;
    });
    this.blurredTotals = new Float64Array(column.codes);
  }

  /** Says how each unit's counts mix with their blur. `bandwidth` scales Silverman's rule for the units' spread. */
  smooth({ totals, scatter, own, borrowed, decays }: CountSmoothing, units: number, bandwidth: number): void {
    const { positions, blurredTotals, shares } = this;
    const codes = shares.length;
    let all = 0;
    for (let bin = 0; bin < codes; bin++) all += totals[bin];
    const spread = Math.sqrt(scatter / all + 0.25 / codes ** 2);
    const width = bandwidth * spread * Math.max(all / units, 1) ** -0.2;
    for (let bin = 1; bin < codes; bin++) decays[bin] = Math.exp((positions[bin - 1] - positions[bin]) / width);

    // The weights fall exponentially with distance, so one pass each way sums a bin's neighbours.
    for (let bin = 0, before = 0; bin < codes; bin++) blurredTotals[bin] = before = before * decays[bin] + totals[bin];
    const trust = TRUSTED_ROWS * units;
    for (let bin = codes - 1, after = 0; bin >= 0; bin--) {
      own[bin] = (shares[bin] * all) / (totals[bin] + trust);
      borrowed[bin] = (own[bin] * trust) / (blurredTotals[bin] + after);
      after = (after + totals[bin]) * decays[bin];
    }
  }
}
