// Two distributions of one column, on common bins or categories, for a plot.
import type { Answer, Cell, ColumnSummary } from '@tensorweave/tables';

const CELLS = 48;
/** This share at each end may fall off the plot, so that one stray value does not squeeze the rest. */
const TAIL = 0.003;

interface Stretch {
  readonly low: number;
  readonly high: number;
  readonly probability: number;
}

/** Rising stretches of a number or of a date's milliseconds, or the share of each category. */
export type Distribution = readonly Stretch[] | ReadonlyMap<string, number>;

export interface Bars {
  readonly kind: 'bars';
  readonly bars: readonly { label: string; before: number; now: number }[];
}

export interface Curves {
  readonly kind: 'number' | 'date';
  readonly points: readonly { at: number; before: number; now: number }[];
  /** Values to point out. */
  readonly marks: readonly number[];
}

export type Comparison = Bars | Curves;

/** A time of day or a duration counts hours. A date without a zone is taken as UTC, in which it is then drawn. */
export function positionOf(cell: Cell): number {
  if (typeof cell !== 'string') return Number(cell);
  const [, sign, clock] = /^(-?)(\d+:[\d:.]+)$/.exec(cell) ?? [];
  if (clock) return (sign ? -1 : 1) * clock.split(':').reduceRight((rest, part) => Number(part) + rest / 60, 0);
  return Date.parse(/T[\d:.]+$/.test(cell) ? `${cell}Z` : cell);
}

export function distributionOfAnswer({ probabilities, bins }: Answer): Distribution {
  if (probabilities) return new Map(Object.entries(probabilities));
  return bins.map(({ low, high, probability }) => ({ low: positionOf(low), high: positionOf(high), probability }));
}

export function distributionOfCells({ categories }: ColumnSummary, cells: readonly Cell[]): Distribution {
  const values = cells.filter((cell) => cell !== null);
  const shares = new Map<Cell, number>();
  for (const value of values) shares.set(value, (shares.get(value) ?? 0) + 1 / values.length);
  if (categories) return new Map(Array.from(shares, ([value, share]) => [String(value), share]));
  return Array.from(shares, ([value, probability]) => {
    const at = positionOf(value);
    return { low: at, high: at, probability };
  }).sort((a, b) => a.low - b.low);
}

/** Values on a grid reach half a step to each side, or else the plot would be a comb. */
function stepOf(stretches: readonly Stretch[]): number {
  const gaps = stretches.slice(1).map(({ low }, i) => low - stretches[i].high);
  return gaps.length > 0
    ? Math.max(
        0,
        gaps.reduce((least, gap) => Math.min(least, gap)),
      )
    : 0;
}

function bulkOf(stretches: readonly Stretch[]): Stretch[] {
  let below = 0;
  return stretches.filter(({ probability }) => (below += probability) > TAIL && below - probability < 1 - TAIL);
}

function spread(stretches: readonly Stretch[], step: number, start: number, width: number): Float64Array {
  const shares = new Float64Array(CELLS);
  for (const { low, high, probability } of stretches) {
    const from = (low - step / 2 - start) / width;
    const to = Math.max((high + step / 2 - start) / width, from + 1e-6);
    for (let cell = Math.max(0, Math.floor(from)); cell < Math.min(CELLS, to); cell++)
      shares[cell] += (probability * (Math.min(to, cell + 1) - Math.max(from, cell))) / (to - from);
  }
  return shares;
}

export function compare(
  { kind, categories, spelling }: ColumnSummary,
  before: Distribution,
  now: Distribution,
  marks: readonly number[] = [],
): Comparison {
  if (categories) {
    const shareOf = (shares: Distribution, label: string): number => (shares as Map<string, number>).get(label) ?? 0;
    const labels = categories.map(String);
    const bars = labels.map((label) => ({ label, before: shareOf(before, label), now: shareOf(now, label) }));
    return { kind: 'bars', bars };
  }
  const both = [before, now] as Stretch[][];
  const step = stepOf(both[0].length > 0 ? both[0] : both[1]);
  const bulk = both.flatMap(bulkOf);
  const least = bulk.reduce((end, { low }) => Math.min(end, low), Infinity) - step / 2;
  const most = bulk.reduce((end, { high }) => Math.max(end, high), -Infinity) + step / 2;
  const span = most - least || 1;
  // A value that is far outside stands at the plot's edge.
  const near = marks.map((mark) => Math.min(Math.max(mark, least - span / 2), most + span / 2));
  const start = Math.min(least, ...near);
  const width = ((Math.max(most, ...near) - start || 1) * (1 + 1e-6)) / CELLS;
  const [was, is] = both.map((stretches) => spread(stretches, step, start, width));
  const points = Array.from({ length: CELLS + 1 }, (_, edge) => {
    const cell = Math.min(edge, CELLS - 1);
    return { at: start + edge * width, before: was[cell], now: is[cell] };
  });
  return { kind: kind === 'date' && !spelling?.startsWith('times') ? 'date' : 'number', points, marks: near };
}
