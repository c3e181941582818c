// Values that are not measurements: slips of the keyboard, and numbers or dates that stand for "unknown" or "never".
import { tally } from './choose-bins.js';
import type { Tally } from './repeated-values.js';
import type { ColumnProfile } from './profile.js';

/** How many of the next farthest values show how heavy the tail is. */
const TAIL = 30;
/** A wild value is at least this many times as far from the median as any ordinary one. */
const LEAST_LEAP = 5;
/** And the leap is at least this many times what the tail leads one to expect, on a log scale. */
const LEAST_SURPRISE = 10;
const MOST_STAND_INS = 3;

/**
 * The few values that lie far beyond all others. In a tail of index α, the log of the ratio between neighbouring
 * distances from the median is exponential with mean at most 1 / α (Rényi), which Hill's estimator gives. So the heavier
 * the tail, the longer the leap must be.
 */
export function findWild(sorted: Float64Array): number[] {
  const count = sorted.length;
  if (count < 20) return [];
  const most = Math.floor(Math.max(2, Math.min(count / 100, 5 + count / 2000)));
  const tail = Math.min(TAIL, count >> 2);
  const median = sorted[count >> 1];
  const farthest: number[] = [];
  for (let [low, high] = [0, count - 1]; farthest.length <= most + tail;) {
    farthest.push(median - sorted[low] > sorted[high] - median ? sorted[low++] : sorted[high--]);
  }
  // One step of the data is added, lest a 6 among zeros and ones count as six times as far.
  let step = Infinity;
  for (let i = 1; i < count; i++) if (sorted[i] > sorted[i - 1]) step = Math.min(step, sorted[i] - sorted[i - 1]);
  const logs = farthest.map((value) => Math.log(Math.abs(value - median) + step));
  for (let wild = most; wild > 0; wild--) {
    if (farthest[wild + tail] === median) continue;
    const heaviness = logs.slice(wild, wild + tail).reduce((sum, log) => sum + log - logs[wild + tail], 0) / tail;
    const leap = logs[wild - 1] - logs[wild];
    if (leap > Math.max(Math.log(LEAST_LEAP), LEAST_SURPRISE * heaviness)) return farthest.slice(0, wild);
  }
  return [];
}

/** Repeated values at one end of a column that look chosen to mean "unknown" or "never". */
export interface StandIns {
  readonly values: number[];
  /** Whether they lie so far from the rest that they can hardly be real. */
  readonly sure: boolean;
}

/** Such as 999, 9998, 888, −1, −200 and the limits of 16 and 32 bits. */
export function looksChosen(value: number): boolean {
  const digits = /^(9+[6789](\.9+)?|9(\.9+)?|8{2,}|7{2,}|3276[78]|65535|214748364[78]|4294967295|(1|9\.9+\d*)e\+\d\d)$/;
  return digits.test(String(Math.abs(value))) || (value < 0 && /^-\d0*$/.test(String(value)));
}

/** The stand-ins that are beyond doubt in some column of numbers. A table uses the same ones in its others. */
export function sureStandIns(profiles: Iterable<ColumnProfile>): Set<number> {
  const found = [...profiles].flatMap(({ sample, least, most }) =>
    ([-1, 1] as const).flatMap((side) => {
      if (!looksChosen(side < 0 ? least : most)) return [];
      const sorted = Float64Array.from(sample.filter((cell) => typeof cell === 'number')).sort();
      const standIns = findStandIns(tally(sorted), side, looksChosen);
      return standIns?.sure ? standIns.values : [];
    }),
  );
  return new Set(found);
}

/** The stand-ins at the low end (`side` −1) or the high end of the distinct values. */
export function findStandIns(
  { positions, counts }: Tally,
  side: -1 | 1,
  isChosen: (value: number) => boolean,
): StandIns | undefined {
  const [values, times] = side < 0 ? [positions, counts] : [positions.toReversed(), counts.toReversed()];
  let run = 0;
  while (run < MOST_STAND_INS && run < values.length && isChosen(values[run])) run++;
  for (; run > 0; run--) {
    // A stand-in at the other end is no part of the range.
    const rest = values.slice(
      run,
      isChosen(values.at(-1)!) && times.at(-1)! >= 3 && values.length > run + 5 ? -1 : undefined,
    );
    const cells = times.slice(0, run).reduce((sum, each) => sum + each);
    const isScale = rest.length > 1 && rest.every((value) => Number.isInteger(value) && value >= 0 && value <= 10);
    // Among prices of 19, 29 and 49, one of 99 is a price.
    const endInNines = rest.filter((value) => String(value).endsWith('9')).length > rest.length / 2;
    if (cells < 3 || (rest.length < 5 && !isScale) || endInNines) continue;
    const [gap, range] = [Math.abs(rest[0] - values[run - 1]), Math.abs(rest.at(-1)! - rest[0])];
    const isSpike = cells > times.slice(run, run + 3).reduce((sum, each) => sum + each);
    const onlyNegative = side < 0 && values[run - 1] < 0 && rest[0] >= 0 && rest.length >= 10 && isSpike;
    if ((gap > range / 2 && gap > 2 * Math.abs(rest[1] - rest[0])) || onlyNegative)
      return { values: values.slice(0, run), sure: gap > 2 * range };
  }
  return undefined;
}
