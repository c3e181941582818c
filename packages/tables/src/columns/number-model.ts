import type { Cell, RandomStream, Table } from '@tensorweave/host';
import { readCells, strayCell, type ColumnModel, type SpellingOptions, type Stretch } from './column-model.js';
import { isGapMark, type GapMarkers } from '../spelling/gap-markers.js';
import { spellingOf, type Spelling, type SpellingSpec } from '../spelling/spelling.js';
import { Histogram, type Bins } from './histogram.js';

/** The values (origin + step · n) / 10^decimals for whole n. */
export interface Grid {
  readonly origin: number;
  readonly step: number;
  readonly decimals: number;
}

export interface NumberSpec extends SpellingSpec {
  readonly name: string;
  readonly kind: 'number' | 'date';
  readonly bins: Bins;
  /** Set where every training value lay on it. */
  readonly grid?: Grid;
  /** The marks that training took for gaps, with a notice. */
  readonly marks?: readonly string[];
}

const MOST_EXAMPLES = 200;

/** Whether a column holds numbers or dates. */
export const isNumeric = (column: ColumnModel): column is NumberModel => column.spelling !== undefined;

/** A column of numbers or dates, as adaptive bins. */
export class NumberModel implements ColumnModel {
  readonly name: string;
  readonly kind: 'number' | 'date';
  readonly count: number;
  readonly codes: number;
  readonly shares: readonly number[];
  readonly extents: readonly number[];
  readonly histogram: Histogram;
  readonly spelling: Spelling;
  /** The least and the greatest ordinary value. Wild values, and stand-ins such as 9999-12-31, lie outside. */
  readonly range: readonly [low: number, high: number];
  /** The distance between neighbouring values of the grid, or 1 without a grid. */
  readonly unit: number;
  readonly step: number;
  readonly resolution: number;
  private measured?: { mean: number; spread: number };
  private listed?: Stretch[];
  private readonly logUnit: number;
  private readonly power: number;
  private readonly bulk: readonly [low: number, high: number, width: number];

  constructor(readonly spec: NumberSpec) {
    const { low, high, shares } = spec.bins;
    this.name = spec.name;
    this.kind = spec.kind;
    this.count = spec.bins.count;
    this.codes = shares.length;
    this.shares = shares;
    this.histogram = new Histogram(spec.bins, spec.grid ? 1 : 0);
    this.power = 10 ** (spec.grid?.decimals ?? 0);
    this.unit = (spec.grid?.step ?? 1) / this.power;
    this.step = spec.grid ? this.unit : 0;
    this.resolution = this.step || (spec.bins.point ?? 1);
    this.logUnit = Math.log(this.unit);
    this.spelling = spellingOf(spec);
    const [first, last] = this.histogram.ordinary;
    this.range = [this.valueAt(low[first]), this.valueAt(high[last])];
    // Half by rank and half by width, so that neither a repeated value nor a long tail takes all the room.
    const width = high.reduce((sum, edge, bin) => sum + edge - low[bin], 0) || 1;
    this.extents = shares.map((share, bin) => (share + (high[bin] - low[bin]) / width) / 2);
    const [from, to] = [0.01, 0.99].map((level) => this.histogram.quantile(shares, level));
    this.bulk = [from, to, to - from || high[this.codes - 1] - low[0] || 1];
  }

  get stretches(): readonly Stretch[] {
    const { low, high } = this.spec.bins;
    return (this.listed ??= low.map((edge, code) => ({
      low: this.valueAt(edge),
      high: this.valueAt(high[code]),
      code,
      share: 1,
    })));
  }

  /** The mean and the standard deviation of the ordinary training values. */
  get moments(): { mean: number; spread: number } {
    return (this.measured ??= {
      mean: this.estimate(this.shares),
      spread: this.histogram.stddev(this.shares) * this.unit,
    });
  }

  /** The share of the most frequent value, among those that have a bin to themselves. */
  get peak(): number {
    return this.peakOf(this.shares);
  }

  peakOf(probabilities: ArrayLike<number>): number {
    return this.shares.reduce((most, _, code) => (this.isSingle(code) ? Math.max(most, probabilities[code]) : most), 0);
  }

  /** Whether a bin holds just one value. */
  isSingle(code: number): boolean {
    return this.spec.bins.high[code] - this.spec.bins.low[code] <= this.histogram.cell;
  }

  isOrdinary(value: number): boolean {
    return value >= this.range[0] && value <= this.range[1];
  }

  /** The nearest number within the range of the ordinary values. */
  clamp(value: number): number {
    const half = this.step / 2;
    if (value < this.range[0] + half) return this.snap(this.range[0] + half);
    return value > this.range[1] - half ? this.snap(this.range[1] - half) : value;
  }

  read(table: Table, missing: GapMarkers): Float64Array {
    const column = table.column(this.name);
    if (!this.spelling.takesNumbers || column.type === 'text' || column.type === 'boolean') {
      return readCells(table, this.name, missing, (text, row) => this.parse(text, table, row));
    }
    const values = missing.isEmpty ? column.values : column.values.map((x) => (missing.has(x) ? NaN : x));
    for (let row = 0; row < values.length; row++)
      if (Math.abs(values[row]) === Infinity) throw strayCell(table, row, this.name, 'is not a finite number');
    return values;
  }

  encode(values: Float64Array, codes: Float32Array, stride: number): boolean {
    for (let row = 0; row < values.length; row++) codes[row * stride] = this.codeOf(values[row]);
    return true;
  }

  addLogShares(values: Float64Array, codes: Float32Array, stride: number, scores: Float64Array): void {
    for (let row = 0; row < values.length; row++) {
      const value = values[row];
      if (value !== value) continue;
      scores[row] += this.histogram.logDensity(this.positionOf(value), codes[row * stride] | 0) - this.logUnit;
    }
  }

  codeOf(value: number): number {
    return value === value ? this.histogram.binOf(this.positionOf(value)) : NaN;
  }

  logShare(value: number, code: number, whole = false): number {
    return this.histogram.logDensity(this.positionOf(value), code, whole) - this.logUnit;
  }

  snap(value: number): number {
    return this.spec.grid ? this.valueAt(this.positionOf(value)) : value;
  }

  /** The border between the last value of the grid that is at most `value` and the next. */
  borderAbove(value: number): number {
    const { grid } = this.spec;
    return grid ? this.valueAt(Math.floor((value * this.power - grid.origin) / grid.step + 1e-9) + 0.5) : value;
  }

  /** A date is rounded to the column's resolution. */
  cellOf(value: number): number | string {
    return this.spelling.toCell(this.spec.date ? this.snap(value) : value);
  }

  reserveBeyond(value: number, code: number): number | undefined {
    return this.histogram.reserveBeyond(this.positionOf(value), code);
  }

  nearness(value: number): number {
    const [low, high, width] = this.bulk;
    const position = this.positionOf(value);
    return (1 + (Math.max(low - position, position - high, 0) / width) ** 2) ** -2;
  }

  /** The mean of the ordinary values. */
  estimate(probabilities: ArrayLike<number>): number {
    return this.valueAt(this.histogram.mean(probabilities));
  }

  draw(code: number, stream: RandomStream): number {
    return this.valueAt(this.histogram.within(code, stream.uniform()));
  }

  speller({ like = [], decimal }: SpellingOptions): (cell: Exclude<Cell, null>) => string {
    const examples: string[] = [];
    for (const text of like) if (text && /\d/.test(text) && examples.push(text.trim()) === MOST_EXAMPLES) break;
    const { spread } = this.moments;
    const write = this.spelling.writer(examples, { decimal, decimals: this.spec.grid?.decimals, spread });
    return (cell) => {
      const value = typeof cell === 'number' && this.spelling.takesNumbers ? cell : this.spelling.parse(String(cell));
      return Number.isFinite(value) ? write(value) : String(cell);
    };
  }

  valueAt(position: number): number {
    const { grid } = this.spec;
    return grid ? (grid.origin + grid.step * position) / this.power : position;
  }

  positionOf(value: number): number {
    const { grid } = this.spec;
    return grid ? Math.floor((value * this.power - grid.origin) / grid.step + 0.5) : value;
  }

  private parse(text: string, table: Table, row: number): number {
    const value = this.spelling.parse(text);
    if (Number.isFinite(value)) return value;
    if (isGapMark(text)) return NaN;
    throw strayCell(table, row, this.name, this.spelling.fault(text));
  }
}
