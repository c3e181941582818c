import { checkFields, checkObject, CircuitError, locate, show } from '@tensorweave/circuit-core/internal/inference';
import { Table, type Cell } from '@tensorweave/host';
import { closestName } from '@tensorweave/host/internal';
import type { CategoryModel } from '../columns/category-model.js';
import { badCell, GIVEN, UNSEEN, type ColumnModel } from '../columns/column-model.js';
import { isNumeric, type NumberModel } from '../columns/number-model.js';
import { placed } from '../input.js';
import type { Schema } from '../schema.js';
import { GapMarkers } from '../spelling/gap-markers.js';
import { EVERYWHERE, intersect, type Region, type Regions } from './region.js';

type Value = Exclude<Cell, null> | Date;

/** Values of one column. All the fields that are given must hold. */
export interface Bounds {
  readonly above?: Value;
  readonly atLeast?: Value;
  readonly below?: Value;
  readonly atMost?: Value;
  readonly oneOf?: readonly Value[];
  readonly noneOf?: readonly Value[];
}

/** By column: one value, a list of which any will do, or bounds. A row must meet them all. */
export type Conditions = Readonly<Record<string, Value | readonly Value[] | Bounds>>;

const COMPARISONS = ['above', 'atLeast', 'below', 'atMost'] as const;
type Comparison = (typeof COMPARISONS)[number];

/** The next number from `value` towards a side, or nearly. */
const nudge = (value: number, side: number): number => value + side * (Math.abs(value) * 2 ** -52 || Number.MIN_VALUE);

function valueOf(column: ColumnModel, cell: unknown): number {
  const table = placed(Table.fromRecords([{ [column.name]: cell }]), GIVEN);
  const [value] = table.has(column.name) ? column.read(table, new GapMarkers([])) : [NaN];
  if (Number.isNaN(value)) throw new CircuitError(`The condition on ${show(column.name)} has a gap. Give it a value.`);
  if (value !== UNSEEN) return value;
  const close = closestName(String(cell), (column as CategoryModel).spec.categories.map(String));
  throw badCell(table, 0, column.name, `was not seen in training.${close ? ` Did you mean ${show(close)}?` : ''}`);
}

const DAY = 86_400;
const LAST_OF_DAY = DAY - 0.001;

/** A date without a time, in a column that counts seconds, stands for its whole day. */
const isWholeDay = (column: ColumnModel, cell: unknown): boolean =>
  column.spelling?.unitsPerDay === DAY &&
  typeof cell === 'string' &&
  !/:|\dT\d|[ap]m/i.test(cell) &&
  valueOf(column, cell) % DAY === 0;

function compareNumbers(column: NumberModel, comparison: Comparison, cell: unknown): Region {
  const { step } = column;
  // The border lies above the value, or below it.
  const isAbove = comparison === 'above' || comparison === 'atMost';
  const value = valueOf(column, cell) + (isAbove && isWholeDay(column, cell) ? LAST_OF_DAY : 0);
  const exact = comparison === 'above' ? nudge(value, 1) : comparison === 'below' ? nudge(value, -1) : value;
  const border = step ? column.borderAbove(isAbove ? value : value - step * 1e-6) : exact;
  return comparison === 'above' || comparison === 'atLeast' ? [[border, Infinity]] : [[-Infinity, border]];
}

/** Categories have an order only if they are all numbers. */
function compareCategories(column: CategoryModel, comparison: Comparison, cell: unknown): Region {
  const [numbers, bound] = [column.spec.categories.map(Number), Number(cell)];
  if (Number.isNaN(bound) || numbers.some(Number.isNaN)) {
    throw new CircuitError(
      `Column ${show(column.name)} holds categories, which have no order. List those that you mean.`,
    );
  }
  const holds = (x: number): boolean =>
    ({ above: x > bound, atLeast: x >= bound, below: x < bound, atMost: x <= bound })[comparison];
  return numbers.flatMap((x, position) => (holds(x) ? [[position - 0.5, position + 0.5] as const] : []));
}

function listed(column: ColumnModel, cells: unknown): Region {
  if (!Array.isArray(cells)) throw new CircuitError(`The values of ${show(column.name)} must be a list.`);
  const half = column.step / 2;
  const parts = cells.flatMap((cell): Region => {
    if (isWholeDay(column, cell)) return regionOf(column, { atLeast: cell, atMost: cell });
    const value = valueOf(column, cell);
    const snapped = column.snap(value);
    // A number between two of the grid is none of the column's values.
    return Math.abs(snapped - value) <= half * 1e-3 ? [[snapped - half, snapped + half]] : [];
  });
  let end = -Infinity;
  // Of equal values one stays, and so does a day that holds a listed time.
  return parts.sort((a, b) => a[0] - b[0] || b[1] - a[1]).filter(([, high]) => high > end && (end = high) === high);
}

function complement(region: Region, { step }: ColumnModel): Region {
  const edges = [
    -Infinity,
    ...region.flatMap(([low, high]) => (step ? [low, high] : [nudge(low, -1), nudge(high, 1)])),
  ];
  return Array.from({ length: region.length + 1 }, (_, i) => [edges[2 * i], edges[2 * i + 1] ?? Infinity]);
}

const isBounds = (condition: unknown): condition is Bounds =>
  typeof condition === 'object' && condition !== null && !Array.isArray(condition) && !(condition instanceof Date);

export const boundsOf = (condition: Conditions[string]): Bounds =>
  isBounds(condition) ? condition : { oneOf: Array.isArray(condition) ? condition : [condition as Value] };

function regionOf(column: ColumnModel, bounds: Bounds): Region {
  try {
    checkFields(bounds, [...COMPARISONS, 'oneOf', 'noneOf']);
  } catch (error) {
    throw locate(error, `The condition on ${show(column.name)}`);
  }
  const parts = COMPARISONS.filter((comparison) => bounds[comparison] !== undefined).map((comparison) =>
    isNumeric(column)
      ? compareNumbers(column, comparison, bounds[comparison])
      : compareCategories(column as CategoryModel, comparison, bounds[comparison]),
  );
  if (bounds.oneOf !== undefined) parts.push(listed(column, bounds.oneOf));
  if (bounds.noneOf !== undefined) parts.push(complement(listed(column, bounds.noneOf), column));
  const region = parts.reduce((common, part) => intersect(common, part, column), EVERYWHERE);
  if (region.length > 0) return region;
  throw new CircuitError(
    `No value of column ${show(column.name)} meets ${JSON.stringify(bounds)}. Loosen the condition.`,
  );
}

/** `name` is the option that holds the conditions. */
export function regionsOf(schema: Schema, name: string, conditions: Conditions): Regions {
  return new Map(
    Object.entries(checkObject(name, conditions) as Conditions).map(([key, condition]) => {
      const column = schema.variableOf(key);
      return [column, regionOf(schema.columns[column], boundsOf(condition))];
    }),
  );
}
