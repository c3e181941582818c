// How much work a fit does. Costs are estimated seconds of one core, never measured ones, so that a fit is reproducible.
import type { ColumnModel } from '../columns/column-model.js';
import type { LearnedTree } from '../model-file.js';

export const LIMITS = {
  /** More units are tried while the fit stays within this cost, or within twice that of its first tree. */
  searchSeconds: 25,
  /** Further trees are mixed in while it stays within this one. */
  mixSeconds: 3,
  /** A team joins while it stays within this one, which keeps the model's answers quick too. */
  teamSeconds: 10,
  units: 128,
  /** At normal effort no tree of over 8 units is larger. Training takes about 60 bytes for each. */
  treeParameters: 1_500_000,
  /** At normal effort, units are doubled only with so many rows for each, and after a doubling that gained this share. */
  rowsPerUnit: 16,
  leastGain: 0.003,
  /** More units win only by this share of the score, since they leave less time for a mixture. */
  leastLead: 0.001,
  /** In nats a row, what a team must surely gain, since it makes every answer slower. */
  leastTeamGain: 0.01,
  normal: { trees: 8, parameters: 500_000 },
  high: { trees: 24, parameters: 10_000_000, timesNormal: 8 },
  /** Settings are chosen on at most this many rows, before training goes on to all of them. */
  searchRows: 100_000,
  validRows: 5000,
};

export const LEAST_UNITS = 8;

const clamp = (value: number, least: number, most: number): number =>
  Math.max(least, Math.min(most, Math.round(value)));

/** Past 40 steps an epoch, more of them cost M-steps and gain little. */
export const batchSizeFor = (rows: number): number => clamp(Math.max(8 * Math.sqrt(rows), rows / 40), 64, 16_384);

/** A table so wide that even its smallest tree is slow gets fewer. */
export function epochsFor(rows: number, columns: readonly ColumnModel[]): number {
  const affordable =
    LIMITS.searchSeconds / secondsPerEpoch({ parents: [...columns.keys()], units: LEAST_UNITS }, columns, rows);
  return clamp(Math.min(3500 / Math.sqrt(rows), Math.max(affordable, 8)), 2, 30);
}

/** A stage needs so many epochs, and the last one gets at least this share of them all. */
const STAGE = { leastEpochs: 3, lastShare: 1 / 3 };

/**
 * A tree starts small and doubles its units, which is cheaper and ends in a better optimum than starting large.
 * With `isSplit` the stages before the last are done already.
 */
export function stagesOf(units: number, epochs: number, isSplit = false): { units: number; epochs: number }[] {
  const sizes = [units];
  while (sizes[0] % 2 === 0 && sizes[0] > LEAST_UNITS && (sizes.length + 1) * STAGE.leastEpochs <= epochs)
    sizes.unshift(sizes[0] / 2);
  const last = Math.ceil(epochs * Math.max(STAGE.lastShare, 1 / sizes.length));
  const earlier = isSplit ? [] : sizes.slice(0, -1);
  return [
    ...earlier.map((size) => ({ units: size, epochs: Math.floor((epochs - last) / earlier.length) })),
    { units, epochs: last },
  ];
}

/** Epochs over all the rows, for a tree that was trained on a part of them. */
export const refitEpochsFor = (rows: number): number => (rows > 500_000 ? 1 : 2);

/** A handful of rows says too little about settings to be worth withholding. */
export const heldOutOf = (rows: number): number => (rows < 30 ? 0 : clamp(rows / 8, 6, LIMITS.validRows));

/** A specialist needs so many rows. Choosing its shape takes time in the square of the columns. */
const TEAM = { rows: 400, least: 3, most: 8, columns: 300 };

/** The size of the team that goes with a tree, and the units of its specialists. */
export function teamFor({ parents, units }: LearnedTree, rows: number): { size: number; units: number } | undefined {
  const size = Math.min(Math.floor(rows / TEAM.rows), TEAM.most);
  if (size < TEAM.least || parents.length > TEAM.columns) return undefined;
  return { size, units: Math.max(units / 2, Math.min(units, 32)) };
}

export const firstUnitsFor = (rows: number): number => (rows < 100 ? 8 : rows < 1000 ? 16 : 32);

function sumsOf({ parents }: LearnedTree): number {
  return Math.max(new Set(parents).size - 2, 0);
}

export function parametersOf(tree: LearnedTree, columns: readonly ColumnModel[]): number {
  return tree.units * columns.reduce((sum, { codes }) => sum + codes, sumsOf(tree) * tree.units);
}

export function secondsPerEpoch(tree: LearnedTree, columns: readonly ColumnModel[], rows: number): number {
  const { units } = tree;
  const perRow = 0.35 * sumsOf(tree) * units ** 2 + columns.length * (2 * units + 20);
  const perStep = 15 * parametersOf(tree, columns) + 5000 * columns.length;
  return (rows * perRow + Math.ceil(rows / batchSizeFor(rows)) * perStep) / 1e9;
}
