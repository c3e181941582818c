import { firstAbove } from '@tensorweave/circuit-core/internal/inference';
import type { Bins } from '../columns/histogram.js';
import type { NumberModel } from '../columns/number-model.js';

/** Weight that is spread evenly from `low` to `high`, or lies on one value. */
export interface Piece {
  readonly low: number;
  readonly high: number;
  readonly weight: number;
}

const MOST_BINS = 1024;

/** Turns pieces of a column's values, which may overlap, into bins of its positions. */
export function layOut(inValues: readonly Piece[], model: NumberModel): Bins {
  const { step } = model;
  const origin = model.valueAt(0);
  // The rounding undoes that of the division, so that a border of the grid stays one.
  const place = (value: number): number => (step ? Math.round(((value - origin) / step) * 2 ** 10) / 2 ** 10 : value);
  const pieces = inValues.map(({ low, high, weight }) => ({ low: place(low), high: place(high), weight }));
  const atoms = new Map<number, number>();
  const edges = new Float64Array(2 * pieces.length);
  pieces.forEach(({ low, high, weight }, i) => {
    if (low === high && !step) atoms.set(low, (atoms.get(low) ?? 0) + weight);
    edges[2 * i] = step ? Math.floor(low + 0.5) - 0.5 : low;
    edges[2 * i + 1] = step ? Math.max(Math.ceil(high - 0.5) + 0.5, edges[2 * i] + 1) : high;
  });
  const distinct = edges.sort().filter((edge, i) => i === 0 || edge > edges[i - 1]);
  const stride = Math.ceil(distinct.length / MOST_BINS);
  const borders = distinct.filter((edge, i) => i % stride === 0 || i === distinct.length - 1 || atoms.has(edge));

  const weights = new Float64Array(borders.length);
  for (const { low, high, weight } of pieces) {
    let bin = Math.max(firstAbove(borders, low) - 1, 0);
    if (low === high && step) weights[bin] += weight;
    for (; low < high && borders[bin] < high; bin++) {
      weights[bin] += (weight * (Math.min(high, borders[bin + 1]) - Math.max(low, borders[bin]))) / (high - low);
    }
  }
  const total = pieces.reduce((sum, { weight }) => sum + weight, 0);
  const bins = { low: [] as number[], high: [] as number[], shares: [] as number[], count: 1 };
  const add = (low: number, high: number, weight = 0): void => {
    if (!(weight > 0)) return;
    bins.low.push(low);
    bins.high.push(high);
    bins.shares.push(weight / total);
  };
  borders.forEach((border, bin) => {
    add(border, border, atoms.get(border));
    add(border, borders[bin + 1], weights[bin]);
  });
  const isOrdinary = (low: number, bin: number): boolean => model.isOrdinary(model.valueAt((low + bins.high[bin]) / 2));
  const ordinary = [bins.low.findIndex(isOrdinary), bins.low.findLastIndex(isOrdinary)] as const;
  return model.spec.bins.ordinary && ordinary[0] >= 0 ? { ...bins, ordinary } : bins;
}
