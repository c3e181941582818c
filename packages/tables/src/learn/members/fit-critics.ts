import type { Circuit } from '@tensorweave/circuit-core';
import { random, type Seed } from '@tensorweave/host';
import { AnomalyScorer, inflationOf, type Criticism } from '../../queries/anomaly.js';
import { rowHasher } from '../../queries/row-hash.js';
import { calibrate } from '../../queries/calibration.js';
import type { Relations, ValueRows } from '../../relations/relations.js';
import { HiddenTrees } from '../../structures/hidden-trees.js';
import type { CodeStore } from '../code-store.js';
import { repeatsByChance } from '../copies.js';
import type { TableFitOptions } from '../options.js';
import { epochsFor, LEAST_UNITS, parametersOf } from '../plan.js';
import { firstRows, subset, type RowSample } from '../row-sample.js';
import { fitLines } from './fit-lines.js';
import { TreeTrainer, type TrainedTree } from '../tree-trainer.js';

const MOST = { units: 32, parameters: 1_000_000, hiddenCopies: 16 };
const ROWS = { least: 4, most: 12_000 };
const CALIBRATION = { rows: 2000, cells: 100_000, leastRows: 500 };

/**
 * Two small trees like `main`, each trained on half of the rows. A row that a tree has learned looks ordinary to it, so
 * the first copy of each row goes to the tree that its hash does not pick. Further copies go to both in turn, though
 * only after some more where chance cannot have made them.
 */
export async function trainCritics(
  relations: Relations,
  store: CodeStore,
  main: Pick<TreeTrainer, 'tree' | 'smoothing'>,
  options: TableFitOptions,
  seed: Seed,
): Promise<TrainedTree[]> {
  const hash = rowHasher(relations);
  const copies = new Map<number, number>();
  const halves: number[][] = [[], []];
  const rows = random.permutation(seed, store.rows).subarray(0, ROWS.most);
  const hidden = repeatsByChance(relations.columns, rows.length) ? 1 : Math.min(rows.length / 100, MOST.hiddenCopies);
  rows.forEach((row, i) => {
    const key = hash(store.gather(rows.subarray(i, i + 1)), 0);
    copies.set(key, (copies.get(key) ?? 0) + 1);
    halves[(key + (copies.get(key)! <= hidden ? 1 : copies.get(key)!)) % 2].push(row);
  });
  if (halves.some(({ length }) => length < ROWS.least)) return [];
  const tree = { parents: main.tree.parents, units: Math.min(main.tree.units, MOST.units) };
  while (tree.units >= 2 * LEAST_UNITS && parametersOf(tree, relations.variables) > MOST.parameters) tree.units >>= 1;
  const critics: TrainedTree[] = [];
  for (const [fold, half] of halves.entries()) {
    const critic = new TreeTrainer(tree, relations.variables, options, main.smoothing);
    const epochs = Math.ceil((options.epochs ?? epochsFor(rows.length, relations.variables)) / 3);
    try {
      await critic.train({ store, rows: Int32Array.from(half) }, undefined, {
        epochs,
        seed: random.foldIn(seed, fold),
      });
      critics.push(critic.result());
    } finally {
      critic.engine.dispose();
    }
  }
  return critics;
}

/**
 * Sampled rows, first those that the first tree has not `seen` and then from the end of those. Its shape was chosen on
 * their start, and the more columns there are, the better it suits those rows than any others.
 */
function freshRows(sample: RowSample, seen: Int32Array, count: number): ValueRows {
  const places = new Map(Array.from(seen, (row, place) => [row, place]));
  const placeOf = Int32Array.from(sample.positions, (position) => places.get(position) ?? seen.length);
  return subset(sample, [...placeOf.keys()].sort((a, b) => placeOf[b] - placeOf[a]).slice(0, count));
}

/** Measures how the anomaly statistic is spread over the training rows, when these circuits judge them. */
export function calibrateCritics(
  relations: Relations,
  sample: RowSample,
  seen: Int32Array,
  circuits: readonly Circuit[],
  threads: number | undefined,
): Criticism {
  const judges = circuits.map((circuit) => new HiddenTrees(circuit, relations.variables, { threads }));
  try {
    const affordable = Math.max(CALIBRATION.leastRows, Math.floor(CALIBRATION.cells / relations.columns.length));
    const inflation = inflationOf(relations, judges[0], Math.ceil(Math.min(CALIBRATION.rows, affordable) / 5));
    const rows = freshRows(sample, seen, Math.min(CALIBRATION.rows, affordable));
    const lines = fitLines(relations, firstRows(sample, ROWS.most / 2));
    const { raws } = new AnomalyScorer(relations, judges, { inflation, lines, calibration: [] }).score(rows, {
      fields: 0,
      below: 0,
    });
    return { inflation, lines, calibration: calibrate(raws) };
  } finally {
    for (const judge of judges) judge.dispose();
  }
}
