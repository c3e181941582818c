import type { Rows } from '@tensorweave/circuit-core/internal/inference';
import type { ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import type { GivenOthers } from '../structures/hidden-trees.js';
import type { Tally } from './surprise-tally.js';

/** How surprising a field's code is, given the other fields. */
export interface Surprise {
  /** The chance of a code that is no more typical. */
  tail: number;
  /** The mean of −log u over the code's stretch of u in (0, 1), after Lancaster (1949). Its expectation is exactly 1. */
  size: number;
  /** The variance of `size`: 1 for a continuous field, and near 0 for one that the others determine. */
  variance: number;
}

/** What averaging −log u over u from `low` to `high` takes from its variance. `span` is log(high / low). */
const lostVariance = (low: number, high: number, span: number): number =>
  high - low < 1e-9 ? Math.max(high - low, 0) : high - low - (low * high * span * span) / (high - low);

const spanOf = (low: number, high: number): number => (low > 1e-15 ? Math.log(high / low) : 0);

/**
 * Extents with the chance in the bins' widths evened out. Training rows fill narrow and wide bins alike, and new rows do
 * not, which over many columns would make every new row look odd.
 */
export function evenExtents(model: ColumnModel): readonly number[] {
  const { extents, shares, codes } = model;
  if (!isNumeric(model)) return extents;
  // Running totals over the bins of more than one value.
  const [logs, counts] = [[0], [0]];
  for (let code = 0; code < codes; code++) {
    const isSpread = !model.isSingle(code);
    logs.push(logs[code] + (isSpread ? Math.log(extents[code] / shares[code]) : 0));
    counts.push(counts[code] + Number(isSpread));
  }
  return extents.map((extent, code) => {
    if (model.isSingle(code)) return extent;
    const reach = Math.min(codes >> 3, code, codes - 1 - code);
    const after = code + reach + 1;
    return shares[code] * Math.exp((logs[after] - logs[code - reach]) / (counts[after] - counts[code - reach]));
  });
}

const lent: Surprise = { tail: 1, size: 1, variance: 0 };

/** Codes rank by probability over extent. The result is lent. */
export function surpriseOf(code: number, probabilities: Float64Array, extents: Float64Array): Surprise {
  const own = probabilities[code] / extents[code];
  let below = 0;
  // The densities and the probabilities of the two most typical codes.
  let highest = -1;
  let next = -1;
  let top = 0;
  let second = 0;
  for (let other = 0; other < probabilities.length; other++) {
    const probability = probabilities[other];
    const density = probability / extents[other];
    if (density < own) below += probability;
    if (density <= next) continue;
    const isTop = density > highest;
    next = isTop ? highest : density;
    second = isTop ? top : probability;
    if (!isTop) continue;
    highest = density;
    top = probability;
  }
  const mass = Math.max(probabilities[code], 1e-300);
  // The most typical codes tie at 1, so that rounding does not decide the order of their fields.
  const tail = below + mass > 1 - 1e-12 ? 1 : below + mass;
  // Logarithms are most of the cost, and the most typical code needs just this one.
  const span = below > 0 ? Math.log(tail / below) : 0;
  const isTypical = tail === 1 && mass === top;
  // Nearly all that discreteness takes from the variance is in the two most typical codes.
  const rest = isTypical ? below : 1 - top;
  const third = rest - second;
  const lost =
    lostVariance(rest, 1, isTypical ? span : spanOf(rest, 1)) + lostVariance(third, rest, spanOf(third, rest));
  lent.tail = tail;
  lent.size = 1 - (tail === 1 ? 0 : Math.log(tail)) - (mass > 1e-6 * below ? (below / mass) * span : 1);
  lent.variance = Math.max(1 - lost, 0);
  return lent;
}

/**
 * Adds a row's observed flags to the tally, and writes their tails to `tails`. It is what `surpriseOf` comes to for two
 * codes of equal extent, in one loop, since wide tables are mostly flags.
 */
export function tallyFlags(
  flags: readonly number[],
  { data, columns }: Rows,
  row: number,
  givenOthers: GivenOthers,
  tails: Float64Array,
  tally: Tally,
): void {
  let count = 0;
  let excess = 0;
  let variance = 0;
  let least = tally.least[row];
  for (let i = 0; i < flags.length; i++) {
    const variable = flags[i];
    const code = data[row * columns + variable];
    if (code !== code) continue;
    const probabilities = givenOthers(variable);
    const rarer = probabilities[0] === probabilities[1] ? code | 0 : +(probabilities[0] > probabilities[1]);
    const chance = probabilities[rarer] + 1e-300;
    const span = -Math.log(chance);
    const share = (chance * span) / (1 - chance);
    count++;
    variance += share * span;
    excess += code === rarer ? span : -share;
    tails[variable] = code === rarer ? chance : 1;
    if (code === rarer && chance < least) least = chance;
  }
  tally.count[row] += count;
  tally.excess[row] += excess;
  tally.variance[row] += variance;
  tally.least[row] = least;
}

/** The normal score of x under Gamma(shape, 1), by Wilson and Hilferty's cube root. */
export function gammaScore(shape: number, x: number): number {
  return (Math.cbrt(Math.max(x, 0) / shape) - 1 + 1 / (9 * shape)) * 3 * Math.sqrt(shape);
}
