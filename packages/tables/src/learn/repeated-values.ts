/** The distinct positions in ascending order, and how often each occurs. */
export interface Tally {
  positions: number[];
  counts: number[];
}

/** A spike has so many rows, is so many times as frequent as its surroundings, and gains so many nats in all and a row. */
const SPIKE = { rows: 3, times: 3, nats: 8, natsPerRow: 0.002 };
const MOST_SPIKES = 64;
/** The surroundings reach so many distinct values to each side. */
const REACH = 8;
/** Without a grid no value repeats by chance. This count stands in for none. */
const BY_CHANCE = 1e-3;

/**
 * Which values get a bin of their own: those that would fill one of `target` bins, such as the zeros of a mostly zero
 * column, and those that stand out from their surroundings, such as round payments and listed fares.
 */
export function findRepeated(values: Tally, total: number, target: number, hasGrid: boolean): boolean[] {
  const { counts } = values;
  const discrete = counts.length === 1 || (counts.length <= target && total >= 5 * counts.length);
  const repeated = counts.map((count) => discrete || count >= Math.max(5, total / target));
  const least = Math.max(SPIKE.nats, SPIKE.natsPerRow * total);
  const gains = counts.map((count, i) => (repeated[i] || count < SPIKE.rows ? 0 : gainOf(values, i, hasGrid)));
  const spikes = [...gains.keys()].filter((i) => gains[i] >= least).sort((a, b) => gains[b] - gains[a]);
  for (const i of spikes.slice(0, MOST_SPIKES)) repeated[i] = true;
  return repeated;
}

/** The Poisson log-likelihood that a value's own rate gains over that of its surroundings. Its first row gains nothing. */
function gainOf({ positions, counts }: Tally, index: number, hasGrid: boolean): number {
  const [from, to, count] = [Math.max(index - REACH, 0), Math.min(index + REACH, counts.length - 1), counts[index]];
  let around = -count;
  for (let other = from; other <= to; other++) around += counts[other];
  const expected = hasGrid ? around / (positions[to] - positions[from]) : BY_CHANCE;
  // Where every row was copied, a value's neighbours repeat as often as it does.
  const copies = Math.min(...counts.slice(from, to + 1).filter((_, i) => from + i !== index));
  return count > SPIKE.times * expected && count >= 2 * copies
    ? (count - 1) * Math.log(count / expected) - count + expected
    : 0;
}
