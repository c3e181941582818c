import type { ColumnSet } from '../relations/link.js';
import { TargetSums } from './target-sums.js';

export interface LinearSpec {
  readonly kind: 'linear';
  readonly target: string;
  readonly inputs: readonly string[];
  /** What every row adds to the sums, and then what each code of each input adds. A gap adds nothing. */
  readonly effects: Float32Array;
}

/** Ridge or logistic regression for one column. */
export class LinearModel extends TargetSums {
  private readonly inputs: readonly number[];

  constructor(
    set: ColumnSet,
    private readonly spec: LinearSpec,
  ) {
    super(set, spec.target);
    this.inputs = spec.inputs.map((name) => set.variableOf(name));
  }

  protected addEffects(codes: Float32Array, sums: Float64Array): void {
    const [{ effects }, width] = [this.spec, sums.length];
    sums.set(effects.subarray(0, width));
    let start = 1;
    for (const input of this.inputs) {
      if (codes[input] >= 0) for (let i = 0; i < width; i++) sums[i] += effects[(start + codes[input]) * width + i];
      start += this.set.columns[input].codes;
    }
  }
}
