import type { CategoryModel } from '../columns/category-model.js';
import { isNumeric } from '../columns/number-model.js';
import type { Pool } from '../estimators/pool.js';
import { HAS } from '../features.js';
import { rowOf, type ValueRows } from '../relations/relations.js';
import type { Forecast } from './forecast.js';
import { BUDGETS, type Joint } from './joint.js';
import { mend } from './sample.js';

/** A number whose likeliest value has this chance keeps the joint's quantiles, which a shift would take off that value. */
const SPIKY = 0.1;
/** The chance of a gap, given the row's values, from which the gap is expected. */
const EXPECTED_GAP = 0.9;

export interface EstimateRequest {
  /** The gaps of a row to estimate. */
  asked(row: number): readonly number[];
  /** Whether numbers will be asked for quantiles. */
  readonly withQuantiles?: boolean;
  /** Whether the value of a number is its median. */
  readonly medians?: boolean;
}

/** What the members of a model together say about one gap. */
export interface Estimate {
  readonly column: number;
  /** The mean of a number, or the most probable category. */
  value: number;
  quantile(level: number): number;
  byCategory(): number[];
}

export function gapsOf({ values }: ValueRows, row: number): number[] {
  const gaps: number[] = [];
  for (let column = 0; column < values.length; column++) if (Number.isNaN(values[column][row])) gaps.push(column);
  return gaps;
}

/** A copy of the rows with gaps in the cells that `isHidden` picks. */
export function hide({ values, codes }: ValueRows, isHidden: (row: number, column: number) => boolean): ValueRows {
  const data = codes.data.slice();
  const kept = values.map((own, column) =>
    own.map((value, row) => (isHidden(row, column) ? (data[row * codes.columns + column] = NaN) : value)),
  );
  return { values: kept, codes: { ...codes, data } };
}

/** Gives `visit` the estimates of each row that is asked about. */
export function estimateGaps(
  joint: Joint,
  pool: Pool,
  run: ValueRows,
  { asked, medians = false, withQuantiles = medians }: EstimateRequest,
  visit: (row: number, estimates: readonly Estimate[]) => void,
): void {
  const { relations } = joint;
  const width = run.codes.columns;
  const hasLaws = relations.rules.length + relations.linked.length > 0;
  joint.forecast(run, { budget: BUDGETS.row, asked, meansOnly: !withQuantiles }, (index, forecasts) => {
    const row = rowOf(run.values, index);
    const pooled = pool.combine(row, run.codes.data.subarray(index * width, (index + 1) * width), forecasts);
    const estimates = forecasts.map((forecast, i) => {
      const { column } = forecast;
      // A relation gives sharp edges, which only the joint knows.
      const isRelated = HAS.links && (relations.linked.includes(column) || relations.children[column].length > 0);
      return estimateOf(forecast, pooled[i], isRelated ? undefined : pool.narrowing(column));
    });
    for (const each of medians ? estimates : [])
      if (isNumeric(relations.columns[each.column])) each.value = each.quantile(0.5);
    if (HAS.rules && hasLaws) {
      for (const { column, value } of estimates) row[column] = value;
      mend(joint, row, (column) => estimates.some((estimate) => estimate.column === column), medians);
      for (const estimate of estimates) estimate.value = row[estimate.column];
    }
    visit(index, estimates);
  });
}

/** `pooled` has a number's mean or a category's probabilities by code, unless the joint is alone. Quantiles follow it only with a `narrowing`. */
function estimateOf(forecast: Forecast, pooled: Float64Array | undefined, narrowing: number | undefined): Estimate {
  const { column, model } = forecast;
  const value = !pooled ? forecast.estimate() : isNumeric(model) ? model.clamp(pooled[0]) : model.estimate(pooled);
  return {
    column,
    value,
    byCategory: () => (pooled ? (model as CategoryModel).spread(pooled) : forecast.byCategory()),
    quantile(level) {
      const own = forecast.quantile(level);
      if (!pooled || !narrowing || !isNumeric(model) || model.peakOf(forecast.byCode()) >= SPIKY) return own;
      const moved = model.snap(model.clamp(value + narrowing * (own - forecast.mean())));
      return model.reserveBeyond(moved, model.codeOf(moved)) === undefined ? moved : own;
    },
  };
}

/** Tells whether a gap is one that the training rows nearly always had, in rows with such values. */
export function expectedGaps(
  { relations, structure }: Joint,
  run: ValueRows,
  shares: readonly number[],
): (row: number, column: number) => boolean {
  const chances = new Map<number, Float64Array>();
  if (HAS.gapVariables && relations.gapVariables.size > 0) {
    const columnOf = new Map(Array.from(relations.gapVariables, ([column, variable]) => [variable, column]));
    for (const column of columnOf.values()) chances.set(column, new Float64Array(run.codes.rows));
    structure.conditionals(
      relations.encode(run),
      (row, variable) => columnOf.has(variable) && Number.isNaN(run.values[columnOf.get(variable)!][row]),
      (row, variable, conditional, weight) =>
        (chances.get(columnOf.get(variable)!)![row] += weight * conditional.probabilities()[1]),
    );
  }
  return (row, column) => (chances.get(column)?.[row] ?? shares[column]) >= EXPECTED_GAP;
}
