import type { ColumnModel } from '../../columns/column-model.js';
import { isNumeric } from '../../columns/number-model.js';
import type { FormulaSpec } from '../../relations/formula-link.js';
import type { LookupSpec } from '../../relations/lookup-link.js';
import type { GapsSpec, RelationSpec, ValueRows } from '../../relations/relations.js';
import type { OrderSpec } from '../../relations/rules.js';
import type { Pause } from '../pause.js';
import { firstRows } from '../row-sample.js';
import { findCalendars } from './find-calendars.js';
import { FormulaSearch } from './find-formulas.js';
import { findLookups } from './find-lookups.js';
import { findOrders, type Numbers } from './find-orders.js';
import { countLabels, dependence, labelColumns, type Labels } from './dependence.js';

/** The search looks at every pair of columns, and at sets of numbers. */
const MOST_COLUMNS = 300;
const MOST_NUMBERS = 128;
const TESTED_ROWS = 4000;

const columnsIn = (lookups: readonly LookupSpec[]): string[] =>
  lookups.flatMap(({ column, parent }) => [column, parent]);

/** What holds among the columns in the sampled rows, which are in random order. */
export async function findRelations(
  columns: readonly ColumnModel[],
  sample: ValueRows,
  pause: Pause,
): Promise<RelationSpec[]> {
  if (columns.length > MOST_COLUMNS) return [];
  const numbers = columns.flatMap((model, column): Numbers[] => {
    if (!isNumeric(model) || model.codes < 2 || model.spec.bins.ordinary) return [];
    return [{ model, values: sample.values[column].map((value) => (model.isOrdinary(value) ? value : NaN)) }];
  });
  const searched = numbers.length <= MOST_NUMBERS ? numbers : [];
  await pause();
  const allOrders = findOrders(searched);
  let labelled: Labels[] | undefined;
  const labels = (): Labels[] => (labelled ??= labelColumns(columns, sample));
  const told = new Map<string, number>();
  const toldByCategories = (name: string): number => {
    const own = labels()[columns.findIndex((model) => model.name === name)];
    const strengths = (): number[] => columns.map((model, i) => (isNumeric(model) ? 0 : dependence(own, labels()[i])));
    if (!told.has(name)) told.set(name, Math.max(...strengths()));
    return told.get(name)!;
  };
  const beside = (
    lookups: readonly LookupSpec[],
  ): { lookups: readonly LookupSpec[]; orders: OrderSpec[]; formulas: FormulaSpec[] } => {
    const fixed = new Set(lookups.map(({ column }) => column));
    const orders = allOrders.filter(({ column, other }) => !fixed.has(column) || !fixed.has(other));
    return {
      lookups,
      orders,
      formulas: new FormulaSearch(searched, orders, toldByCategories).run(new Set(columnsIn(lookups))),
    };
  };
  let found = findLookups(columns, sample);
  // A product with few results fixes its factors too, but only the formula holds for a new pair of them.
  if (found.some(({ parent }) => numbers.some(({ model }) => model.name === parent))) {
    const laws = beside(findLookups(columns, sample, (model) => !isNumeric(model))).formulas.filter(
      ({ isLaw, parents }) => isLaw && parents.length > 1,
    );
    if (laws.length > 0)
      found = findLookups(columns, sample, ({ name }) => laws.every(({ column }) => column !== name));
  }
  const { lookups, orders, formulas } = beside(found);
  await pause();
  const tested = firstRows(sample, TESTED_ROWS);
  const taken = new Set([...columnsIn(lookups), ...formulas.map(({ column }) => column)]);
  return [
    ...lookups,
    ...formulas,
    ...orders,
    ...findCalendars(columns, sample, labels, taken),
    ...findGaps(columns, tested, labels),
  ];
}

function findGaps(columns: readonly ColumnModel[], { values }: ValueRows, labels: () => readonly Labels[]): GapsSpec[] {
  return columns.flatMap(({ name }, column): GapsSpec[] => {
    if (!values[column].includes(NaN)) return [];
    const gaps = { of: Int32Array.from(values[column], (value) => Number(Number.isNaN(value))), count: 2 };
    const strengths = labels().map((other, i) => (i === column ? 0 : dependence(gaps, other)));
    const strongest = strengths.indexOf(Math.max(...strengths));
    if (!(strengths[strongest] > 0)) return [];
    return [{ kind: 'gaps', column: name, other: columns[strongest].name, counts: [...countLabels(gaps)] }];
  });
}
