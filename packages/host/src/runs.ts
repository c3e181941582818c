/** How many of `rows`, from the position `first` on, count up by one, and so can be copied in one piece. */
export function runLength(rows: Int32Array, first: number): number {
  let next = first + 1;
  while (next < rows.length && rows[next] === rows[next - 1] + 1) next++;
  return next - first;
}

/** The stretches of `rows` that count up by one: where each begins in `rows`, its first row, and its length. */
export function* runsOf(rows: Int32Array): Generator<[at: number, row: number, count: number]> {
  for (let at = 0, count: number; at < rows.length; at += count) {
    count = runLength(rows, at);
    yield [at, rows[at], count];
  }
}
