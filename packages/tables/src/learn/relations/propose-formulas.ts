import type { Formula } from '../../relations/formula-link.js';
import type { Numbers } from './find-orders.js';
import { completeRows, Correlations, regress } from './regress.js';

export const SEARCH_ROWS = 1500;

/** A formula for one column, whose `parents` count among the number columns. */
export interface Proposal {
  readonly formula: Formula;
  readonly parents: readonly number[];
  /** Whether its weights are round numbers. */
  readonly isRound: boolean;
}

/** A ratio needs parents that are positive in this share of the rows. */
const NEARLY_ALL = 0.98;

const EQUAL = { rows: 300, share: 0.25 };

/** The column is the parent, plus a residual. */
export const sameAs = (parent: number): Proposal => ({
  formula: { kind: 'sum', weights: [1], constant: 0 },
  parents: [parent],
  isRound: true,
});

export const median = (values: Float64Array): number => values.toSorted()[values.length >> 1];

/** The nearest number of few digits, unless that is more than `tolerance` of it away. */
function roundOff(value: number, tolerance: number): number {
  const options = [Math.round(value), ...[1, 2, 3, 4, 6].map((digits) => Number(value.toPrecision(digits)))];
  return options.find((option) => Math.abs(option - value) <= tolerance * Math.abs(value)) ?? value;
}

/** Fits sums in the values of the columns, and products in their logs. */
export class FormulaProposer {
  private readonly logs: readonly Float64Array[];
  private readonly ofValues: Correlations;
  private readonly ofLogs: Correlations;

  constructor(private readonly numbers: readonly Numbers[]) {
    this.logs = numbers.map(({ model, values }) =>
      values.map((x) => (x > 0 && model.kind === 'number' ? Math.log(x) : NaN)),
    );
    this.ofValues = new Correlations(
      numbers.map(({ values }) => values),
      SEARCH_ROWS,
    );
    this.ofLogs = new Correlations(this.logs, SEARCH_ROWS);
  }

  propose(column: number, isAllowed: (parent: number) => boolean): Proposal[] {
    const linear = this.ofValues.parentsOf(column, isAllowed);
    const others = linear.length > 0 ? [] : [...this.numbers.keys()].filter(isAllowed);
    return [
      ...linear.flatMap((parents) => this.sums(column, parents)),
      ...others.filter((parent) => this.oftenEqual(column, parent)).map(sameAs),
      ...this.ofLogs.parentsOf(column, isAllowed).flatMap((parents) => this.products(column, parents)),
    ];
  }

  /** Least squares would miss that, if the other rows are far off. A value that is frequent anyway does not count. */
  private oftenEqual(column: number, parent: number): boolean {
    const [{ model, values }, others] = [this.numbers[column], this.numbers[parent].values];
    const rows = Math.min(values.length, EQUAL.rows);
    let equal = 0;
    for (let row = 0; row < rows; row++) if (values[row] === others[row]) equal++;
    return equal / rows >= EQUAL.share + model.peak;
  }

  private sums(column: number, parents: readonly number[]): Proposal[] {
    const fit = this.fit([column, ...parents].map((each) => this.numbers[each].values));
    if (!fit) return [];
    const { step, moments } = this.numbers[column].model;
    const proposal = (weights: number[], isRound: boolean): Proposal => {
      const rest = fit.constantFor(weights);
      const constant = Math.abs(rest) <= Math.max(step / 2, 1e-6 * moments.spread) ? 0 : roundOff(rest, 1e-7);
      return { formula: { kind: 'sum', weights, constant }, parents, isRound };
    };
    const rounded = [0.1, 1e-3].map((tolerance) => fit.weights.map((weight) => roundOff(weight, tolerance)));
    return [...rounded.map((weights) => proposal(weights, true)), proposal(fit.weights, false)];
  }

  private products(column: number, parents: readonly number[]): Proposal[] {
    const fit = this.fit([column, ...parents].map((each) => this.logs[each]));
    if (!fit) return [];
    const proposals: Proposal[] = [];
    const powers = fit.weights.map((weight) => Math.round(2 * weight) / 2);
    if (powers.every((power, i) => power !== 0 && Math.abs(power - fit.weights[i]) < 0.1)) {
      const factor = Math.exp(fit.constantFor(powers));
      for (const constant of new Set([roundOff(factor, 1e-3), roundOff(factor, 1e-6)])) {
        proposals.push({ formula: { kind: 'product', weights: powers, constant }, parents, isRound: true });
      }
    }
    const positives = parents.map((parent) => this.numbers[parent].values.filter((value) => value > 0));
    const isPositive = (parent: number, i: number): boolean =>
      positives[i].length >= NEARLY_ALL * this.numbers[parent].values.filter(Number.isFinite).length;
    if (parents.every(isPositive)) {
      const floors = positives.map((values) => values.reduce((least, value) => Math.min(least, value)));
      const constant = Math.exp(fit.constantFor(fit.weights));
      proposals.push({ formula: { kind: 'ratio', weights: fit.weights, constant, floors }, parents, isRound: false });
    }
    return proposals.filter(({ formula }) => formula.constant > 0 && formula.constant < Infinity);
  }

  /** Least squares for the first column, done again without the rows that it misses by far. */
  private fit([target, ...parents]: readonly Float64Array[]):
    { weights: number[]; constantFor(weights: readonly number[]): number } | undefined {
    const rows = completeRows([target, ...parents], SEARCH_ROWS / 2);
    if (rows.length < 20 + 10 * parents.length) return undefined;
    const rests = (weights: readonly number[]): Float64Array =>
      Float64Array.from(rows, (row) =>
        parents.reduce((rest, parent, i) => rest - weights[i] * parent[row], target[row]),
      );
    const first = rests(regress(target, parents, rows));
    const centre = median(first);
    const misses = first.map((rest) => Math.abs(rest - centre));
    const size = rows.reduce((most, row) => Math.max(most, Math.abs(target[row])), 0);
    const limit = 6 * median(misses) + 1e-7 * size;
    const weights = regress(
      target,
      parents,
      rows.filter((_, i) => misses[i] <= limit),
    ).slice(0, -1);
    if (!weights.every((weight) => Number.isFinite(weight) && weight !== 0)) return undefined;
    return { weights, constantFor: (chosen) => median(rests(chosen)) };
  }
}
