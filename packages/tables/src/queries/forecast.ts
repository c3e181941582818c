import { argMax } from '@tensorweave/circuit-core/internal/inference';
import type { CategoryModel } from '../columns/category-model.js';
import type { ColumnModel } from '../columns/column-model.js';
import { Histogram } from '../columns/histogram.js';
import { islandsOf, onLikelyIsland } from '../columns/islands.js';
import { isNumeric, type NumberModel } from '../columns/number-model.js';
import type { Placement } from '../relations/link.js';
import type { Conditional } from '../structures/structure.js';
import { layOut, type Piece } from './lay-out.js';
import { partsIn, weightsIn, type Region } from './region.js';

/** The distribution of one gap, as it is added up: over the column's codes, and over stretches that relations gave. */
export class Forecast {
  private ofCodes?: Float64Array;
  private readonly pieces: Piece[] = [];
  private readonly keepsShape: boolean;
  /** The mean is added up as an offset from its first part, which keeps a certain value exact. */
  private anchor = NaN;
  private offset = 0;
  private weightOfMean = 0;
  private laidOut?: { histogram: Histogram; probabilities: ArrayLike<number> };

  /** With `meanOnly`, a number has only its `estimate`. */
  constructor(
    readonly column: number,
    readonly model: ColumnModel,
    meanOnly: boolean,
  ) {
    this.keepsShape = !meanOnly || !isNumeric(model) || islandsOf(model).length > 0;
  }

  addCodes(conditional: Conditional, weight: number): void {
    if (!this.keepsShape) return this.addMean(conditional.mean(), weight);
    const probabilities = conditional.probabilities();
    const sums = (this.ofCodes ??= new Float64Array(probabilities.length));
    for (let code = 0; code < sums.length; code++) sums[code] += weight * probabilities[code];
  }

  /** Adds a distribution whose codes are already weighted by their shares in the region. */
  addWithin(conditional: Conditional, region: Region, weight: number): void {
    const [probabilities, shares] = [conditional.probabilities(), weightsIn(region, this.model)];
    for (const { low, high, code, share } of partsIn(region, this.model))
      this.addStretch(low, high, (weight * probabilities[code] * share) / shares[code]);
  }

  /** Adds the column's distribution over all rows. */
  addOverall(weight: number): void {
    const shares = Float64Array.from(this.model.shares);
    this.addCodes({ probabilities: () => shares, mean: () => this.model.estimate(shares) }, weight);
  }

  addResidual(conditional: Conditional, residual: ColumnModel, { offset, scale }: Placement, weight: number): void {
    if (!this.keepsShape) return this.addMean(offset + scale * conditional.mean(), weight);
    const probabilities = conditional.probabilities();
    for (const { low, high, code } of residual.stretches) {
      this.addStretch(offset + scale * low, offset + scale * high, weight * probabilities[code]);
    }
  }

  addValue(value: number, weight: number): void {
    const half = this.model.step / 2;
    if (this.keepsShape) this.pieces.push({ low: value - half, high: value + half, weight });
    else this.addMean(value, weight);
  }

  addStretch(low: number, high: number, weight: number): void {
    if (!(weight > 0)) return;
    if (this.keepsShape) this.pieces.push({ low, high, weight });
    else this.addMean((low + high) / 2, weight);
  }

  /** The mean of a number, or the most probable category. */
  estimate(): number {
    const { model } = this;
    if (!isNumeric(model)) return this.pieces.length === 0 ? model.estimate(this.ofCodes!) : argMax(this.byCategory());
    if (!this.keepsShape) return this.anchor + this.offset / this.weightOfMean;
    if (this.pieces.length > 0) return this.mean();
    return model.estimate(onLikelyIsland(islandsOf(model), this.byCode()));
  }

  /** Of categories, and of a number without stretches. */
  byCode(): Float64Array {
    const sums = this.ofCodes?.slice() ?? new Float64Array(this.model.codes);
    for (const { low, weight } of this.pieces) sums[this.model.codeOf(low + 0.5)] += weight;
    const total = sums.reduce((sum, each) => sum + each);
    return sums.map((each) => each / total);
  }

  byCategory(): number[] {
    const chances = (this.model as CategoryModel).spread(this.ofCodes ?? new Float64Array(this.model.codes));
    for (const { low, weight } of this.pieces) chances[low + 0.5] += weight;
    const total = chances.reduce((sum, each) => sum + each);
    return chances.map((each) => each / total);
  }

  mean(): number {
    const { histogram, probabilities } = this.bins();
    return (this.model as NumberModel).valueAt(histogram.mean(probabilities));
  }

  /** A relation can leave a trace beyond the data's range, which no quantile follows unless the mean does. */
  quantile(level: number): number {
    const model = this.model as NumberModel;
    const { histogram, probabilities } = this.bins();
    const value = model.valueAt(histogram.quantile(probabilities, level));
    return this.pieces.length > 0 && !model.spec.bins.ordinary && model.isOrdinary(this.mean())
      ? model.clamp(value)
      : value;
  }

  /** A number's distribution, in the positions of its column. */
  bins(): { histogram: Histogram; probabilities: ArrayLike<number> } {
    if (this.laidOut) return this.laidOut;
    const model = this.model as NumberModel;
    if (this.pieces.length === 0) return (this.laidOut = { histogram: model.histogram, probabilities: this.byCode() });
    const { ofCodes } = this;
    const binned = ofCodes ? model.stretches.map(({ low, high, code }) => ({ low, high, weight: ofCodes[code] })) : [];
    const bins = layOut([...binned, ...this.pieces], model);
    return (this.laidOut = { histogram: new Histogram(bins, model.histogram.cell), probabilities: bins.shares });
  }

  private addMean(mean: number, weight: number): void {
    if (Number.isNaN(this.anchor)) this.anchor = mean;
    this.offset += weight * (mean - this.anchor);
    this.weightOfMean += weight;
  }
}
