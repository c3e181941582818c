import type { Histogram } from './histogram.js';
import type { NumberModel } from './number-model.js';

/** An island has this many times its own width of open room on each side. */
const ISOLATION = 10;
const NEARLY_CERTAIN = 0.97;

/** The first and the last bin of a narrow cluster of values, far from the column's others. */
export type Island = readonly [first: number, last: number];

const known = new WeakMap<NumberModel, Island[]>();

/** The bins of format version 1 have no `beyond`, and such a model keeps its plain means. */
export function islandsOf(column: NumberModel): readonly Island[] {
  if (!known.has(column)) known.set(column, column.spec.bins.beyond ? findIslands(column.histogram) : []);
  return known.get(column)!;
}

/** The islands that the column is not nearly always on anyway, so that a long tail keeps its weight. */
function findIslands({ bins: { low, high, shares }, ordinary: [start, end] }: Histogram): Island[] {
  const islands: Island[] = [];
  const roomAfter = (bin: number): number => (bin < start || bin >= end ? Infinity : low[bin + 1] - high[bin]);
  for (let [first, last, share] = [start, start, 0]; last <= end; last++) {
    share += shares[last];
    if (roomAfter(last) <= (high[end] - low[start]) / 1000) continue;
    const room = Math.min(roomAfter(first - 1), roomAfter(last));
    if (room > ISOLATION * (high[last] - low[first]) && room < Infinity && share < 0.95) islands.push([first, last]);
    [first, share] = [last + 1, 0];
  }
  return islands;
}

/**
 * The probabilities of the bins given the island that nearly certainly holds the value, if there is one. Else the trace
 * that smoothing leaves on another continent would move a latitude by miles.
 */
export function onLikelyIsland(islands: readonly Island[], probabilities: Float64Array): Float64Array {
  for (const [first, last] of islands) {
    let mass = 0;
    for (let bin = first; bin <= last; bin++) mass += probabilities[bin];
    if (mass >= NEARLY_CERTAIN)
      return probabilities.map((each, bin) => (bin >= first && bin <= last ? each / mass : 0));
  }
  return probabilities;
}
