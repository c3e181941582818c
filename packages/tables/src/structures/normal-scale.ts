import { firstAbove } from '@tensorweave/circuit-core/internal/inference';
import type { ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import { normalScore } from './normal.js';

/** A single value with this share is a class of its own. So are all the values of a number with fewer other bins than this. */
const FREQUENT = 0.04;
const LEAST_BINS = 12;

/**
 * How a Gaussian mixture sees a variable. Its codes fall into classes, of which class 0 may hold many bins of a number.
 * Those lie side by side on an axis, so that together they have a standard normal distribution.
 */
export class NormalScale {
  /** By code. */
  readonly classes: Int32Array;
  readonly classShares: readonly number[];
  /** The codes on the axis, in order. Empty if there is no axis. */
  readonly bins: readonly number[];
  /** By code, its median on the axis, or NaN. */
  readonly centres: Float64Array;
  /** By code, its share of class 0, and the share of the bins below it. */
  readonly shares: Float64Array;
  readonly below: Float64Array;
  /** By code, what turns a density at its centre into its probability. */
  readonly logWidths: Float64Array;
  /** By class, its code. */
  readonly codes: readonly number[];
  private readonly borders: readonly number[];

  constructor(variable: ColumnModel) {
    const all = variable.shares.map((_, code) => code);
    const spread = isNumeric(variable) ? all.filter((c) => !variable.isSingle(c) || variable.shares[c] < FREQUENT) : [];
    this.bins = spread.length >= LEAST_BINS ? spread : [];
    const total = this.bins.reduce((sum, code) => sum + variable.shares[code], 0);
    this.codes = this.bins.length > 0 ? [-1, ...all.filter((code) => !spread.includes(code))] : all;
    this.classShares = this.codes.map((code) => (code < 0 ? total : variable.shares[code]));
    this.classes = new Int32Array(variable.codes);
    this.codes.forEach((code, position) => code >= 0 && (this.classes[code] = position));

    const byCode = (): Float64Array => new Float64Array(variable.codes).fill(NaN);
    [this.centres, this.shares, this.below, this.logWidths] = [byCode(), byCode(), byCode(), byCode()];
    let below = 0;
    this.borders = this.bins.map((code) => {
      const share = (this.shares[code] = variable.shares[code] / total);
      this.centres[code] = -normalScore(below + share / 2);
      this.logWidths[code] = Math.log(share) + this.centres[code] ** 2 / 2;
      this.below[code] = below;
      return -normalScore(Math.min((below += share), 1));
    });
  }

  get hasAxis(): boolean {
    return this.bins.length > 0;
  }

  codeAt(position: number): number {
    return this.bins[firstAbove(this.borders, position, this.bins.length - 1)];
  }

  /** Writes each bin's probability under a normal distribution to `into`, and gives their sum before it was made 1. */
  discretise(mean: number, variance: number, into: Float64Array): number {
    const { bins, centres, logWidths } = this;
    let total = 0;
    for (const code of bins) {
      const log = logWidths[code] - (centres[code] - mean) ** 2 / (2 * variance);
      total += into[code] = log > -60 ? Math.exp(log) : 0;
    }
    if (total > 0) for (const code of bins) into[code] /= total;
    else into[this.codeAt(mean)] = 1;
    return total / Math.sqrt(variance);
  }
}
