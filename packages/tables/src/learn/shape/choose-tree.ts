import { maximumSpanningTree, mutualInformation } from '@tensorweave/circuit-core';
import { dependenceOf, type Rows } from '@tensorweave/circuit-core/internal';
import { RandomStream, type Seed } from '@tensorweave/host';
import { isNumeric } from '../../columns/number-model.js';
import type { ColumnModel } from '../../columns/column-model.js';
import type { Relations } from '../../relations/relations.js';
import type { CodeStore } from '../code-store.js';
import { easeTree } from './ease-tree.js';
import { findTies } from './find-ties.js';

/** Pairs of cells to count for one tree, and the least and most rows to count them on. */
const PAIR_BUDGET = 2e8;
const ROW_RANGE = [500, 20_000];
/** The codes of a column's children hold at most this many bits. */
const MOST_BITS = 24;
/** With fewer rows the ties are mostly chance, and the states too few to relay them. Work is in ties followed. */
const EASING = { columns: 300, leastRows: 750, mostRows: 4000, workPerRow: 3000, mostWork: 6e6 };

/** For each code, a level: one of `ofNumbers` of equal shares, or one of the `ofCategories` that come first. */
function levelsOf(column: ColumnModel, ofNumbers: number, ofCategories: number): number[] {
  if (!isNumeric(column)) return column.shares.map((_, code) => Math.min(code, ofCategories - 1));
  if (column.codes <= ofNumbers) return column.shares.map((_, code) => code);
  let below = 0;
  return column.shares.map((share) => Math.floor(((below += share) - share / 2) * ofNumbers));
}

/** For each code, a level among few enough that `rows` rows can fill a joint table of two columns. */
export const coarseLevels = (column: ColumnModel, rows: number): number[] =>
  levelsOf(column, Math.min(16, Math.ceil(Math.cbrt(rows))), Math.max(8, Math.min(128, Math.ceil(rows / 8))));

/** The listed rows with levels for codes, in the store's buffer. */
function gatherLevels(store: CodeStore, listed: Int32Array, levels: readonly number[][]): Rows {
  const sample = store.gather(listed);
  const { data, columns } = sample;
  for (let at = 0; at < data.length; at++) if (data[at] >= 0) data[at] = levels[at % columns][data[at]];
  return sample;
}

/** The shape of a hidden tree, from the first of the listed rows, which are in random order. */
export function chooseTree(
  store: CodeStore,
  listed: Int32Array,
  { variables: columns, columns: { length: own } }: Relations,
  seed: Seed,
  { eases = true } = {},
): number[] {
  const count = columns.length;
  const affordable = Math.max(ROW_RANGE[0], Math.min(ROW_RANGE[1], Math.floor(PAIR_BUDGET / count ** 2)));
  const rows = listed.subarray(0, affordable);
  const stream = new RandomStream(seed);
  const levels = columns.map((column) => coarseLevels(column, rows.length));
  const weights = informationBeyondChance(gatherLevels(store, rows, levels), stream);
  const closeness = (a: number, b: number): number => weights[a * count + b];
  // The columns form a tree of their own, on which the extra variables hang.
  let parents = maximumSpanningTree(
    own === count ? weights : new Float64Array(own * own).map((_, i) => closeness(Math.floor(i / own), i % own)),
  );
  if (eases && own <= EASING.columns && rows.length >= EASING.leastRows) {
    // A table of three columns needs fewer levels than one of two.
    const few = rows.subarray(0, EASING.mostRows);
    const ofNumbers = Math.ceil(few.length ** 0.25) + 1;
    const fewer = columns.map((column) => levelsOf(column, ofNumbers, ofNumbers + 4));
    const ties = findTies(parents, gatherLevels(store, few, fewer), ofNumbers + 4, closeness);
    parents = easeTree(parents, ties, Math.min(EASING.mostWork, EASING.workPerRow * few.length), stream);
  }
  relieveHubs(parents, columns, closeness);
  for (let extra = own; extra < count; extra++) {
    const earlier = weights.subarray(extra * count, extra * count + extra);
    parents.push(earlier.indexOf(Math.max(...earlier)));
  }
  return parents;
}

/** Columns with many levels show mutual information by chance, so what remains of it after shuffling each is taken off. */
function informationBeyondChance(sample: Rows, stream: RandomStream): Float64Array {
  const { data, rows, columns: count } = sample;
  const weights = mutualInformation(sample, { input: 'categorical' });
  for (let row = rows - 1; row > 0; row--) {
    for (let variable = 0; variable < count; variable++) {
      const at = row * count + variable;
      const other = (stream.bits() % (row + 1)) * count + variable;
      const cell = data[at];
      data[at] = data[other];
      data[other] = cell;
    }
  }
  const { between } = dependenceOf(sample, { input: 'categorical' });
  for (let a = 0; a < count; a++) {
    for (let b = 0; b < a; b++) weights[b * count + a] = weights[a * count + b] -= between(a, b);
  }
  return weights;
}

/**
 * One hidden state cannot tell of many rich columns, and their product leaves the range of float32. So a column keeps its
 * closest children, and hands each of the others down to the one of those that is closest to it.
 */
function relieveHubs(
  parents: number[],
  columns: readonly ColumnModel[],
  weightOf: (a: number, b: number) => number,
): void {
  const children = parents.map((): number[] => []);
  parents.forEach((parent, child) => children[parent]?.push(child));
  for (const waiting = [parents.indexOf(-1)]; waiting.length > 0;) {
    const hub = waiting.pop()!;
    const kept: number[] = [];
    let bits = 0;
    for (const child of children[hub].sort((a, b) => weightOf(hub, b) - weightOf(hub, a))) {
      if ((bits += Math.log2(columns[child].codes)) <= MOST_BITS) kept.push(child);
      else {
        parents[child] = kept.reduce((best, other) => (weightOf(child, other) > weightOf(child, best) ? other : best));
        children[parents[child]].push(child);
      }
    }
    waiting.push(...kept);
  }
}
