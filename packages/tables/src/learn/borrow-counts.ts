/**
 * Adds `rows` rows to each state of a `[states, width]` table of counts, spread as in the states that have the same
 * entries (co-occurrence smoothing, Essen and Steinbiss 1992). Unlike an even prior, it leaves out what no such state has.
 */
export function borrowCounts(counts: Float64Array, width: number, rows: number): void {
  const states = counts.length / width;
  const [ofStates, ofEntries] = [new Float64Array(states), new Float64Array(width)];
  for (let state = 0, at = 0; state < states; state++) {
    for (let entry = 0; entry < width; entry++, at++) {
      ofStates[state] += counts[at];
      ofEntries[entry] += counts[at];
    }
  }
  const [known, scaled] = [counts.slice(), new Float64Array(width)];
  for (let state = 0; state < states; state++) {
    const own = state * width;
    for (let entry = 0; entry < width; entry++) scaled[entry] = known[own + entry] / ofEntries[entry] || 0;
    for (let other = 0; other <= state; other++) {
      const theirs = other * width;
      let shared = 0;
      for (let entry = 0; entry < width; entry++) shared += scaled[entry] * known[theirs + entry];
      const weight = ((other === state ? 0.5 : 1) * rows * shared) / ofStates[state] / ofStates[other] || 0;
      for (let entry = 0; entry < width; entry++) {
        counts[own + entry] += weight * known[theirs + entry];
        counts[theirs + entry] += weight * known[own + entry];
      }
    }
  }
}
