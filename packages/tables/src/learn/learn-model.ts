import { random } from '@tensorweave/host';
import { NO_POOL } from '../estimators/pool.js';
import { storeCircuit, type ModelParts } from '../model-file.js';
import { resolveReading, type Notice } from '../notices.js';
import { Joint } from '../queries/joint.js';
import { Relations, type ValueRows } from '../relations/relations.js';
import { Schema } from '../schema.js';
import { HiddenTrees } from '../structures/hidden-trees.js';
import { structureOf, type GaussianSpec } from '../structures/mixture.js';
import { CodeStore } from './code-store.js';
import { noticeOfCopies } from './copies.js';
import { mean } from './mean.js';
import { calibrateCritics, trainCritics } from './members/fit-critics.js';
import { fitGaussians } from './members/fit-gaussians.js';
import { fitOutliers } from './members/fit-outliers.js';
import { fitPool } from './members/fit-pool.js';
import { inTrainingOrder, mixTrees } from './mix-trees.js';
import { checkFitOptions, type TableFitOptions, type TrainingRows } from './options.js';
import { pauseFor, type Pause } from './pause.js';
import { heldOutOf } from './plan.js';
import { sourceOf, type RowSource } from './read-rows.js';
import { eachRun, readTraining, readValidation, type TrainingData } from './read-training.js';
import { noticesOfRanges } from './relations/check-ranges.js';
import { firstRows, subset } from './row-sample.js';
import { shareOf, sumOverGroup } from './shared-work.js';
import { survey } from './survey.js';
import { TreeSearch } from './tree-search.js';
import type { TrainedTree, TreeTrainer } from './tree-trainer.js';

const STREAMED_EPOCHS = 2;
const SCORED_ROWS = 1000;

/** Everything that `TableModel.fit` does: type the columns, find relations, train the members and weigh them. */
export async function learnModel(rows: TrainingRows, options: TableFitOptions): Promise<ModelParts> {
  checkFitOptions(options);
  const { signal, target, threads } = options;
  const [reading, pause] = [resolveReading(options), pauseFor(signal)];
  const source = sourceOf(rows, signal);
  const validSource = options.valid === undefined ? undefined : sourceOf(options.valid, signal, 'Validation rows');

  const { schema: surveyed, rows: expected, names } = await survey(source, options, reading);
  if (target !== undefined) surveyed.variableOf(target);
  const schema = new Schema(inTrainingOrder(surveyed.columns), surveyed.ignored, surveyed.missing);
  const data = await readTraining(source, schema, expected, { ...options, reading, pause });
  const { relations, store, sample } = data;
  const copies = noticeOfCopies(schema.columns, sample);
  if (copies) reading.onNotice(copies);
  const given = validSource && (await readValidation(validSource, schema, reading));

  const search = new TreeSearch(relations, store, given && CodeStore.of(relations, given), options);
  try {
    const { best, seen } = await search.choose();
    const split = given ? { train: sample, valid: given } : holdOut(data, seen);
    const members = split && (await fitMembers(search.results(), schema, data, split, options, pause));
    members?.notices.forEach((notice) => reading.onNotice(notice));
    await search.finish();
    if (store.offered > store.rows) {
      const epochs = Math.min(options.epochs ?? STREAMED_EPOCHS, STREAMED_EPOCHS);
      for (let epoch = 0; epoch < epochs; epoch++)
        await streamEpoch(search.generalists, source, schema, relations, options);
    }

    const kept = search.results();
    search.dispose();

    const seed = random.foldIn(options.seed ?? 0, -2);
    const critics = await trainCritics(relations, store, best, options, seed);
    const judges = critics.length > 0 ? critics.map((critic) => [critic]) : [kept];
    const circuits = judges.map((trained) => mixTrees(trained, relations, relations).circuit);
    const criticism = calibrateCritics(relations, sample, seen, circuits, threads);
    await pause();
    const outliers = fitOutliers(schema, sample, seed);
    const valid = given ? meanScore(kept, relations, members?.gaussians, given, threads) : members?.heldOutScore;

    const final = new Relations(surveyed, relations.specs);
    const { circuit, trees } = mixTrees(kept, relations, final);
    search.progress.finish();
    return {
      schema: surveyed,
      circuit,
      training: { rows: expected, columns: names, trees, valid, target },
      members: {
        relations: relations.specs,
        gaussians: members?.gaussians,
        pool: members?.pool ?? NO_POOL,
        critics: critics.map((critic) => storeCircuit(mixTrees([critic], relations, final).circuit)),
        criticism,
        outliers,
      },
    };
  } finally {
    search.dispose();
  }
}

interface Split {
  readonly train: ValueRows;
  readonly valid: ValueRows;
}

/** Sets aside sampled rows that are not at the positions that the first trees have `seen`. */
function holdOut({ sample }: TrainingData, seen: Int32Array): Split | undefined {
  const known = new Set(seen);
  const rows = [...sample.positions.keys()];
  const held = new Set(rows.filter((row) => !known.has(sample.positions[row])).slice(0, heldOutOf(rows.length)));
  if (held.size === 0) return undefined;
  return {
    train: subset(
      sample,
      rows.filter((row) => !held.has(row)),
    ),
    valid: subset(sample, [...held]),
  };
}

/** The members beside the hidden trees. They are weighed against the `first` of those, which have not yet seen the validation rows. */
async function fitMembers(
  first: readonly TrainedTree[],
  set: Schema,
  { relations, sample: all }: TrainingData,
  split: Split,
  { seed = 0, threads, target, members = ['gaussians', 'forests'] }: TableFitOptions,
  pause: Pause,
): Promise<Pick<ModelParts['members'], 'gaussians' | 'pool'> & { heldOutScore: number; notices: Notice[] }> {
  const trees = new HiddenTrees(mixTrees(first, relations, relations).circuit, relations.variables, {
    threads,
  });
  try {
    const [forGaussians, forPool] = random.split(random.foldIn(seed, -1));
    const gaussians = members.includes('gaussians')
      ? await fitGaussians({ relations, trees, ...split, all, seed: forGaussians, pause })
      : undefined;
    const joint = new Joint(relations, structureOf(trees, relations.variables, gaussians?.unseen), trees);
    const aim = target === undefined ? undefined : set.variableOf(target);
    const pool = members.includes('forests')
      ? await fitPool({ set, joint, ...split, all, target: aim, seed: forPool, pause })
      : NO_POOL;
    const heldOutScore = mean(joint.score(firstRows(split.valid, SCORED_ROWS)));
    return { gaussians: gaussians?.final, pool, heldOutScore, notices: noticesOfRanges(joint) };
  } finally {
    trees.dispose();
  }
}

function meanScore(
  trained: readonly TrainedTree[],
  relations: Relations,
  gaussians: GaussianSpec | undefined,
  rows: ValueRows,
  threads: number | undefined,
): number {
  const trees = new HiddenTrees(mixTrees(trained, relations, relations).circuit, relations.variables, { threads });
  try {
    return mean(new Joint(relations, structureOf(trees, relations.variables, gaussians), trees).score(rows));
  } finally {
    trees.dispose();
  }
}

/** Full-batch EM over rows that do not fit in memory. Unlike mini-batches, it does not mind a sorted file. */
async function streamEpoch(
  trainers: readonly TreeTrainer[],
  source: RowSource,
  schema: Schema,
  relations: Relations,
  { group }: TableFitOptions,
): Promise<void> {
  const totals: Float64Array[] = [];
  await eachRun(source, schema, (run) => {
    const codes = relations.encode(run, undefined, true);
    const [start, end] = shareOf(codes.rows, group);
    const own = { ...codes, data: codes.data.subarray(start * codes.columns, end * codes.columns), rows: end - start };
    trainers.forEach(({ engine }, tree) => {
      const { counts } = engine.expectedCounts(own, { observedOnly: true });
      const total = (totals[tree] ??= new Float64Array(counts.length));
      for (let i = 0; i < counts.length; i++) total[i] += counts[i];
    });
  });
  for (const [tree, counts] of totals.entries()) {
    trainers[tree].replaceCounts((await sumOverGroup({ counts, sumLogProb: 0 }, group)).counts);
  }
}
