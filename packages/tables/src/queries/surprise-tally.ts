import type { Surprise } from './surprise.js';

/** A surprising field, in values. */
export interface Finding {
  readonly column: number;
  readonly expected: number;
  readonly probability: number;
}

/** A row shows at most `fields` fields, and only those with a chance `below` this. */
export interface Shown {
  readonly fields: number;
  readonly below: number;
}

/** What the fields of each row add up to. */
export class Tally {
  readonly count: Float64Array;
  readonly excess: Float64Array;
  readonly variance: Float64Array;
  readonly least: Float64Array;
  readonly findings: Finding[][];

  constructor(
    rows: number,
    private readonly shown: Shown,
  ) {
    [this.count, this.excess, this.variance] = [0, 0, 0].map(() => new Float64Array(rows));
    this.least = new Float64Array(rows).fill(1);
    this.findings = Array.from({ length: rows }, () => []);
  }

  /** `doubt` scales the chance of a value that training does not support. */
  add(row: number, { tail, size, variance }: Surprise, doubt: number): void {
    this.count[row]++;
    const total = doubt === 1 ? size : size - Math.log(doubt);
    this.excess[row] += (total > 1000 ? 1000 : total) - 1;
    this.variance[row] += variance;
    if (tail * doubt < this.least[row]) this.least[row] = tail * doubt;
  }

  /** Whether a field with this chance would be among those shown. */
  admits(row: number, probability: number): boolean {
    const list = this.findings[row];
    const { fields, below } = this.shown;
    return fields > 0 && probability < (list.length < fields ? below : list[fields - 1].probability);
  }

  show(row: number, finding: Finding): void {
    const list = this.findings[row];
    if (!this.admits(row, finding.probability)) return;
    let at = 0;
    while (at < list.length && list[at].column !== finding.column) at++;
    if (at < list.length && list[at].probability <= finding.probability) return;
    for (; at > 0 && list[at - 1].probability > finding.probability; at--) list[at] = list[at - 1];
    list[at] = finding;
    if (list.length > this.shown.fields) list.pop();
  }
}
