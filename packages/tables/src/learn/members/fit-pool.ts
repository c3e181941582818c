import { random, RandomStream, type Seed } from '@tensorweave/host';
import type { ColumnModel } from '../../columns/column-model.js';
import { islandsOf } from '../../columns/islands.js';
import { isNumeric } from '../../columns/number-model.js';
import type { Estimator, Vote } from '../../estimators/estimator.js';
import { estimatorOf, isTied, NO_POOL, voteOf, type ColumnWeights, type PoolSpec } from '../../estimators/pool.js';
import { hide } from '../../queries/estimate.js';
import { BUDGETS, type Joint } from '../../queries/joint.js';
import type { ColumnSet } from '../../relations/link.js';
import { rowOf, type ValueRows } from '../../relations/relations.js';
import type { Pause } from '../pause.js';
import { firstRows, subset } from '../row-sample.js';
import { BoostedGrower } from './grow-boosted.js';
import { ForestGrower, MOST_FOREST_NUMBERS } from './grow-forest.js';
import { LinearGrower } from './grow-linear.js';
import type { Grower } from './grower.js';
import { Errors } from './weigh-votes.js';

/** The weights are chosen for rows in which this share of the cells is hidden, on so many rows. */
const TRIAL = { hidden: 0.2, rows: 600, atOnce: 100 };
/** Boosting and regression take time for each class of their target. */
const MOST_CLASSES = 32;
const LEAST_TRAINING_ROWS = 50;
/** The forest is kept only if it takes this share off the squared error. It makes the file larger and the fills slower. */
const LEAST_GAIN = 0.03;

export interface PoolTask {
  readonly set: ColumnSet;
  /** It has not seen `valid`. */
  readonly joint: Joint;
  readonly train: ValueRows;
  readonly valid: ValueRows;
  readonly all: ValueRows;
  readonly target?: number;
  readonly seed: Seed;
  readonly pause: Pause;
}

/** Votes are for codes, so categories that share one stay with the joint. So do numbers on islands, which a mean would leave. */
const takesVotes = (model: ColumnModel): boolean =>
  model.codes > 1 && (isNumeric(model) ? islandsOf(model).length === 0 : model.stretches.length === model.codes);

function growersFor({ set, target, seed, pause }: PoolTask): Grower[] {
  const numbers = set.columns.filter(isNumeric).length;
  const suitsForest = (least: number): boolean => numbers >= least && numbers <= MOST_FOREST_NUMBERS;
  const growers: Grower[] = suitsForest(2) ? [new ForestGrower(set, random.foldIn(seed, 0), pause)] : [];
  if (target === undefined || !takesVotes(set.columns[target]) || set.columns.length < 2) return growers;
  if (suitsForest(2)) growers.push(new ForestGrower(set, random.foldIn(seed, 1), pause, target));
  if (isNumeric(set.columns[target]) || set.columns[target].codes <= MOST_CLASSES) {
    growers.push(new BoostedGrower(set, random.foldIn(seed, 2), pause, target), new LinearGrower(set, pause, target));
  }
  return growers;
}

/** Grows the estimators, and weighs them against the joint for each column. */
export async function fitPool(task: PoolTask): Promise<PoolSpec> {
  const { set, joint, train, valid, all, target, seed, pause } = task;
  const growers = train.codes.rows < LEAST_TRAINING_ROWS ? [] : growersFor(task);
  if (growers.length === 0) return NO_POOL;
  const estimators: Estimator[] = [];
  for (const grower of growers) estimators.push(estimatorOf(set, await grower.firstHalf(train, valid)));
  const general = growers.flatMap((grower, member) => (grower.target === undefined ? member : []));
  const membersOf = (column: number): number[] => (column === target ? [...growers.keys()] : general);
  const errors = set.columns.map((model, column) => new Errors(model, 1 + membersOf(column).length));

  const trial = async (
    rows: ValueRows,
    isHidden: (column: number) => boolean,
    isJudged: (column: number) => boolean,
  ): Promise<void> => {
    for (let start = 0; start < rows.codes.rows; start += TRIAL.atOnce) {
      await pause();
      const truth = subset(
        rows,
        [...Array(Math.min(TRIAL.atOnce, rows.codes.rows - start)).keys()].map((i) => start + i),
      );
      const run = hide(truth, (_, column) => isHidden(column));
      const isAsked = (row: number, column: number): boolean =>
        Number.isNaN(run.values[column][row]) &&
        Number.isFinite(truth.values[column][row]) &&
        isJudged(column) &&
        takesVotes(set.columns[column]);
      const asked = (row: number): number[] => [...set.columns.keys()].filter((column) => isAsked(row, column));
      joint.forecast(run, { budget: BUDGETS.row, asked, meansOnly: true }, (index, forecasts) => {
        const [row, width] = [rowOf(run.values, index), set.columns.length];
        const columns = forecasts.map(({ column }) => column);
        const codes = run.codes.data.subarray(index * width, (index + 1) * width);
        const votes: (Vote | undefined)[][] = [];
        for (const member of membersOf(columns[0])) votes.push(estimators[member].vote(row, codes, columns));
        forecasts.forEach((forecast, i) => {
          if (isTied(joint.relations, row, columns[i])) return;
          errors[columns[i]].add([voteOf(forecast), ...votes.map((own) => own[i]!)], truth.values[columns[i]][index]);
        });
      });
    }
  };
  if (general.length > 0) {
    const stream = new RandomStream(random.foldIn(seed, 3));
    const count = Math.min(TRIAL.rows, 4 * valid.codes.rows);
    const rows = subset(
      valid,
      Array.from({ length: count }, (_, i) => i % valid.codes.rows),
    );
    await trial(
      rows,
      () => stream.uniform() < TRIAL.hidden,
      (column) => column !== target,
    );
  }
  const isTarget = (column: number): boolean => column === target;
  if (target !== undefined) await trial(firstRows(valid, 2 * TRIAL.rows), isTarget, isTarget);

  const others = errors.filter((own, column) => own.count > 0 && column !== target);
  const weighed = errors.flatMap((own, column) => {
    if (own.count === 0) return [];
    const peers = column === target ? [] : others.filter(({ model }) => isNumeric(model) === isNumeric(own.model));
    return { column, ...own.weigh(peers) };
  });
  const gains = weighed.filter(({ column }) => column !== target).map(({ narrowing }) => 1 - narrowing ** 2);
  const pays = gains.reduce((sum, gain) => sum + gain, 0) >= LEAST_GAIN * gains.length;
  const kept = weighed.filter(({ column, weights }) => weights[0] < 1 && (pays || column === target));
  const weightOf = ({ column, weights }: (typeof kept)[number], member: number): number =>
    membersOf(column).includes(member) ? weights[1 + membersOf(column).indexOf(member)] : 0;
  const used = [...growers.keys()].filter((member) => kept.some((each) => weightOf(each, member) > 0));
  const specs = [];
  for (const member of used) specs.push(await growers[member].whole(all));
  const columns = kept.map((each): ColumnWeights => ({
    column: set.columns[each.column].name,
    weights: [each.weights[0], ...used.map((member) => weightOf(each, member))],
    narrowing: each.narrowing,
  }));
  return { estimators: specs, columns };
}
