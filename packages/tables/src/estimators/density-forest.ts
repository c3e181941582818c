import type { ColumnSet } from '../relations/link.js';
import { Components, normaliseLogs } from '../structures/components.js';
import type { Estimator, Vote } from './estimator.js';
import { SplitTrees, type SplitSpec } from './split-trees.js';
import { Standardiser } from './standardiser.js';

export interface ForestSpec extends SplitSpec {
  readonly kind: 'forest';
  /** The columns that the leaves have Gaussians and tables for. */
  readonly numbers: readonly string[];
  readonly categories: readonly string[];
  readonly leaves: Float32Array;
}

/**
 * Trees whose leaves are Gaussians, which follow a straight line better than any bins. A tree's vote is the conditional
 * mean of the mixture of the leaves that a row reaches, and the forest's is the mean of those.
 */
export class DensityForest implements Estimator {
  private readonly trees: SplitTrees;
  private readonly leaves: Components;
  private readonly standardiser: Standardiser;
  private readonly categories: readonly number[];

  constructor(set: ColumnSet, spec: ForestSpec) {
    this.trees = new SplitTrees(set, spec);
    this.standardiser = new Standardiser(set, spec.numbers);
    this.categories = spec.categories.map((name) => set.variableOf(name));
    const widths = this.categories.map((column) => set.columns[column].codes);
    this.leaves = new Components(spec.numbers.length, widths, spec.leaves);
  }

  vote(row: Float64Array, codes: Float32Array, asked: readonly number[]): (Vote | undefined)[] {
    const { trees, leaves, standardiser, categories } = this;
    const point = standardiser.read(row);
    const entries = categories.map((column) => codes[column]);
    const axes = asked.map((column) => standardiser.columns.indexOf(column));
    const gaps = axes.map((axis) => (axis < 0 ? -1 : point.gaps.indexOf(axis)));
    const tables = asked.map((column) => categories.indexOf(column));
    const votes = asked.map((_, i) =>
      axes[i] >= 0 ? new Float64Array(1) : tables[i] >= 0 ? new Float64Array(leaves.widths[tables[i]]) : undefined,
    );
    const [reached, shares, means]: number[][] = [[], [], []];
    const visit = (leaf: number): void => {
      reached.push(leaf);
      shares.push(
        Math.log(leaves.weight(leaf)) + leaves.gaussian(leaf).condition(point) + leaves.logTables(leaf, entries),
      );
      for (let i = 0; i < gaps.length; i++) means.push(gaps[i] < 0 ? 0 : point.means[gaps[i]]);
    };
    for (const root of trees.roots) {
      reached.length = shares.length = means.length = 0;
      trees.reach(codes, 0, root, visit);
      normaliseLogs(shares);
      for (let k = 0; k < reached.length; k++) {
        const weight = shares[k] / trees.roots.length;
        for (let i = 0; weight > 1e-9 && i < votes.length; i++) {
          const vote = votes[i];
          if (!vote) continue;
          if (axes[i] >= 0) {
            vote[0] +=
              weight * standardiser.models[axes[i]].clamp(standardiser.restore(axes[i], means[k * gaps.length + i]));
            continue;
          }
          const start = leaves.startOf(reached[k], tables[i]);
          for (let code = 0; code < vote.length; code++) vote[code] += weight * leaves.data[start + code];
        }
      }
    }
    return votes;
  }
}
