import { searchCumulative } from '@tensorweave/circuit-core/internal/inference';
import type { Cell, RandomStream, Table } from '@tensorweave/host';
import { readPlainNumber } from '@tensorweave/host/internal';
import { readCells, strayCell, UNSEEN, type ColumnModel, type SpellingOptions, type Stretch } from './column-model.js';
import { isGapMark, type GapMarkers } from '../spelling/gap-markers.js';

export type Category = Exclude<Cell, null>;

export interface CategorySpec {
  readonly name: string;
  readonly kind: 'category' | 'boolean';
  readonly categories: readonly Category[];
  /** How often training saw each. */
  readonly counts: readonly number[];
  /** Each category has its own code, except that the last code pools all that are left, which are the rarest. */
  readonly codes: number;
  /** The marks that training took for gaps, with a notice. */
  readonly marks?: readonly string[];
}

const TRUTH_WORDS = /* @__PURE__ */ ['false no f n 0', 'true yes t y 1'].map((words) => words.split(' '));

/** 0 or 1 for a spelling of false or true, else −1. */
function truthOf(text: string): number {
  return TRUTH_WORDS.findIndex((words) => words.includes(text.toLowerCase()));
}

/** One key for the spellings that a reader would type alike: `1.0` and `1`, `TRUE` and `true`, or two codings of `é`. */
function looseKey(text: string): string {
  const number = readPlainNumber(text);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return String(number);
  return /^(true|false)$/i.test(text) ? text.toLowerCase() : text.normalize();
}

/** A column of categories or booleans. A value is the position of its category. */
export class CategoryModel implements ColumnModel {
  readonly name: string;
  readonly kind: 'category' | 'boolean';
  readonly count: number;
  readonly codes: number;
  readonly shares: readonly number[];
  readonly extents: readonly number[];
  readonly step = 1;
  readonly resolution = 1;
  private listed?: Stretch[];
  private readonly positions = new Map<string, number>();
  /** The running count of the pooled categories. */
  private readonly pooled: Float64Array;
  private readonly unseenChance: number;
  private readonly logSeen: number;

  constructor(readonly spec: CategorySpec) {
    const { categories, counts, codes } = spec;
    this.name = spec.name;
    this.kind = spec.kind;
    this.codes = codes;
    categories.forEach((category, position) => this.positions.set(String(category), position));
    categories.forEach((category, position) => {
      const key = looseKey(String(category));
      if (!this.positions.has(key)) this.positions.set(key, position);
    });
    let running = 0;
    this.pooled = Float64Array.from(counts.slice(codes - 1), (count) => (running += count));
    const total = counts.reduce((sum, count) => sum + count, 0);
    this.count = Math.round(total);
    this.shares = [...counts.slice(0, codes - 1), running].map((count) => count / total);
    this.extents = this.shares.map((_, code) => (code === codes - 1 ? this.pooled.length : 1));
    // Below the chance of any seen category, and higher where many were seen only once.
    const singles = counts.filter((count) => count === 1).length;
    this.unseenChance = (0.01 + (0.5 * singles) / counts.length) / (total + 1);
    this.logSeen = Math.log1p(-this.unseenChance);
  }

  get stretches(): readonly Stretch[] {
    return (this.listed ??= this.spec.categories.map((_, value) => ({
      low: value - 0.5,
      high: value + 0.5,
      code: this.codeOf(value),
      share: this.shareOf(value),
    })));
  }

  read(table: Table, missing: GapMarkers): Float64Array {
    const column = table.column(this.name);
    if (this.kind === 'boolean' && column.type !== 'text' && missing.isEmpty && isBinary(column.values)) {
      return column.values;
    }
    return readCells(table, this.name, missing, (text, row) => {
      const position = this.positions.get(text) ?? this.positions.get(looseKey(text));
      if (position !== undefined) return position;
      if (this.kind === 'category') return UNSEEN;
      if (truthOf(text) >= 0) return truthOf(text);
      if (isGapMark(text)) return NaN;
      // A column of 0 and 1 may be a count that was never higher in training.
      if (this.spec.categories[0] === 0 && Number.isFinite(readPlainNumber(text))) return UNSEEN;
      throw strayCell(table, row, this.name, `is not ${this.spec.categories.join(' or ')}`);
    });
  }

  encode(values: Float64Array, codes: Float32Array, stride: number): boolean {
    const last = this.codes - 1;
    let areSeen = true;
    for (let row = 0, at = 0; row < values.length; row++, at += stride) {
      const value = values[row];
      codes[at] = value > last ? last : value;
      if (!(value < 0)) continue;
      codes[at] = NaN;
      areSeen = false;
    }
    return areSeen;
  }

  addLogShares(values: Float64Array, _codes: Float32Array, _stride: number, scores: Float64Array): void {
    const { logSeen } = this;
    const firstPooled = this.pooled.length > 1 ? this.codes - 1 : Infinity;
    for (let row = 0; row < values.length; row++) {
      const value = values[row];
      if (value >= 0) scores[row] += value < firstPooled ? logSeen : logSeen + Math.log(this.shareOf(value));
      else if (value === UNSEEN) scores[row] += Math.log(this.unseenChance);
    }
  }

  logShare(value: number, _code: number, whole = false): number {
    if (value === UNSEEN) return Math.log(this.unseenChance);
    return Math.log(this.shareOf(value)) + (whole ? 0 : this.logSeen);
  }

  snap(value: number): number {
    return Math.round(value);
  }

  cellOf(value: number): Category {
    return this.spec.categories[value];
  }

  reserveBeyond(value: number): number | undefined {
    return value === UNSEEN ? this.unseenChance : undefined;
  }

  nearness(): number {
    return 1;
  }

  /** The probability of each category, from those of the codes. */
  spread(probabilities: Float64Array): number[] {
    return this.spec.categories.map((_, value) => probabilities[this.codeOf(value)] * this.shareOf(value));
  }

  /** The most probable category. */
  estimate(probabilities: Float64Array): number {
    let best = this.codes - 1;
    let highest = probabilities[best] * this.shareOf(best);
    for (let code = best - 1; code >= 0; code--) {
      if (probabilities[code] >= highest) highest = probabilities[(best = code)];
    }
    return best;
  }

  draw(code: number, stream: RandomStream): number {
    const { pooled } = this;
    if (code < this.codes - 1 || pooled.length === 1) return code;
    return code + searchCumulative(pooled, pooled.length, stream.uniform());
  }

  speller({ like = [] }: SpellingOptions): (cell: Category) => string {
    if (this.kind === 'category') return String;
    // A column of yes and no stays one.
    const words = [0, 1].map((truth) => like.find((text) => text !== null && truthOf(text.trim()) === truth)?.trim());
    return (cell) => words[truthOf(String(cell))] ?? String(cell);
  }

  codeOf(value: number): number {
    return value >= this.codes ? this.codes - 1 : value >= 0 ? value : NaN;
  }

  private shareOf(value: number): number {
    return value < this.codes - 1 ? 1 : this.spec.counts[value] / this.pooled[this.pooled.length - 1];
  }
}

/** A variable whose values are the whole numbers below the length of `counts`. */
export function countedVariable(name: string, counts: readonly number[]): CategoryModel {
  const categories = counts.map((_, value) => value);
  return new CategoryModel({ name, kind: 'category', categories, counts, codes: counts.length });
}

function isBinary(values: Float64Array): boolean {
  for (let row = 0; row < values.length; row++) if (Math.abs(values[row] * (values[row] - 1)) > 0) return false;
  return true;
}

/** How often the cells spell false and true. */
export function countTruths(cells: readonly Category[]): [number, number] {
  const counts: [number, number] = [0, 0];
  for (const cell of cells) {
    const truth = typeof cell === 'string' ? truthOf(looseKey(cell)) : Number(cell);
    if (truth === 0 || truth === 1) counts[truth]++;
  }
  return counts;
}
