// Finding a place in a list of numbers: the largest, or the one that a uniform draw falls in.

/** The first of `count` ascending values that is above `target`, or `count` if none is. */
export function firstAbove(ascending: ArrayLike<number>, target: number, count = ascending.length): number {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >> 1;
    if (ascending[middle] > target) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The first index whose running total passes `fraction` of the last. */
export const searchCumulative = (totals: Float64Array, count: number, fraction: number): number =>
  firstAbove(totals, fraction * totals[count - 1], count - 1);

/** Turns the first `count` values into their running totals, in place. */
export function accumulate(values: Float64Array, count: number): Float64Array {
  for (let i = 1; i < count; i++) values[i] += values[i - 1];
  return values;
}

export function argMax(values: ArrayLike<number>, count = values.length): number {
  let best = 0;
  for (let i = 1; i < count; i++) if (values[i] > values[best]) best = i;
  return best;
}
