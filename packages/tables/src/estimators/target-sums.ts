// Boosted trees and a linear model add up effects on their target: standard deviations from its mean, or a log for each code.
import type { ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import { normaliseLogs } from '../structures/components.js';
import type { Vote } from './estimator.js';

export const widthOf = (target: ColumnModel): number => (isNumeric(target) ? 1 : target.codes);

/** In place. */
export function voteFromSums(target: ColumnModel, sums: Float64Array): Vote {
  if (isNumeric(target)) return sums.fill(target.moments.mean + target.moments.spread * sums[0]);
  target.shares.forEach((share, code) => (sums[code] += Math.log(share)));
  normaliseLogs(sums);
  return sums;
}
