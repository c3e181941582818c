import type { ColumnSet } from '../relations/link.js';
import type { Estimator, Vote } from './estimator.js';
import { voteFromSums, widthOf } from './target-sums.js';

export interface LinearSpec {
  readonly kind: 'linear';
  readonly target: string;
  readonly inputs: readonly string[];
  /** What every row adds to the sums, and then what each code of each input adds. A gap adds nothing. */
  readonly effects: Float32Array;
}

/** Ridge or logistic regression for one column. */
export class LinearModel implements Estimator {
  private readonly target: number;
  private readonly inputs: readonly number[];

  constructor(
    private readonly set: ColumnSet,
    private readonly spec: LinearSpec,
  ) {
    this.target = set.variableOf(spec.target);
    this.inputs = spec.inputs.map((name) => set.variableOf(name));
  }

  vote(_row: Float64Array, codes: Float32Array, asked: readonly number[]): (Vote | undefined)[] {
    return asked.map((column) => (column === this.target ? this.predict(codes) : undefined));
  }

  private predict(codes: Float32Array): Vote {
    const [{ columns }, { effects }] = [this.set, this.spec];
    const width = widthOf(columns[this.target]);
    const sums = Float64Array.from(effects.subarray(0, width));
    let start = 1;
    for (const input of this.inputs) {
      if (codes[input] >= 0) for (let i = 0; i < width; i++) sums[i] += effects[(start + codes[input]) * width + i];
      start += columns[input].codes;
    }
    return voteFromSums(columns[this.target], sums);
  }
}
