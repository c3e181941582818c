import { RESERVE, type Bins } from '../columns/histogram.js';
import type { Grid } from '../columns/number-model.js';
import { findRepeated, type Tally } from './repeated-values.js';

/** Values that reach one of these in training, and stop there, seldom pass it later: signs, shares and percentages. */
const NATURAL_LIMITS = [-1, 0, 1, 100];
/** How many typical spacings the support reaches past the last value before open room. */
const REACH = 3;

const binsFor = (values: number): number => Math.min(128, Math.ceil(3 * values ** 0.45));

/**
 * The bins for a sample of a column that has `count` values in all, and the grid that the sample lies on.
 * Each value in `apart` is an extreme that gets a bin of its own, outside the ordinary ones.
 */
export function chooseBins(
  sample: ArrayLike<number>,
  count: number,
  { apart = [], limits = NATURAL_LIMITS }: { apart?: readonly number[]; limits?: readonly number[] } = {},
): { bins: Bins; grid?: Grid } {
  const sorted = Float64Array.from(sample).sort();
  const grid = findGrid(tally(sorted).positions);
  const place = (value: number): number => (grid ? (value * 10 ** grid.decimals - grid.origin) / grid.step : value);
  const snap = (value: number): number => (grid ? Math.round(place(value)) + 0 : value);
  const ordinary = apart.length > 0 ? sorted.filter((value) => !apart.includes(value)) : sorted;
  const values = tally(ordinary.map(snap));
  const target = binsFor(ordinary.length);
  const repeated = findRepeated(values, ordinary.length, target, grid !== undefined);
  const { low, high } = territories(values, repeated, grid ? 1 : 0, Math.max(30, ordinary.length / target / 2));

  const [least, most, last] = [ordinary[0], ordinary[ordinary.length - 1], low.length - 1];
  // The bins end with the data, so that samples stay in its range. The next value may pass an end that is no limit.
  const half = grid ? 0.5 : 0;
  const [lowest, highest] = [values.positions[0] - half, values.positions[last] + half];
  const beyond = [
    low[0] < lowest && !limits.includes(least) ? 1 : RESERVE,
    high[last] > highest && !limits.includes(most) ? 1 : RESERVE,
  ] as const;
  [low[0], high[last]] = [lowest, highest];
  const bins = mergeIntoBins(values.counts, repeated, low, high, target);
  const ordinaryBins = bins.low.length;
  const standIns = tally(sorted.filter((value) => apart.includes(value)));
  let below = 0;
  standIns.positions.forEach((value, i) => {
    const bin = value < least ? below++ : bins.low.length;
    bins.low.splice(bin, 0, snap(value) - half);
    bins.high.splice(bin, 0, snap(value) + half);
    bins.counts.splice(bin, 0, standIns.counts[i]);
  });
  const total = bins.counts.reduce((sum, each) => sum + each, 0);
  const shares = bins.counts.map((each) => each / total);
  const point = grid ? {} : { point: typicalSpacing(values.positions) };
  const shared = { low: bins.low, high: bins.high, shares, count, beyond, ...point };
  return { bins: apart.length > 0 ? { ...shared, ordinary: [below, below + ordinaryBins - 1] } : shared, grid };
}

export function tally(sorted: Float64Array): Tally {
  const result: Tally = { positions: [], counts: [] };
  for (let i = 0; i < sorted.length; i++) {
    if (i > 0 && sorted[i] === sorted[i - 1]) result.counts[result.counts.length - 1]++;
    else {
      result.positions.push(sorted[i] + 0); // JSON has no −0
      result.counts.push(1);
    }
  }
  return result;
}

/** It scales with the values, so that a change of unit moves the density of a repeated value like any other. */
function typicalSpacing(distinct: readonly number[]): number {
  // Equal quotients and sums can differ in their last bits.
  const isReal = (spacing: number, i: number): boolean => spacing > 1e-12 * Math.abs(distinct[i]);
  const spacings = Float64Array.from(distinct.slice(1), (value, i) => value - distinct[i])
    .filter(isReal)
    .sort();
  return (
    commonStep(spacings.subarray(0, 32).filter((each) => each < 1000 * spacings[0])) ??
    spacings[spacings.length >> 1] ??
    (Math.abs(distinct[0]) || 1)
  );
}

/** What a change of unit has made of a grid's step, by Euclid's method on the least spacings. */
function commonStep(spacings: Float64Array): number | undefined {
  if (spacings.length < 8) return undefined;
  let step = spacings[0];
  for (const spacing of spacings) {
    for (let rest = spacing; rest > spacings[0] / 1000;)
      [step, rest] = [rest, Math.abs(step - rest * Math.round(step / rest))];
  }
  return step > spacings[0] / 100 ? step : undefined;
}

function findGrid(distinct: readonly number[]): Grid | undefined {
  for (let decimals = 0; decimals <= 9; decimals++) {
    const power = 10 ** decimals;
    const onGrid = (value: number): boolean => {
      const whole = Math.round(value * power);
      if (whole / power === value) return Math.abs(whole) < 2 ** 51;
      // Sums of decimals, and decimals that went through float32, are slightly off.
      const near = Math.abs(whole / power - value) <= 1e-14 * Math.abs(value) || Math.fround(whole / power) === value;
      return near && Math.abs(whole) < 1e7;
    };
    if (!distinct.every(onGrid)) continue;
    const origin = Math.round(distinct[0] * power) + 0;
    // A few values share a divisor by chance.
    let step = distinct.length < 5 ? 1 : 0;
    for (const value of distinct) {
      for (let rest = Math.round(value * power) - origin; rest > 0 && step !== 1;) [step, rest] = [rest, step % rest];
    }
    return distinct.length === 1 && decimals > 0 ? undefined : { origin, step: step || 1, decimals };
  }
  return undefined;
}

/**
 * The stretch over which each value spreads its weight: halfway to its neighbours, but only a few typical spacings
 * into a gap that is `openGap` times as wide as those. A repeated value keeps to itself.
 */
function territories(
  { positions, counts }: Tally,
  repeated: readonly boolean[],
  cell: 0 | 1,
  openGap: number,
): { low: number[]; high: number[] } {
  const spacing = (index: number, side: number): number => {
    const gaps: number[] = [];
    for (let at = index; gaps.length < 8 && at + side >= 0 && at + side < positions.length; at += side) {
      gaps.push(Math.abs(positions[at + side] - positions[at]));
    }
    // The median of exponential spacings is ln 2 of their mean.
    return gaps.sort((a, b) => a - b)[(gaps.length - 1) >> 1] / Math.LN2;
  };
  const edge = (index: number, side: -1 | 1): number => {
    const [position, next] = [positions[index], positions[index + side]];
    const outward = (distance: number): number => position + side * (cell ? Math.floor(distance) + 0.5 : distance);
    if (repeated[index] || (next === undefined && counts[index] >= 3)) return outward(0);
    const gap = next === undefined ? Infinity : Math.abs(next - position);
    const inner = Math.abs(position - positions[index - side]);
    // Most gaps are plainly ordinary, and need no median.
    const typical = gap < 3 * inner ? inner : spacing(index, -side) || spacing(index + side, side) || gap / 8;
    if (gap > openGap * typical) {
      const own = next === undefined ? Math.min(typical, spacing(index - side, -side) || typical) : typical;
      return outward(REACH * own);
    }
    if (repeated[index + side]) return next - (side * cell) / 2;
    const middle = (position + next) / 2;
    return cell ? Math.floor(middle) + 0.5 : middle;
  };
  return { low: positions.map((_, i) => edge(i, -1)), high: positions.map((_, i) => edge(i, 1)) };
}

/**
 * Joins neighbouring territories into about `target` bins. Half of the bins go by equal counts and half by the square
 * root of the density, which keeps them narrow enough in a long tail for means to be right.
 */
function mergeIntoBins(
  counts: readonly number[],
  repeated: readonly boolean[],
  low: readonly number[],
  high: readonly number[],
  target: number,
): { low: number[]; high: number[]; counts: number[] } {
  const plain = counts.map((count, i) => (repeated[i] ? 0 : count));
  const roots = plain.map((count, i) => Math.sqrt(count * (high[i] - low[i])));
  const [plainTotal, rootTotal] = [plain, roots].map((list) => list.reduce((sum, each) => sum + each, 0) || 1);
  const wanted = binsFor(plainTotal);
  const gaps = low.map((edge, i) => (i > 0 ? edge - high[i - 1] : 0));
  const widestKept = gaps.filter((gap) => gap > 0).sort((a, b) => b - a)[target] ?? 0;

  const bins = { low: [] as number[], high: [] as number[], counts: [] as number[] };
  let filled = 0;
  for (let i = 0; i < counts.length; i++) {
    const size = (wanted / 2) * (plain[i] / plainTotal + roots[i] / rootTotal);
    if (i === 0 || repeated[i] || repeated[i - 1] || gaps[i] > widestKept || filled + size / 2 > 1) {
      bins.low.push(low[i]);
      bins.counts.push(0);
      filled = 0;
    }
    bins.high[bins.low.length - 1] = high[i];
    bins.counts[bins.low.length - 1] += counts[i];
    filled += size;
  }
  for (let pass = 0; pass < 3; pass++) bins.counts = evenOut(bins);
  return bins;
}

/** Moves a bin's density towards that of its neighbours, as far as its count leaves room for chance. */
function evenOut({ low, high, counts }: { low: number[]; high: number[]; counts: number[] }): number[] {
  const evened = [...counts];
  for (let bin = 1; bin < counts.length; bin++) {
    const [before, after] = [high[bin - 1] - low[bin - 1], high[bin] - low[bin]];
    if (low[bin] !== high[bin - 1] || before === 0 || after === 0) continue;
    const pair = counts[bin - 1] + counts[bin];
    const excess = counts[bin] - (pair * after) / (before + after);
    const chanceVariance = (pair * before * after) / (before + after) ** 2;
    const moved = (0.5 * excess) / (1 + excess ** 2 / (4 * chanceVariance)) || 0;
    const limited = Math.max(-counts[bin - 1] / 3, Math.min(counts[bin] / 3, moved));
    evened[bin] -= limited;
    evened[bin - 1] += limited;
  }
  return evened;
}
