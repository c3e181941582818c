import type { ColumnModel } from '../columns/column-model.js';
import type { ColumnSet } from '../relations/link.js';
import type { Estimator, Vote } from './estimator.js';
import { SplitTrees, type SplitSpec } from './split-trees.js';
import { voteFromSums, widthOf } from './target-sums.js';

export interface BoostedSpec extends SplitSpec {
  readonly kind: 'boosted';
  readonly target: string;
  /** By leaf, what it adds to the sums. */
  readonly leaves: Float32Array;
}

/** Gradient-boosted trees for one column. */
export class BoostedTrees implements Estimator {
  private readonly trees: SplitTrees;
  private readonly target: number;
  private readonly model: ColumnModel;

  constructor(
    set: ColumnSet,
    private readonly spec: BoostedSpec,
  ) {
    this.trees = new SplitTrees(set, spec);
    this.target = set.variableOf(spec.target);
    this.model = set.columns[this.target];
  }

  vote(_row: Float64Array, codes: Float32Array, asked: readonly number[]): (Vote | undefined)[] {
    return asked.map((column) => (column === this.target ? this.predict(codes) : undefined));
  }

  private predict(codes: Float32Array): Vote {
    const { model, trees } = this;
    const width = widthOf(model);
    const { leaves } = this.spec;
    const sums = new Float64Array(width);
    const add = (leaf: number, share: number): void => {
      for (let i = 0; i < width; i++) sums[i] += share * leaves[leaf * width + i];
    };
    for (const root of trees.roots) trees.reach(codes, 0, root, add);
    return voteFromSums(model, sums);
  }
}
