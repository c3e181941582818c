import { CircuitError, show } from '@tensorweave/circuit-core/internal/inference';
import { isNumeric } from '../columns/number-model.js';
import { HAS } from '../features.js';
import type { Forecast } from '../queries/forecast.js';
import type { ColumnSet } from '../relations/link.js';
import type { Relations } from '../relations/relations.js';
import { BoostedTrees, type BoostedSpec } from './boosted-trees.js';
import { DensityForest, type ForestSpec } from './density-forest.js';
import type { Estimator, Vote } from './estimator.js';
import { LinearModel, type LinearSpec } from './linear-model.js';

export type EstimatorSpec = ForestSpec | BoostedSpec | LinearSpec;

export interface ColumnWeights {
  readonly column: string;
  /** The joint's, and then each estimator's. They sum to 1. */
  readonly weights: readonly number[];
  /** The pooled error over the joint's, on validation rows. */
  readonly narrowing: number;
}

export interface PoolSpec {
  readonly estimators: readonly EstimatorSpec[];
  /** A column that is not listed has the joint alone. */
  readonly columns: readonly ColumnWeights[];
}

export const NO_POOL: PoolSpec = { estimators: [], columns: [] };

/** The weights were not chosen on rows with more gaps than this share, and a forest is slow on them. */
const MOST_GAPS = 0.6;

export function estimatorOf(set: ColumnSet, spec: EstimatorSpec): Estimator {
  if (HAS.forests && spec.kind === 'forest') return new DensityForest(set, spec);
  if (HAS.boosting && spec.kind === 'boosted') return new BoostedTrees(set, spec);
  if (HAS.regression && spec.kind === 'linear') return new LinearModel(set, spec);
  throw new CircuitError(`it has a member of the unknown kind ${show((spec as EstimatorSpec).kind)}.`);
}

export const voteOf = (forecast: Forecast): Vote =>
  isNumeric(forecast.model) ? Float64Array.of(forecast.estimate()) : forecast.byCode();

/** Whether a law tells a gap from the row's values, as only the joint knows. */
export function isTied({ links, children }: Relations, row: Float64Array, column: number): boolean {
  const leadsToValue = (from: number): boolean =>
    children[from].some((child) => links[child].isLaw && (!Number.isNaN(row[child]) || leadsToValue(child)));
  const isFixed = (own: number): boolean =>
    links[own].isLaw && links[own].parents.every((parent) => !Number.isNaN(row[parent]) || isFixed(parent));
  return isFixed(column) || leadsToValue(column);
}

/** Averages the estimates of the joint distribution and of the other members, with weights for each column. */
export class Pool {
  private readonly estimators: readonly Estimator[];
  private readonly columns: ReadonlyMap<number, ColumnWeights>;

  constructor(
    set: ColumnSet,
    private readonly relations: Relations,
    spec: PoolSpec,
  ) {
    this.estimators = spec.estimators.map((each) => estimatorOf(set, each));
    this.columns = new Map(spec.columns.map((each) => [set.variableOf(each.column), each]));
  }

  narrowing(column: number): number {
    return this.columns.get(column)?.narrowing ?? 1;
  }

  /** By forecast, the pooled vote, unless the joint is alone. */
  combine(row: Float64Array, codes: Float32Array, forecasts: readonly Forecast[]): (Vote | undefined)[] {
    if (this.columns.size === 0) return [];
    const gaps = row.reduce((count, value) => count + Number(Number.isNaN(value)), 0);
    if (gaps > Math.max(MOST_GAPS * row.length, 1)) return [];
    const weights = forecasts.map(({ column }) =>
      HAS.links && isTied(this.relations, row, column) ? undefined : this.columns.get(column)?.weights,
    );
    const pooled = forecasts.map((forecast, i) => weights[i] && voteOf(forecast).map((each) => each * weights[i]![0]));
    this.estimators.forEach((estimator, member) => {
      const heard = forecasts.flatMap((_, i) => (weights[i]?.[member + 1] ? i : []));
      if (heard.length === 0) return;
      const asked = heard.map((i) => forecasts[i].column);
      estimator.vote(row, codes, asked).forEach((vote, position) => {
        const i = heard[position];
        vote!.forEach((each, entry) => (pooled[i]![entry] += weights[i]![member + 1] * each));
      });
    });
    return pooled;
  }
}
