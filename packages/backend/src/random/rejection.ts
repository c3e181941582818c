// Single draws by rejection, in double precision. A parameter out of range gives NaN.
import type { RandomStream } from '@tensorweave/host';
import { drawLogGamma } from '@tensorweave/host/internal';
import { logGamma } from '../special/scalars.js';

const { abs, cos, exp, floor, log, log1p, PI, sqrt } = Math;

/** Beyond this variance, the acceptance tests lose their digits and a rounded normal is exact enough for float32. */
const HUGE_VARIANCE = 1e10;

/** By multiplying uniforms at low rates, and by Hörmann's (1993) transformed rejection otherwise. */
export function drawPoisson(stream: RandomStream, rate: number): number {
  if (!(rate >= 0)) return NaN;
  if (rate > HUGE_VARIANCE) return rate === Infinity ? rate : Math.round(rate + sqrt(rate) * stream.normal());
  if (rate < 10) {
    let count = 0;
    for (let product = stream.uniform(), end = exp(-rate); product > end; product *= stream.uniform()) count++;
    return count;
  }
  const b = 0.931 + 2.53 * sqrt(rate);
  const a = -0.059 + 0.02483 * b;
  for (;;) {
    const [u, v] = [stream.uniform() - 0.5, stream.uniform()];
    const edge = 0.5 - abs(u);
    const count = floor(((2 * a) / edge + b) * u + rate + 0.43);
    if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
    const height = (v * (1.1239 + 1.1328 / (b - 3.4))) / (a / (edge * edge) + b);
    if (count >= 0 && log(height) <= count * log(rate) - rate - logGamma(count + 1)) return count;
  }
}

/** By adding waiting times when few successes are due, and otherwise by halving the trials at a beta order statistic. */
export function drawBinomial(stream: RandomStream, trials: number, chance: number): number {
  if (!(Number.isInteger(trials) && trials >= 0 && chance >= 0 && chance <= 1)) return NaN;
  if (chance > 0.5) return trials - drawBinomial(stream, trials, 1 - chance);
  if (trials * chance < 16) {
    const wait = (): number => Math.ceil(log(stream.uniform()) / -abs(log1p(-chance)));
    let successes = 0;
    for (let used = wait(); used <= trials; used += wait()) successes++;
    return successes;
  }
  const rank = Math.ceil(trials * chance);
  const value = 1 / (1 + exp(drawLogGamma(stream, trials + 1 - rank) - drawLogGamma(stream, rank)));
  if (value > chance) return drawBinomial(stream, rank - 1, chance / value);
  return rank + drawBinomial(stream, trials - rank, (chance - value) / (1 - value));
}

/** An angle in [−π, π] around 0, by Best and Fisher (1979). */
export function drawVonMises(stream: RandomStream, concentration: number): number {
  if (!(concentration >= 0)) return NaN;
  if (concentration < 1e-6) return PI * (2 * stream.uniform() - 1);
  if (concentration > 1e6) return stream.normal() / sqrt(concentration);
  const tau = 1 + sqrt(1 + 4 * concentration ** 2);
  const rho = (tau - sqrt(2 * tau)) / (2 * concentration);
  const r = (1 + rho * rho) / (2 * rho);
  for (;;) {
    const z = cos(PI * stream.uniform());
    const cosine = (1 + r * z) / (r + z);
    const c = concentration * (r - cosine);
    if (log(c / stream.uniform()) + 1 >= c) return (stream.uniform() < 0.5 ? -1 : 1) * Math.acos(Math.min(1, cosine));
  }
}
