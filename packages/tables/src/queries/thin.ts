/** A part of a sum. */
export interface Summand {
  /** Neighbours with the same one came from one term. */
  readonly term?: unknown;
  log: number;
  /** The log of a guess at its share of the sum. */
  priority: number;
  /** Whether it also stands for others that were dropped. */
  isSampled?: boolean;
}

/** Those with less than this share of the guessed sum are not worth a pass through the circuit. */
const NEGLIGIBLE = 1e-8;

/**
 * Keeps the heavy summands, and an even sample of the light ones in their place (Fearnhead and Clifford, 2003), from
 * `start` in (0, 1). Each term's sample starts a `stride` further on. Else terms of like weight would all keep the same quantile.
 */
export function thin<T extends Summand>(all: readonly T[], most: number, start: number, stride = 0): T[] {
  const top = all.reduce((highest, { priority }) => Math.max(highest, priority), -Infinity);
  const candidates = all.filter(({ priority }) => priority - top > Math.log(NEGLIGIBLE));
  if (candidates.length <= most) return candidates;
  const weights = Float64Array.from(candidates, ({ priority }) => Math.exp(priority - top));
  let threshold = Infinity;
  for (let known = -1; ;) {
    let [heavy, light] = [0, 0];
    for (let i = 0; i < weights.length; i++) {
      if (weights[i] >= threshold) heavy++;
      else light += weights[i];
    }
    if (heavy <= known || heavy >= most) break;
    [known, threshold] = [heavy, light / (most - heavy)];
  }
  let owed = start;
  return candidates.filter((candidate, i) => {
    const { term } = candidate;
    if (i > 0 && term !== candidates[i - 1].term && term === candidates[i + 1]?.term)
      owed = start = (start + stride) % 1;
    const chance = weights[i] / threshold;
    if (chance >= 1) return true;
    if ((owed -= chance) > 0) return false;
    owed++;
    candidate.log -= Math.log(chance);
    candidate.priority -= Math.log(chance);
    return (candidate.isSampled = true);
  });
}
