/** The counts of some categories' codes, as the tables of a component. */
export class CategoryCounts {
  private readonly counts: Float64Array[];

  /** `priors` has each table's distribution over all rows. */
  constructor(private readonly priors: readonly (readonly number[])[]) {
    this.counts = priors.map(({ length }) => new Float64Array(length));
  }

  /** The entries start at `at`. A NaN is a gap. */
  add(entries: ArrayLike<number>, at: number, weight: number): void {
    const { counts } = this;
    for (let table = 0; table < counts.length; table++) {
      const entry = entries[at + table];
      if (entry >= 0) counts[table][entry | 0] += weight;
    }
  }

  /** All the probabilities, after adding `rows` rows that are spread like the priors. */
  probabilities(rows: number): number[] {
    const all: number[] = [];
    this.counts.forEach((counts, table) => {
      const total = counts.reduce((sum, count) => sum + count, rows);
      counts.forEach((count, entry) => all.push((count + rows * this.priors[table][entry]) / total));
    });
    return all;
  }
}
