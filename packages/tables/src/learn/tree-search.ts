import { random } from '@tensorweave/host';
import type { Relations } from '../relations/relations.js';
import type { LearnedTree } from '../model-file.js';
import { chooseTree } from './shape/choose-tree.js';
import type { CodeStore } from './code-store.js';
import { Costs, NO_COST } from './costs.js';
import { mixtureShare } from './mixture-share.js';
import type { TableFitOptions } from './options.js';
import { firstUnitsFor, heldOutOf, LEAST_UNITS, LIMITS, teamFor } from './plan.js';
import { Progress } from './progress.js';
import { scoresOf, type RowList } from './shared-work.js';
import { Team, type Specialist } from './team/team.js';
import { LEAST_GAIN, TreeTrainer, type Run, type TrainedTree } from './tree-trainer.js';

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
 * A team of specialists joins the first tree if that validates better, and at high effort each further one.
 */
export class TreeSearch {
  /** The trees of the mixture that learn all rows. Their engines are alive until `dispose`. */
  readonly generalists: TreeTrainer[] = [];
  private readonly teams: Team[] = [];
  /** What a team weighs in the mixture, where a generalist weighs 1. */
  private teamWeight = 0;
  readonly progress: Progress;
  /** Every tree that was started, with its number from 1. */
  private readonly numbers = new Map<TreeTrainer, number>();
  private readonly costs: Costs;
  private spent = 0;
  /** The share of the validation score that the last doubling of the units gained. */
  private lastGain = Infinity;
  private chosen?: { trees: number; teams: number };

  constructor(
    private readonly relations: Relations,
    private readonly store: CodeStore,
    private readonly given: CodeStore | undefined,
    private readonly options: TableFitOptions,
  ) {
    this.costs = new Costs(relations.variables, store, given ? 0 : heldOutOf(store.rows), options);
    this.progress = new Progress(options.onProgress, {
      train: store.meanLogShare,
      valid: (given ?? store).meanLogShare,
    });
  }

  /** Trains the first tree and its team, and gives the tree with the positions of the rows that they have seen. */
  async choose(): Promise<{ best: TreeTrainer; seen: Int32Array }> {
    const first = this.fold(0);
    const high = this.options.effort === 'high';
    let best = await this.chooseUnits(first);
    let trees = this.treesWithin(best.tree, LIMITS.mixSeconds, LIMITS.normal);
    const team = this.affordsTeam(best.tree) ? this.costs.ofTeam(best.tree) : NO_COST;
    const normal = this.spent + this.restCost(best.tree, trees) + team.whole;
    const allowed = LIMITS.high.timesNormal * normal;
    if (high) best = await this.growUnits(first, best, (tree) => this.spent + 4 * this.costs.of(tree).whole <= allowed);
    this.generalists.push(best);
    if (high ? this.affordsTeam(best.tree, Infinity, LIMITS.high.parameters) : team !== NO_COST)
      await this.tryTeam(first, (high ? allowed : normal) - this.spent - team.train);
    if (high) trees = this.treesWithin(best.tree, allowed, LIMITS.high);
    this.chosen = { trees, teams: this.teams.length * (high ? trees : 1) };
    return { best, seen: this.store.positionsOf(first.train.rows) };
  }

  /** Trains the other trees, and all of them on all rows. */
  async finish(): Promise<void> {
    const { trees, teams } = this.chosen!;
    const { tree } = this.generalists[0];
    const [own, team] = [this.costs.of(tree), this.costs.ofTeam(tree)];
    const all = { store: this.store, rows: this.store.allRows() };
    for (let index = 0; index < trees; index++) {
      const after = (trees - index - 1) * own.whole + Math.max(teams - index - 1, 0) * team.whole + own.train / 100;
      const beside = index < teams ? team : NO_COST;
      if (index > 0) {
        const fold = this.fold(index);
        this.generalists.push(await this.train(fold, tree.units, after + own.refit + beside.whole));
        if (index < teams) await this.trainTeam(fold, after + own.refit + beside.refit);
      }
      if (this.costs.refitEpochs === 0) continue;
      const [trainer, run] = [this.generalists[index], { epochs: this.costs.refitEpochs, seed: this.key(index, 0) }];
      await trainer.refit(all, { ...run, onProgress: this.listen(trainer, own.refit, after + beside.refit) });
      await this.teams[index]?.refit(all, { ...run, listen: this.listenToTeam(beside.refit, after) });
    }
  }

  /** The trees of the mixture as they stand. */
  results(): TrainedTree[] {
    const specialists = this.teams.flatMap((team) => team.specialists);
    return [
      ...this.generalists.map((trainer) => trainer.result()),
      ...specialists.map(({ trainer, share }) => trainer.result(share * this.teamWeight)),
    ];
  }

  dispose(): void {
    for (const { engine } of this.numbers.keys()) engine.dispose();
    for (const team of this.teams) team.dispose();
  }

  /** Beside a tree that is trained already. */
  private affordsTeam(tree: LearnedTree, seconds = LIMITS.teamSeconds, parameters = LIMITS.treeParameters): boolean {
    const [own, team] = [this.costs.of(tree), this.costs.ofTeam(tree)];
    const isSmall = own.parameters + team.parameters <= parameters;
    return team.whole > 0 && isSmall && this.spent + own.refit + team.whole <= seconds;
  }

  /** Keeps the team if it surely adds to the first tree on the validation rows, and weighs it there. */
  private async tryTeam(fold: Fold, after: number): Promise<void> {
    const { group } = this.options;
    const team = await this.trainTeam(fold, after);
    const alone = await scoresOf(this.generalists[0].engine, fold.valid!, group);
    const { share, sureGain } = mixtureShare(alone, await team.scores(fold.valid!, group));
    if (sureGain > LIMITS.leastTeamGain) this.teamWeight = share / (1 - share);
    else this.teams.pop()!.dispose();
  }

  private async trainTeam(fold: Fold, after: number): Promise<Team> {
    const [{ tree, smoothing }, seed] = [this.generalists[fold.index], this.key(fold.index, -2)];
    const plan = { ...teamFor(tree, this.costs.searchRows)!, smoothing };
    const team = new Team(this.relations, fold.train, plan, this.options, seed);
    this.teams.push(team);
    const { train } = this.costs.ofTeam(tree);
    await team.train({ epochs: this.costs.epochs, seed, listen: this.listenToTeam(train, after) });
    this.spent += train;
    return team;
  }

  /** The listener for a run of this cost. `after` is the cost that is expected to follow. */
  private listen(trainer: TreeTrainer, cost: number, after: number): Run['onProgress'] {
    if (!this.numbers.has(trainer)) this.numbers.set(trainer, this.numbers.size + 1);
    return this.progress.run(this.numbers.get(trainer)!, trainer, cost, after);
  }

  private listenToTeam(cost: number, after: number): (specialist: Specialist) => Run['onProgress'] {
    let left = cost;
    return ({ trainer, share }) => this.listen(trainer, share * cost, after + Math.max((left -= share * cost), 0));
  }

  private async chooseUnits(fold: Fold): Promise<TreeTrainer> {
    const costOf = (units: number): number => this.costs.of({ parents: fold.parents, units }).whole;
    let units = this.options.units ?? firstUnitsFor(this.costs.searchRows);
    const isSmall = (tree: LearnedTree): boolean => this.costs.of(tree).parameters <= LIMITS.treeParameters;
    const canStart = (tree: LearnedTree): boolean => isSmall(tree) && this.costs.of(tree).train <= LIMITS.searchSeconds;
    // A very wide table starts smaller. A very long one does not: its rows can fill the units.
    while (!this.options.units && units > LEAST_UNITS && !canStart({ ...fold, units })) units /= 2;
    const budget = Math.max(LIMITS.searchSeconds, 2 * costOf(units));
    const first = await this.train(fold, units, this.expectedAfter(costOf(units), budget));
    const isWorthTrying = (tree: LearnedTree): boolean =>
      this.spent + this.costs.of(tree, { isSplit: true }).whole <= budget &&
      isSmall(tree) &&
      // A team does more with the time than the last doubling.
      (tree.units < LIMITS.units || !this.affordsTeam({ ...tree, units: tree.units / 2 })) &&
      tree.units * LIMITS.rowsPerUnit <= this.costs.searchRows &&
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
    for (let units = 2 * best.tree.units; units <= LIMITS.units && units <= this.costs.searchRows / 2; units *= 2) {
      const tree = { parents: fold.parents, units };
      if (!affordable(tree)) break;
      const after = this.expectedAfter(this.costs.of(tree, { isSplit: true }).whole, LIMITS.searchSeconds);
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

  private async train(fold: Fold, units: number, after: number, from?: TreeTrainer): Promise<TreeTrainer> {
    const tree = { parents: fold.parents, units };
    const trainer = new TreeTrainer(tree, this.relations.variables, this.options);
    const cost = this.costs.of(tree, { isSplit: from !== undefined }).train;
    const onProgress = this.listen(trainer, cost, after);
    const seed = this.key(fold.index, units);
    await trainer.train(fold.train, fold.valid, { epochs: this.costs.epochs, seed, from, onProgress });
    this.spent += cost;
    return trainer;
  }

  private fold(index: number): Fold {
    const [{ store, given }, { searchRows }] = [this, this.costs];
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

  /** What it costs to finish a mixture of `trees` like this one, which is trained already. */
  private restCost(tree: LearnedTree, trees: number): number {
    const { train, whole } = this.costs.of(tree);
    return trees * whole - train;
  }

  private treesWithin(tree: LearnedTree, seconds: number, most: { trees: number; parameters: number }): number {
    const [own, team] = [this.costs.of(tree), this.teams.length > 0 ? this.costs.ofTeam(tree) : NO_COST];
    const count = Math.min(
      (seconds - this.spent + own.train + team.train) / (own.whole + team.whole),
      most.trees,
      most.parameters / (own.parameters + team.parameters),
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
