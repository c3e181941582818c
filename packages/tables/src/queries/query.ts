import { checkList, CircuitError, show } from '@tensorweave/circuit-core/internal/inference';
import type { Cell } from '@tensorweave/host';
import type { Category, CategoryModel } from '../columns/category-model.js';
import { isNumeric, type NumberModel } from '../columns/number-model.js';
import type { ValueRows } from '../relations/relations.js';
import type { Forecast } from './forecast.js';
import { BUDGETS, type Joint } from './joint.js';
import { contains, EVERYWHERE, intersect, type Regions } from './region.js';

/** The distribution of a category or a boolean. */
export interface CategoryAnswer {
  readonly kind: 'category' | 'boolean';
  /** By category, over those seen in training. They sum to 1. */
  readonly probabilities: Readonly<Record<string, number>>;
  readonly mostProbable: Category;
  readonly mean?: undefined;
  readonly stddev?: undefined;
  readonly quantiles?: undefined;
  readonly bins?: undefined;
}

/** The distribution of a number, or of a date as ISO 8601 text. */
export interface NumberAnswer<Kind extends 'number' | 'date' = 'number', Value = number> {
  readonly kind: Kind;
  readonly mean: Value;
  /** In days for a date. */
  readonly stddev: number;
  /** By level: `quantiles[0.5]` is the median. */
  readonly quantiles: Readonly<Record<number, Value>>;
  /** The whole distribution, for a plot: uniform from each `low` to its `high`, both included. */
  readonly bins: readonly { readonly low: Value; readonly high: Value; readonly probability: number }[];
  readonly probabilities?: undefined;
  readonly mostProbable?: undefined;
}

export type Answer = CategoryAnswer | NumberAnswer | NumberAnswer<'date', string>;

/** The distribution of one column, given the other values of one row and the regions of its gaps. */
export function queryColumn(
  joint: Joint,
  column: number,
  given: ValueRows,
  regions: Regions,
  levels: readonly number[] = [0.05, 0.25, 0.5, 0.75, 0.95],
): Answer {
  for (const level of checkList('quantiles', levels)) {
    if (typeof level === 'number' && level >= 0 && level <= 1) continue;
    throw new CircuitError(`Each of the quantiles must be a level from 0 to 1, but got ${show(level)}.`);
  }
  let answer!: Answer;
  joint.forecast(given, { budget: BUDGETS.question, regions, asked: () => [column] }, (_, [forecast]) => {
    const { model } = forecast;
    answer = isNumeric(model)
      ? describeNumber(model, forecast, levels)
      : describeCategory(model as CategoryModel, forecast);
  });
  return answer;
}

/** The chance that one row's gaps lie in the regions of `event`, given that they lie in those of `where`. */
export function eventProbability(joint: Joint, given: ValueRows, where: Regions, event: Regions): number {
  const both = new Map(where);
  for (const [column, region] of event) {
    const [value] = given.values[column];
    const model = joint.relations.columns[column];
    if (Number.isNaN(value)) both.set(column, intersect(region, where.get(column) ?? EVERYWHERE, model));
    else if (!contains(region, value)) return 0;
  }
  const whole = joint.logMass(given, where);
  if (whole === -Infinity) throw joint.impossible(where);
  return Math.min(Math.exp(joint.logMass(given, where, both) - whole), 1);
}

/** By category, the most probable first. */
export function rankCategories({ spec }: CategoryModel, chances: readonly number[]): Record<string, number> {
  const pairs = chances.map((chance, position) => [String(spec.categories[position]), chance] as const);
  return Object.fromEntries(pairs.sort((a, b) => b[1] - a[1]));
}

function describeCategory(column: CategoryModel, forecast: Forecast): CategoryAnswer {
  const probabilities = rankCategories(column, forecast.byCategory());
  return { kind: column.kind, probabilities, mostProbable: column.cellOf(forecast.estimate()) };
}

function describeNumber(column: NumberModel, forecast: Forecast, levels: readonly number[]): Answer {
  const { histogram, probabilities } = forecast.bins();
  const cellAt = (position: number): Cell => column.cellOf(column.valueAt(position));
  return {
    kind: column.kind,
    mean: column.cellOf(forecast.mean()),
    stddev: (histogram.stddev(probabilities) * column.unit) / (column.spelling.unitsPerDay ?? 1),
    quantiles: Object.fromEntries(levels.map((level) => [level, column.cellOf(forecast.quantile(level))])),
    bins: Array.from(probabilities, (probability, bin) => ({
      low: cellAt(histogram.within(bin, 0)),
      high: cellAt(histogram.within(bin, 1)),
      probability,
    })),
  } as Answer;
}
