import { random, RandomStream, type Seed } from '@tensorweave/host';
import type { LearnedTree } from '../../model-file.js';
import type { Relations } from '../../relations/relations.js';
import { normaliseLogs } from '../../structures/components.js';
import type { FitGroup, TableFitOptions } from '../options.js';
import { chooseTree } from '../shape/choose-tree.js';
import { scoresOf, type RowList } from '../shared-work.js';
import type { Smoothing } from '../tree-estimate.js';
import { TreeTrainer, type Run } from '../tree-trainer.js';
import { RowClasses } from './row-classes.js';

/** A class with fewer rows gets no tree, and is left to those that know all rows. */
const LEAST_ROWS = 20;
const SPECIALIST = { leastUnits: 4, rowsPerUnit: 8 };
/** A specialist has few rows for each state, which more added rows than this would drown. */
const MOST_ADDED_ROWS = 1;

export interface TeamPlan {
  readonly size: number;
  /** The most that a specialist gets. */
  readonly units: number;
  /** That of a tree that knows all rows. */
  readonly smoothing: Smoothing;
}

export interface Specialist {
  readonly trainer: TreeTrainer;
  /** Of the team's rows. */
  readonly share: number;
}

/** Makes the listener for a specialist's run, from its share of the team's work. */
type Runs = Omit<Run, 'onProgress'> & { listen(specialist: Specialist): Run['onProgress'] };

/**
 * Hidden trees that each learn one class of the rows, with a shape of their own. One tree forgets along its branches what
 * kind of row it has. A specialist cannot, and it links the columns as they depend on each other in rows of its kind.
 */
export class Team {
  readonly specialists: (Specialist & { readonly part: number; readonly rows: RowList })[];
  private readonly classes: RowClasses;

  /** The listed rows are in random order. */
  constructor(relations: Relations, train: RowList, plan: TeamPlan, options: TableFitOptions, seed: Seed) {
    const { variables } = relations;
    this.classes = new RowClasses(variables, plan.size, train, new RandomStream(seed));
    const parts = this.classes.divide(train).map((rows) => ({ ...train, rows }));
    const shares = this.classes.sharesIn(parts);
    const { transitions, values, bandwidth } = plan.smoothing;
    const limited = (rows: number): number => Math.min(rows, MOST_ADDED_ROWS);
    const smoothing = { transitions: limited(transitions), values: limited(values), bandwidth };
    const kept = [...parts.entries()].filter(([, { rows }]) => rows.length >= LEAST_ROWS);
    const total = kept.reduce((sum, [, { rows }]) => sum + rows.length, 0);
    this.specialists = kept.map(([part, rows]) => {
      const share = rows.rows.length / total;
      const filled = 2 ** Math.floor(Math.log2(rows.rows.length / SPECIALIST.rowsPerUnit));
      // Easing gains nothing here, where the class already tells what distant columns share.
      const tree: LearnedTree = {
        parents: chooseTree(rows.store, rows.rows, relations, random.foldIn(seed, part), { eases: false }),
        units: Math.min(plan.units, Math.max(filled, SPECIALIST.leastUnits)),
      };
      return { part, rows, share, trainer: new TreeTrainer(tree, variables, options, smoothing, shares[part]) };
    });
  }

  async train(runs: Runs): Promise<void> {
    for (const each of this.specialists) await each.trainer.train(each.rows, undefined, runOf(each, runs));
  }

  /** Goes on training on rows that include some it has not seen. */
  async refit(all: RowList, runs: Runs): Promise<void> {
    const parts = this.classes.divide(all);
    for (const each of this.specialists) {
      if (parts[each.part].length > 0) await each.trainer.refit({ ...all, rows: parts[each.part] }, runOf(each, runs));
    }
  }

  /** Each row's log-probability under the mixture of the specialists. */
  async scores(rows: RowList, group: FitGroup | undefined): Promise<Float64Array> {
    const parts: Float64Array[] = [];
    for (const { trainer, share } of this.specialists)
      parts.push((await scoresOf(trainer.engine, rows, group)).map((score) => score + Math.log(share)));
    return Float64Array.from(rows.rows, (_, row) => normaliseLogs(parts.map((scores) => scores[row])));
  }

  dispose(): void {
    for (const { trainer } of this.specialists) trainer.engine.dispose();
  }
}

const runOf = (specialist: Team['specialists'][number], { epochs, seed, listen }: Runs): Run => ({
  epochs,
  seed: random.foldIn(seed, specialist.part),
  onProgress: listen(specialist),
});
