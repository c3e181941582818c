import type { Pattern, PatternView } from '../../symbolic/sparse.js';

const { exp, log, log1p } = Math;

/** log(eᵃ + eᵇ). */
export function logAdd(a: number, b: number): number {
  const high = a > b ? a : b;
  return high === -Infinity ? high : high + log1p(exp((a > b ? b : a) - high));
}

/** eˣ, stopped short of infinity: a derivative that large belongs to a weight of 0, and their product must be 0. */
export const finiteExp = (x: number): number => exp(x < 690 ? x : 690);

/** Sets out[i] = exp(logs[i] − shift) for the first `count`, and gives the shift: the largest log. */
export function shiftedExp(logs: Float64Array, count: number, out: Float64Array): number {
  let shift = -Infinity;
  for (let i = 0; i < count; i++) if (logs[i] > shift) shift = logs[i];
  for (let i = 0; i < count; i++) out[i] = shift === -Infinity ? 0 : exp(logs[i] - shift);
  return shift;
}

/**
 * log Σᵢ weights[at + i · step] · exp(logs[i]), or the largest term. `linear` and `shift` come from `shiftedExp`,
 * and serve unless the terms that matter underflowed there.
 */
export function logDot(
  weights: Float64Array | Float32Array,
  at: number,
  step: number,
  count: number,
  { logs, linear, shift }: { logs: Float64Array; linear: Float64Array; shift: number },
  largest: boolean,
): number {
  let total = 0;
  if (largest) for (let i = 0; i < count; i++) total = Math.max(total, weights[at + i * step] * linear[i]);
  else for (let i = 0; i < count; i++) total += weights[at + i * step] * linear[i];
  if (total > 1e-200 || shift === -Infinity) return shift + log(total);

  let exact = -Infinity;
  for (let i = 0; i < count; i++) exact = (largest ? Math.max : logAdd)(exact, log(weights[at + i * step]) + logs[i]);
  return exact;
}

/** `logDot` for one row of a sparse matrix. */
export function sparseLogDot(
  weights: Float64Array,
  { starts, columns, entries }: Pattern & Partial<PatternView>,
  row: number,
  { logs, linear, shift }: { logs: Float64Array; linear: Float64Array; shift: number },
  largest: boolean,
): number {
  let total = 0;
  for (let i = starts[row]; i < starts[row + 1]; i++) {
    const term = weights[entries ? entries[i] : i] * linear[columns[i]];
    total = largest ? Math.max(total, term) : total + term;
  }
  if (total > 1e-200) return shift + log(total);

  let exact = -Infinity;
  for (let i = starts[row]; i < starts[row + 1]; i++) {
    if (logs[columns[i]] === -Infinity) continue;
    exact = (largest ? Math.max : logAdd)(exact, log(weights[entries ? entries[i] : i]) + logs[columns[i]]);
  }
  return exact;
}
