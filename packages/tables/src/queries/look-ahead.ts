// Where laws lead from a loose column to a known one, few of its values can be right. Drawn blindly, all would be missed.
import type { Link } from '../relations/link.js';
import type { Relations } from '../relations/relations.js';
import { contains, type Region, type Regions } from './region.js';
import type { Step } from './steps.js';

/** Enough to reach a law's tolerance from the widest bin. */
const HALVINGS = 36;

/** The part of each stretch at which the `following` steps meet their regions and explain the known columns. It writes to `row`. */
export function narrowAll(
  relations: Relations,
  regions: Regions,
  row: Float64Array,
  { column, following }: Step,
  stretches: Region,
  step: number,
): Region {
  const { links, columns, parts } = relations;
  const sideIn = (value: number, low: number, high: number): number => (value < low ? -1 : Number(value > high));
  const ofKnown = (link: Link) => (): number => {
    if (link.holds) return link.holds(row) ? 0 : NaN;
    link.split(row, parts);
    const { stretches: residuals } = link.variables[0];
    return sideIn(parts[0], residuals[0].low, residuals[residuals.length - 1].high);
  };
  const ofRegion = (derived: number, region: Region) => (): number => {
    if (!isOrdered) return contains(region, row[derived]) ? 0 : NaN;
    return sideIn(row[derived], region[0][0], region[region.length - 1][1]);
  };
  // A lookup keeps no order.
  const isOrdered = following.every(({ column: derived }) => links[derived].solve);
  const checks = following.flatMap(({ resolved: [derived, ...known] }) => [
    ...(regions.get(derived)?.length ? [ofRegion(derived, regions.get(derived)!)] : []),
    ...known.map((each) => ofKnown(links[each])),
  ]);
  const sideOf =
    (check: () => number) =>
    (value: number): number => {
      row[column] = step ? columns[column].snap(value) : value;
      for (const { column: derived } of following) {
        const placement = links[derived].place(row);
        if (!placement) return 0;
        row[derived] = placement.offset;
      }
      return check();
    };
  return checks.map(sideOf).reduce((left, side) => left.flatMap((each) => narrow(each, step, side)), stretches);
}

/** `sideOf` is 0 where a value is supported. Else it is −1 or 1, and monotone within the stretch, or NaN if there is no order. */
function narrow([low, high]: Region[number], step: number, sideOf: (value: number) => number): Region {
  const [first, last] = [low + step / 2, high - step / 2];
  const isSingle = last - first < step / 2;
  const below = sideOf(first);
  const above = isSingle ? below : sideOf(last);
  if (Number.isNaN(below + above)) return isSingle ? [] : [[low, high]];
  if (below === above) return below === 0 ? [[low, high]] : [];
  /** The border at which the `side` of one end gives way. */
  const border = (outside: number, inside: number, side: number): number => {
    for (let i = 0; i < HALVINGS && Math.abs(inside - outside) > 1.5 * step; i++) {
      const half = (inside - outside) / 2;
      const middle = outside + (step ? step * Math.round(half / step) : half);
      if (sideOf(middle) === side) outside = middle;
      else inside = middle;
    }
    return (outside + inside) / 2;
  };
  const [from, to] = [below ? border(first, last, below) : low, above ? border(last, first, above) : high];
  return to - from > step / 2 ? [[from, to]] : [];
}
