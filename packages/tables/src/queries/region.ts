import type { RandomStream } from '@tensorweave/host';
import type { ColumnModel, Stretch } from '../columns/column-model.js';

/** Values of a column, as ascending closed intervals that do not overlap. Categories count by their positions. */
export type Region = readonly (readonly [low: number, high: number])[];

/** By column. */
export type Regions = ReadonlyMap<number, Region>;

export const EVERYWHERE: Region = [[-Infinity, Infinity]];

export const contains = (region: Region, value: number): boolean =>
  region.some(([low, high]) => value >= low && value <= high);

/** On a grid, intervals end between values, so that those which only touch have no value in common. */
export function intersect(first: Region, second: Region, { step }: ColumnModel): Region {
  return first
    .flatMap(([low, high]) => second.map(([from, to]) => [Math.max(low, from), Math.min(high, to)] as const))
    .filter(([low, high]) => high - low >= step / 2);
}

/** The parts of the column's stretches that lie in the region, each with its share of its code. */
export function partsIn(region: Region, column: ColumnModel): Stretch[] {
  return column.stretches.flatMap(({ low, high, code, share }) =>
    intersect([[low, high]], region, column).map(([from, to]) => ({
      low: from,
      high: to,
      code,
      share: low === high ? share : (share * (to - from)) / (high - low),
    })),
  );
}

/** For each code, the chance that its value lies in the region. */
export function weightsIn(region: Region, column: ColumnModel): Float64Array {
  const weights = new Float64Array(column.codes);
  for (const { code, share } of partsIn(region, column)) weights[code] += share;
  return weights;
}

/** Draws a code's value, given that it lies in the region. */
export function drawerIn(region: Region, column: ColumnModel): (code: number, stream: RandomStream) => number {
  const byCode = Array.from({ length: column.codes }, (): Stretch[] => []);
  for (const part of partsIn(region, column)) byCode[part.code].push(part);
  const weights = weightsIn(region, column);
  return (code, stream) => {
    let left = stream.uniform() * weights[code];
    const { low, high } = byCode[code].find(({ share }) => (left -= share) <= 0) ?? byCode[code].at(-1)!;
    return column.snap(low + stream.uniform() * (high - low));
  };
}
