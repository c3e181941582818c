// Boosted trees and a linear model add up effects on their target: standard deviations from its mean, or a log for each code.
import type { ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import type { ColumnSet } from '../relations/link.js';
import { normaliseLogs } from '../structures/components.js';
import type { Estimator, Vote } from './estimator.js';

export const widthOf = (target: ColumnModel): number => (isNumeric(target) ? 1 : target.codes);

export abstract class TargetSums implements Estimator {
  private readonly target: number;

  constructor(
    protected readonly set: ColumnSet,
    target: string,
  ) {
    this.target = set.variableOf(target);
  }

  vote(_row: Float64Array, codes: Float32Array, asked: readonly number[]): (Vote | undefined)[] {
    return asked.map((column) => (column === this.target ? this.predict(codes) : undefined));
  }

  protected abstract addEffects(codes: Float32Array, sums: Float64Array): void;

  private predict(codes: Float32Array): Vote {
    const model = this.set.columns[this.target];
    const sums = new Float64Array(widthOf(model));
    this.addEffects(codes, sums);
    if (isNumeric(model)) return sums.fill(model.moments.mean + model.moments.spread * sums[0]);
    model.shares.forEach((share, code) => (sums[code] += Math.log(share)));
    normaliseLogs(sums);
    return sums;
  }
}
