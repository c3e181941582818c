import { random } from '@tensorweave/host';
import type { ColumnModel } from '../columns/column-model.js';
import type { Relations } from '../relations/relations.js';
import type { LearnedTree } from '../model-file.js';
import { chooseTree } from './shape/choose-tree.js';
import type { CodeStore } from './code-store.js';
import type { TableFitOptions } from './options.js';
import {
  epochsFor,
  firstUnitsFor,
  heldOutOf,
  LEAST_UNITS,
  LIMITS,
  parametersOf,
  refitEpochsFor,
  secondsPerEpoch,
  stagesOf,
} from './plan.js';
import { Progress } from './progress.js';
import type { RowList } from './shared-work.js';
import { LEAST_GAIN, TreeTrainer } from './tree-trainer.js';

/** The rows and the structure of one tree of the mixture. */
interface Fold {
  index: number;
  train: RowList;
  valid?: RowList;
  parents: number[];
}

/**
 * Chooses the units on validation rows, then trains further trees with them while that is cheap. Each tree holds out
 * other rows, and has its own start, structure and smoothing, so that their mixture is better than any of them.
 */
export class TreeSearch {
  /** The trees of the mixture. Their engines are alive until `dispose`. */
  readonly kept: TreeTrainer[] = [];
  readonly progress: Progress;
  /** Every tree that was started, with its number from 1. */
  private readonly numbers = new Map<TreeTrainer, number>();
  private readonly searchRows: number;
  private readonly epochs: number;
  private readonly refitEpochs: number;
  private readonly columns: readonly ColumnModel[];
  private spent = 0;
  /** The share of the validation score that the last doubling of the units gained. */
  private lastGain = Infinity;
  private chosen?: { best: TreeTrainer; trees: number };

  constructor(
    private readonly relations: Relations,
    private readonly store: CodeStore,
    private readonly given: CodeStore | undefined,
    private readonly options: TableFitOptions,
  ) {
    this.columns = relations.variables;
    const available = store.rows - (given ? 0 : heldOutOf(store.rows));
    this.searchRows = options.epochs ? available : Math.min(available, LIMITS.searchRows);
    this.epochs = options.epochs ?? epochsFor(this.searchRows, this.columns);
    this.refitEpochs = this.searchRows < store.rows ? Math.min(this.epochs, refitEpochsFor(store.rows)) : 0;
    this.progress = new Progress(options.onProgress, {
      train: store.meanLogShare,
      valid: (given ?? store).meanLogShare,
    });
  }

  /** Trains the first tree, and gives it with the rows that it has seen. */
  async choose(): Promise<{ best: TreeTrainer; seen: Int32Array }> {
    const first = this.fold(0);
    const high = this.options.effort === 'high';
    let best = await this.chooseUnits(first);
    const { normal } = LIMITS;
    let trees = this.treesWithin(best.tree, LIMITS.mixSeconds, normal);
    if (high) {
      const allowed = LIMITS.high.timesNormal * (this.spent + this.restCost(best.tree, trees));
      best = await this.growUnits(first, best, (tree) => this.spent + 4 * this.cost(tree).whole <= allowed);
      trees = this.treesWithin(best.tree, allowed, LIMITS.high);
    }
    this.chosen = { best, trees };
    return { best, seen: first.train.rows };
  }

  /** Trains the other trees, and all of them on all rows. */
  async finish(): Promise<void> {
    const { best, trees } = this.chosen!;
    const { train, refit, whole } = this.cost(best.tree);
    for (let index = 0; index < trees; index++) {
      const after = (trees - index - 1) * whole;
      const trainer = index === 0 ? best : await this.train(this.fold(index), best.tree.units, refit + after);
      this.kept.push(trainer);
      if (this.refitEpochs === 0) continue;
      const rows = this.store.allRows();
      const onProgress = this.progress.run(this.numbers.get(trainer)!, trainer, refit, after + train / 100);
      await trainer.refit(
        { store: this.store, rows },
        { epochs: this.refitEpochs, seed: this.key(index, 0), onProgress },
      );
    }
  }

  dispose(): void {
    for (const { engine } of this.numbers.keys()) engine.dispose();
  }

  private async chooseUnits(fold: Fold): Promise<TreeTrainer> {
    const costOf = (units: number): number => this.cost({ parents: fold.parents, units }).whole;
    let units = this.options.units ?? firstUnitsFor(this.searchRows);
    const isSmall = (tree: LearnedTree): boolean => parametersOf(tree, this.columns) <= LIMITS.treeParameters;
    const canStart = (tree: LearnedTree): boolean => isSmall(tree) && this.cost(tree).train <= LIMITS.searchSeconds;
    // A very wide table starts smaller. A very long one does not: its rows can fill the units.
    while (!this.options.units && units > LEAST_UNITS && !canStart({ ...fold, units })) units /= 2;
    const budget = Math.max(LIMITS.searchSeconds, 2 * costOf(units));
    const first = await this.train(fold, units, this.expectedAfter(costOf(units), budget));
    const isWorthTrying = (tree: LearnedTree): boolean =>
      this.spent + this.cost(tree, true).whole <= budget &&
      isSmall(tree) &&
      tree.units * LIMITS.rowsPerUnit <= this.searchRows &&
      this.lastGain >= LIMITS.leastGain;
    return this.growUnits(fold, first, isWorthTrying);
  }

  /** Doubles the units while that is affordable and validates better. */
  private async growUnits(
    fold: Fold,
    best: TreeTrainer,
    affordable: (tree: LearnedTree) => boolean,
  ): Promise<TreeTrainer> {
    const tried = Math.max(...Array.from(this.numbers.keys(), ({ tree }) => tree.units));
    if (this.options.units || !fold.valid || tried > best.tree.units) return best;
    for (let units = 2 * best.tree.units; units <= LIMITS.units && units <= this.searchRows / 2; units *= 2) {
      const tree = { parents: fold.parents, units };
      if (!affordable(tree)) break;
      const after = this.expectedAfter(this.cost(tree).whole, LIMITS.searchSeconds);
      const larger = await this.train(fold, units, after, best);
      this.lastGain = 1 - larger.score! / best.score!;
      if ((best = this.better(best, larger)) !== larger) break;
    }
    return best;
  }

  private better(known: TreeTrainer, tried: TreeTrainer): TreeTrainer {
    const [winner, loser] =
      tried.score! > known.score! * (1 - LIMITS.leastLead) + LEAST_GAIN ? [tried, known] : [known, tried];
    loser.engine.dispose();
    return winner;
  }

  /** `after` is the cost that is expected to follow, for the progress. */
  private async train(fold: Fold, units: number, after: number, from?: TreeTrainer): Promise<TreeTrainer> {
    const tree = { parents: fold.parents, units };
    const trainer = new TreeTrainer(tree, this.columns, this.options);
    this.numbers.set(trainer, this.numbers.size + 1);
    const cost = this.cost(tree, from !== undefined).train;
    const onProgress = this.progress.run(this.numbers.size, trainer, cost, after);
    const seed = this.key(fold.index, units);
    await trainer.train(fold.train, fold.valid, { epochs: this.epochs, seed, from, onProgress });
    this.spent += cost;
    return trainer;
  }

  private fold(index: number): Fold {
    const { store, given, searchRows } = this;
    const [forRows, forTree] = random.split(this.key(index, -1));
    const order = random.permutation(forRows, store.rows);
    const train = { store, rows: order.subarray(0, searchRows) };
    const held = given?.allRows() ?? order.subarray(store.rows - heldOutOf(store.rows));
    // Later trees see half of the rows when they choose their structure, so that they differ.
    const parents = chooseTree(
      store,
      train.rows.subarray(0, Math.ceil(searchRows / (index > 0 ? 2 : 1))),
      this.relations,
      forTree,
    );
    return { index, train, parents, valid: held.length > 0 ? { store: given ?? store, rows: held } : undefined };
  }

  private key(fold: number, purpose: number): readonly [number, number] {
    return random.foldIn(random.foldIn(this.options.seed ?? 0, fold), purpose);
  }

  private cost(tree: LearnedTree, isSplit = false): { train: number; refit: number; whole: number } {
    const train = stagesOf(tree.units, this.epochs, isSplit).reduce(
      (sum, { units, epochs }) => sum + epochs * secondsPerEpoch({ ...tree, units }, this.columns, this.searchRows),
      0,
    );
    const refit = this.refitEpochs * secondsPerEpoch(tree, this.columns, this.store.rows);
    return { train, refit, whole: train + refit };
  }

  /** What it costs to finish a mixture of `trees` like this one, which is trained already. */
  private restCost(tree: LearnedTree, trees: number): number {
    const { train, whole } = this.cost(tree);
    return trees * whole - train;
  }

  private treesWithin(tree: LearnedTree, seconds: number, most: { trees: number; parameters: number }): number {
    const { train, whole } = this.cost(tree);
    const count = Math.min(
      (seconds - this.spent + train) / whole,
      most.trees,
      most.parameters / parametersOf(tree, this.columns),
    );
    return Math.max(Math.floor(count), 1);
  }

  /** A guess at the work that follows a tree of this cost: perhaps a larger one, and then the rest of the mixture. */
  private expectedAfter(cost: number, budget: number): number {
    const larger = !this.options.units && this.spent + 4 * cost <= budget ? 3 * cost : 0;
    const normal = larger + Math.max(Math.min(LIMITS.mixSeconds - this.spent, LIMITS.normal.trees * cost), cost / 5);
    return this.options.effort === 'high' ? LIMITS.high.timesNormal * (this.spent + cost + normal) : normal;
  }
}
