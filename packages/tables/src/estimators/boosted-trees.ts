import type { ColumnSet } from '../relations/link.js';
import { SplitTrees, type SplitSpec } from './split-trees.js';
import { TargetSums } from './target-sums.js';

export interface BoostedSpec extends SplitSpec {
  readonly kind: 'boosted';
  readonly target: string;
  /** By leaf, what it adds to the sums. */
  readonly leaves: Float32Array;
}

/** Gradient-boosted trees for one column. */
export class BoostedTrees extends TargetSums {
  private readonly trees: SplitTrees;

  constructor(
    set: ColumnSet,
    private readonly spec: BoostedSpec,
  ) {
    super(set, spec.target);
    this.trees = new SplitTrees(set, spec);
  }

  protected addEffects(codes: Float32Array, sums: Float64Array): void {
    const [{ trees }, { leaves }, width] = [this, this.spec, sums.length];
    const add = (leaf: number, share: number): void => {
      for (let i = 0; i < width; i++) sums[i] += share * leaves[leaf * width + i];
    };
    for (const root of trees.roots) trees.reach(codes, 0, root, add);
  }
}
