import type { ColumnModel } from '../columns/column-model.js';
import type { LearnedTree } from '../model-file.js';
import type { CodeStore } from './code-store.js';
import { epochsFor, LIMITS, parametersOf, refitEpochsFor, secondsPerEpoch, stagesOf, teamFor } from './plan.js';
import type { TableFitOptions } from './options.js';

/** In estimated seconds, and the size of what they give. */
export interface Cost {
  readonly train: number;
  readonly refit: number;
  readonly whole: number;
  readonly parameters: number;
}

export const NO_COST: Cost = { train: 0, refit: 0, whole: 0, parameters: 0 };

/** How long the trees of one fit train, on how many rows, and what that costs. */
export class Costs {
  /** The rows on which a tree trains until its settings are chosen. */
  readonly searchRows: number;
  readonly epochs: number;
  /** Over all rows, afterwards. */
  readonly refitEpochs: number;

  constructor(
    private readonly columns: readonly ColumnModel[],
    private readonly store: CodeStore,
    heldOut: number,
    private readonly options: Pick<TableFitOptions, 'epochs' | 'units'>,
  ) {
    const { rows } = store;
    this.searchRows = Math.min(rows - heldOut, options.epochs ? Infinity : LIMITS.searchRows);
    this.epochs = options.epochs ?? epochsFor(this.searchRows, columns);
    this.refitEpochs = this.searchRows < rows ? Math.min(this.epochs, refitEpochsFor(rows)) : 0;
  }

  /** Of a tree, or of one for each of several equal `parts` of the rows. With `isSplit` only its last stage remains. */
  of(tree: LearnedTree, { isSplit = false, parts = 1 } = {}): Cost {
    const perEpoch = (units: number, rows: number): number =>
      parts * secondsPerEpoch({ ...tree, units }, this.columns, rows / parts);
    const stages = stagesOf(tree.units, this.epochs, isSplit);
    const train = stages.reduce((sum, { units, epochs }) => sum + epochs * perEpoch(units, this.searchRows), 0);
    const refit = this.refitEpochs * perEpoch(tree.units, this.store.rows);
    return { train, refit, whole: train + refit, parameters: parts * parametersOf(tree, this.columns) };
  }

  /** Of the team that would go with a tree. There is none where the units are given, or rows do not fit the store. */
  ofTeam(tree: LearnedTree): Cost {
    const { options, store } = this;
    const plan = options.units || store.offered > store.rows ? undefined : teamFor(tree, this.searchRows);
    return plan ? this.of({ ...tree, units: plan.units }, { parts: plan.size }) : NO_COST;
  }
}
