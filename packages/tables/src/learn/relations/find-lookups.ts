import type { ColumnModel } from '../../columns/column-model.js';
import { isNumeric } from '../../columns/number-model.js';
import type { LookupSpec } from '../../relations/lookup-link.js';
import type { ValueRows } from '../../relations/relations.js';

/** A lookup counts only if independent columns would have broken it this often. */
const LEAST_CONFLICTS = 20;
/** The share of the rows whose key may occur just once. Such a key says nothing, and new rows will bring others. */
const MOST_SINGLES = 0.2;

/** In nats a row. The trees learn a column only through its key, so rows without one must have values like the others. */
const MOST_BIAS = 0.005;

/** Pairs of columns in which each value of one comes with a single value of the other. */
export function findLookups(
  columns: readonly ColumnModel[],
  { values }: ValueRows,
  mayBeKey: (model: ColumnModel) => boolean = () => true,
): LookupSpec[] {
  const canBeKey = (model: ColumnModel): boolean =>
    !isNumeric(model) || model.shares.every((_, code) => model.isSingle(code));
  // Of two columns that fix each other, a category is the better key.
  const rank = (model: ColumnModel): number => model.stretches.length + (isNumeric(model) ? 0 : 0.5);
  const keys = [...columns.keys()]
    .filter((key) => mayBeKey(columns[key]) && canBeKey(columns[key]))
    .sort((a, b) => rank(columns[b]) - rank(columns[a]));
  // The coarsest key serves, so that a country follows its state even where the city is new.
  const specs = new Map<number, LookupSpec>();
  keys.forEach((key, place) => {
    columns.forEach((model, column) => {
      if (keys.lastIndexOf(column, place) >= 0) return;
      const table = tabulate(values[key], values[column], columns[key], model);
      const isCoarser = !specs.has(column) || (table?.keys.length ?? Infinity) < specs.get(column)!.keys.length;
      if (table && isCoarser)
        specs.set(column, { kind: 'lookup', column: model.name, parent: columns[key].name, ...table });
    });
  });
  return [...specs.values()];
}

function tabulate(
  keys: Float64Array,
  values: Float64Array,
  ofKeys: ColumnModel,
  ofValues: ColumnModel,
): Pick<LookupSpec, 'keys' | 'values' | 'exception'> | undefined {
  const table = new Map<number, { value: number; count: number }>();
  const keyless = new Map<number, number>();
  let rows = 0;
  for (let row = 0; row < keys.length; row++) {
    const key = ofKeys.snap(keys[row]);
    const value = ofValues.snap(values[row]);
    if (!Number.isFinite(value)) continue;
    if (!Number.isFinite(key)) {
      keyless.set(value, (keyless.get(value) ?? 0) + 1);
      continue;
    }
    const entry = table.get(key);
    if (!entry) table.set(key, { value, count: 1 });
    else if (entry.value === value) entry.count++;
    else return undefined;
    rows++;
  }
  const counts = new Map<number, number>();
  for (const { value, count } of table.values()) counts.set(value, (counts.get(value) ?? 0) + count);
  const agreement = [...counts.values()].reduce((sum, count) => sum + (count / rows) ** 2, 0);
  const singles = [...table.values()].filter(({ count }) => count === 1).length;
  if (!((rows - table.size) * (1 - agreement) >= LEAST_CONFLICTS) || singles > MOST_SINGLES * rows) return undefined;
  if (biasOf(counts, keyless) > MOST_BIAS) return undefined;
  const sorted = [...table].sort(([a], [b]) => a - b);
  return { keys: sorted.map(([key]) => key), values: sorted.map(([, { value }]) => value), exception: 0.05 / rows };
}

/** The mutual information between the value and which of two tallies it is in, beyond what chance gives. */
function biasOf(...tallies: ReadonlyMap<number, number>[]): number {
  const values = [...new Set(tallies.flatMap((tally) => [...tally.keys()]))];
  const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
  const nats = (counts: number[]): number =>
    sum(counts.map((count) => count && count * Math.log(count))) - (sum(counts) * Math.log(sum(counts)) || 0);
  const [first, second] = tallies.map((tally) => values.map((value) => tally.get(value) ?? 0));
  const both = first.map((count, i) => count + second[i]);
  return (nats(first) + nats(second) - nats(both) - values.length - 4) / sum(both);
}
