import { type EpochReport, type HiddenTree, hiddenTreeCircuit } from '@tensorweave/circuit-core';
import { FusedModel, type Learner, runEpochs } from '@tensorweave/circuit-core/internal';
import { random, RandomStream, type Seed } from '@tensorweave/host';
import type { GpuModel } from '@tensorweave/webgpu/internal';
import { isNumeric } from '../columns/number-model.js';
import type { ColumnModel } from '../columns/column-model.js';
import type { LearnedTree } from '../model-file.js';
import { mean } from './mean.js';
import { onGpu } from './on-gpu.js';
import type { TableFitOptions } from './options.js';
import { batchSizeFor, stagesOf } from './plan.js';
import { expectedCounts, scoresOf, type RowList } from './shared-work.js';
import { TreeEstimate, type Smoothing } from './tree-estimate.js';

export function hiddenTreeOf({ parents, units }: LearnedTree, columns: readonly ColumnModel[]): HiddenTree {
  const input = columns.map(({ codes }) => ({ type: 'categorical', categories: codes }) as const);
  return { parents, units, input, hiddenLeaves: false };
}

const FIRST_SMOOTHING: Smoothing = { transitions: 0.25, values: 0.25, bandwidth: 0.7 };

/** The factor by which each setting is tried up and down, and its range. */
const TUNING = {
  transitions: { factor: 2, least: 0.03, most: 64 },
  values: { factor: 2, least: 0.03, most: 64 },
  bandwidth: { factor: 1.25, least: 0.1, most: 3 },
};
/** Gains in nats below this are rounding, on which no choice should depend. */
export const LEAST_GAIN = 1e-4;

/** A tree with the values of its tensors, by their ids. */
export interface TrainedTree {
  readonly tree: LearnedTree;
  readonly values: ReadonlyMap<string, Float32Array>;
  /** In a mixture, the trees have shares in proportion to this. */
  readonly weight: number;
}

export interface Run {
  epochs: number;
  seed: Seed;
  onProgress?(report: EpochReport): void;
}

/** Trains one hidden tree by mini-batch EM. */
export class TreeTrainer {
  readonly engine: FusedModel;
  /** The best mean log-probability of the validation rows' codes. */
  score?: number;
  private readonly estimate: TreeEstimate;
  /** While epochs run on a GPU. */
  private gpu?: GpuModel;

  constructor(
    readonly tree: LearnedTree,
    private readonly columns: readonly ColumnModel[],
    private readonly options: Pick<TableFitOptions, 'threads' | 'device' | 'signal' | 'group'>,
    public smoothing = FIRST_SMOOTHING,
    /** By variable, how the codes are spread over the rows that it learns. */
    private readonly shares = columns.map((column) => column.shares),
  ) {
    const circuit = hiddenTreeCircuit({ ...hiddenTreeOf(tree, columns), parameterization: 'direct' });
    this.engine = new FusedModel(circuit, { threads: options.threads, optimize: false });
    this.estimate = new TreeEstimate(circuit, this.engine, columns, shares);
  }

  /**
   * Trains through the stages of `stagesOf`, each of which splits the states of the one before. With `from`, a trained
   * tree of half the units, only the last stage remains.
   */
  async train(rows: RowList, valid: RowList | undefined, run: Run & { from?: TreeTrainer }): Promise<void> {
    const stages = stagesOf(this.tree.units, run.epochs, run.from !== undefined);
    const epochs = stages.reduce((sum, stage) => sum + stage.epochs, 0);
    let [from, done] = [run.from, 0];
    /** Frees a tree of an earlier stage, before the next one takes memory to train. */
    const release = (): void => void (from !== run.from && from !== this && from?.engine.dispose());
    try {
      for (const { units, epochs: own } of stages) {
        const { tree, columns, options, smoothing, shares } = this;
        const trainer =
          units === tree.units ? this : new TreeTrainer({ ...tree, units }, columns, options, smoothing, shares);
        const [forStart, seed] = random.split(random.foldIn(run.seed, units));
        trainer.start(rows, from, new RandomStream(forStart));
        release();
        from = trainer;
        const onProgress = (report: EpochReport): void =>
          run.onProgress?.({ ...report, epoch: done + report.epoch, epochs });
        await trainer.runStage(rows, valid, { epochs: own, seed, onProgress });
        done += own;
      }
    } finally {
      release();
    }
  }

  private start({ store, rows }: RowList, from: TreeTrainer | undefined, stream: RandomStream): void {
    const { estimate } = this;
    if (from) estimate.splitFrom(from.estimate, stream);
    else estimate.initialise(store.gather(rows.subarray(0, this.tree.units)), rows.length, stream);
    estimate.maximise((this.smoothing = (from ?? this).smoothing));
  }

  /** Tunes the smoothing on `valid` as it goes, and ends at the epoch that was best there. */
  private async runStage(rows: RowList, valid: RowList | undefined, { epochs, seed, onProgress }: Run): Promise<void> {
    const { estimate } = this;
    let epoch = 0;
    let best: { counts: Float32Array; smoothing: Smoothing } | undefined;
    const learner: Learner = {
      step: this.stepper(rows, 0.9),
      // While the states are still forming, less smoothing always looks better.
      validate: valid && (async () => this.validate(valid, ++epoch > epochs / 5 ? epoch : undefined)),
      keepBest: () => (best = { counts: estimate.counts.snapshot(best?.counts), smoothing: this.smoothing }),
    };
    const schedule = { epochs, seed, patience: Math.max(5, Math.ceil(epochs / 3)), tolerance: LEAST_GAIN, onProgress };
    const { history, bestEpoch } = await this.runEpochs(learner, { ...schedule, ...this.batches(rows) });
    if (!best) return;
    this.score = history[bestEpoch - 1].valid;
    estimate.counts.restore(best.counts);
    estimate.maximise((this.smoothing = best.smoothing));
  }

  /** Goes on training, with smaller steps, on rows that include some it has not seen. */
  async refit(rows: RowList, run: Run): Promise<void> {
    await this.runEpochs({ step: this.stepper(rows, 0.3) }, { ...run, ...this.batches(rows) });
  }

  /** The tree as it stands, apart from its engine. */
  result(weight = 1): TrainedTree {
    return { tree: this.tree, weight, values: this.estimate.finished(this.smoothing) };
  }

  /** One step of full-batch EM, from the counts of all the rows. */
  replaceCounts(counts: Float64Array): void {
    this.estimate.counts.absorb(counts, { kept: 0, added: 1 });
    this.estimate.maximise(this.smoothing);
  }

  private async runEpochs(...run: Parameters<typeof runEpochs>): ReturnType<typeof runEpochs> {
    this.gpu = this.options.device === 'gpu' ? await onGpu(this.engine) : undefined;
    try {
      return await runEpochs(...run);
    } finally {
      this.gpu?.dispose();
      this.gpu = undefined;
    }
  }

  private batches({ rows }: RowList): { rows: number; batchSize: number; signal?: AbortSignal } {
    return { rows: rows.length, batchSize: batchSizeFor(rows.length), signal: this.options.signal };
  }

  /** The step falls from `first` to the batch's share of the rows, at which the counts remember a whole epoch. */
  private stepper({ store, rows }: RowList, first: number): Learner['step'] {
    return async (chosen, done) => {
      const batch = { store, rows: new Int32Array(chosen.length) };
      for (let i = 0; i < chosen.length; i++) batch.rows[i] = rows[chosen[i]];
      const share = chosen.length / rows.length;
      const step = share + Math.max(first - share, 0) * (1 - done) ** 2;
      const sumLogProb = await this.absorb(batch, { kept: 1 - step, added: step / share });
      this.estimate.maximise(this.smoothing);
      return sumLogProb / chosen.length;
    };
  }

  /** Gives the batch's total score. Counts that need not travel stay in the engine. */
  private async absorb(batch: RowList, blend: { kept: number; added: number }): Promise<number> {
    const [{ counts: running }, { group }] = [this.estimate, this.options];
    if (!this.gpu && !group) return running.absorbRows(batch.store.gather(batch.rows), blend, { observedOnly: true });
    const { counts, sumLogProb } = await expectedCounts(this.gpu ?? this.engine, batch, group);
    running.absorb(counts, blend);
    return sumLogProb;
  }

  /** The validation score, after moving the setting whose `turn` it is if that helps. This needs no training. */
  private async validate(valid: RowList, turn: number | undefined): Promise<number> {
    const score = async (): Promise<number> => mean(await scoresOf(this.gpu ?? this.engine, valid, this.options.group));
    const current = await score();
    if (turn === undefined) return current;
    const hasBins = this.columns.some(isNumeric);
    const setting = (['values', 'transitions', 'bandwidth'] as const)[turn % (hasBins ? 3 : 2)];
    const { factor, least, most } = TUNING[setting];
    for (const value of [this.smoothing[setting] * factor, this.smoothing[setting] / factor]) {
      if (value < least || value > most) continue;
      const tried = { ...this.smoothing, [setting]: value };
      this.estimate.maximise(tried);
      const reached = await score();
      if (reached <= current + LEAST_GAIN) continue;
      this.smoothing = tried;
      return reached;
    }
    this.estimate.maximise(this.smoothing);
    return current;
  }
}
