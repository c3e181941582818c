import { RandomStream } from '@tensorweave/host';
import type { NumberSpec } from '../../columns/number-model.js';
import { evaluate, placementOf, residualOf, type FormulaSpec } from '../../relations/formula-link.js';
import type { OrderSpec } from '../../relations/rules.js';
import { chooseBins } from '../choose-bins.js';
import type { Numbers } from './find-orders.js';
import { FormulaProposer, sameAs, SEARCH_ROWS, type Proposal } from './propose-formulas.js';
import { completeRows } from './regress.js';

/** In nats. The hidden trees capture a looser tie as well, and keep the column's own shape. */
const LEAST_GAIN = 0.8;
/** Two numbers that only share their groups line up too, so a formula must tell more than the groups do. */
const LEAST_LEAD = 0.4;
/** In nats for all the rows together. The best of many formulas looks good on few rows by chance. */
const DOUBT = 60;
const COST_OF_PARENT = 0.15;
const BONUS_IF_ROUND = 0.05;
/** A formula blurs a frequent value of its column. A loose one is not worth that from the first share on, a sharp one from the second. */
const FREQUENT = { loose: 0.04, sharp: 0.1 };
/**
 * Each formula that is no law makes rows with gaps slower to answer. A table that has more of them than this is full of
 * smooth ties, which the Gaussian mixture follows better, so it keeps only those that are mostly exact or keep an order.
 */
const MOST_LOOSE_FORMULAS = 6;
/** Columns with fewer bins are left to the hidden trees. */
const LEAST_CODES = 6;

interface Candidate extends Proposal {
  readonly column: number;
  readonly isLaw: boolean;
  /** Whether it tells more than a Gaussian could. */
  readonly isSharp: boolean;
  readonly merit: number;
}

/** The entropy of values that are known to `width`, from the spacings between them. */
function entropyOf(values: Float64Array, width: number): number {
  const sorted = values.toSorted();
  const count = sorted.length;
  const reach = Math.ceil(Math.sqrt(count) / 3);
  let sum = 0;
  for (let start = 0, end = 1; start < count; start = end++) {
    while (end < count && sorted[end] - sorted[start] < width / 2) end++;
    const [from, to] =
      end - start >= reach ? [start, end - 1] : [Math.max(start - reach, 0), Math.min(end - 1 + reach, count - 1)];
    sum += (end - start) * Math.log(((sorted[to] - sorted[from] + width) * count) / (to - from + 1));
  }
  return sum / count;
}

/** Chooses, best first, the formulas that make their columns much easier to tell, and that form no circle. */
export class FormulaSearch {
  private readonly proposer: FormulaProposer;
  private readonly chosen = new Map<number, Candidate>();

  constructor(
    private readonly numbers: readonly Numbers[],
    private readonly orders: readonly OrderSpec[],
    /** In nats, the most that any category tells of a column. */
    private readonly toldByCategories: (name: string) => number,
  ) {
    this.proposer = new FormulaProposer(numbers);
  }

  /** The columns in `taken` have a relation already, or must stay as they are. */
  run(taken: ReadonlySet<string>): FormulaSpec[] {
    const { numbers, chosen } = this;
    const open = [...numbers.keys()].filter(
      (i) => !taken.has(numbers[i].model.name) && numbers[i].model.codes >= LEAST_CODES,
    );
    let waiting = open.flatMap((column) => this.bestFor(column) ?? []);
    for (let loose = 0; waiting.length > 0 && loose <= MOST_LOOSE_FORMULAS;) {
      const best = waiting.reduce((top, each) => (each.merit > top.merit ? each : top));
      waiting = waiting.filter((each) => each !== best);
      if (this.canJoin(best.column, best)) {
        chosen.set(best.column, best);
        loose += Number(!best.isLaw);
      } else waiting.push(...[this.bestFor(best.column) ?? []].flat());
    }
    const all = [...chosen.values()];
    const isSmooth = all.filter(({ isLaw }) => !isLaw).length > MOST_LOOSE_FORMULAS;
    return all.filter(({ isSharp }) => isSharp || !isSmooth).map((candidate) => this.specOf(candidate));
  }

  private reads(column: number, other: number): boolean {
    return column === other || (this.chosen.get(column)?.parents.some((parent) => this.reads(parent, other)) ?? false);
  }

  /** A ratio's column is rounded only at the end, which a law over it could not bear. */
  private canJoin(column: number, { parents, formula }: Proposal): boolean {
    const feedsLaw = [...this.chosen.values()].some((other) => other.isLaw && other.parents.includes(column));
    return !parents.some((parent) => this.reads(parent, column)) && !(formula.kind === 'ratio' && feedsLaw);
  }

  private bestFor(column: number): Candidate | undefined {
    const { numbers } = this;
    const differences = this.orders
      .filter((order) => order.column === numbers[column].model.name)
      .map(({ other }) => numbers.findIndex(({ model }) => model.name === other))
      .map(sameAs);
    return [...differences, ...this.proposer.propose(column, (parent) => !this.reads(parent, column))]
      .filter((proposal) => this.canJoin(column, proposal))
      .flatMap((proposal) => this.judge(column, proposal, differences.includes(proposal)) ?? [])
      .reduce<Candidate | undefined>((top, each) => (top && top.merit >= each.merit ? top : each), undefined);
  }

  private judge(column: number, proposal: Proposal, keepsOrder: boolean): Candidate | undefined {
    const { model } = this.numbers[column];
    const { values, residuals, meanLogScale, exact } = this.residuals(column, proposal, SEARCH_ROWS);
    if (values.length < 30) return undefined;
    const isRatio = proposal.formula.kind === 'ratio';
    const tolerance = this.toleranceOf(column);
    const isLaw = exact === 1 && this.residuals(column, proposal, Infinity).exact === 1;
    const width = isRatio ? 1e-9 : model.step ? 1 : tolerance;
    const gain = entropyOf(values, model.step || tolerance) - entropyOf(residuals, width) - meanLogScale;
    const parents = proposal.parents.map((parent) => this.numbers[parent].model);
    const { length } = parents;
    // It tells nothing where a parent is a gap.
    const usable = Math.min(1, ...parents.map(({ count }) => count / model.count));
    const merit =
      usable * gain - COST_OF_PARENT * (length - 1) - DOUBT / values.length + BONUS_IF_ROUND * Number(proposal.isRound);
    // Of the ways to write a law, a total reads best.
    const minuses = proposal.formula.weights.filter((weight) => weight < 0).length;
    if (isLaw)
      return gain > LEAST_GAIN
        ? { ...proposal, column, isLaw, isSharp: true, merit: 1000 - 10 * minuses - length + gain / 100 }
        : undefined;
    const isSharp = exact >= 0.5 || (keepsOrder && gain > 2 * LEAST_GAIN);
    const inheritsPeak = parents.every(({ peak }) => 2 * peak > model.peak);
    const keepsShape = isSharp ? inheritsPeak || model.peak < FREQUENT.sharp : model.peak < FREQUENT.loose;
    const beatsCategories = (): boolean => merit >= this.toldByCategories(model.name) + LEAST_LEAD;
    return merit >= LEAST_GAIN && keepsShape && (isSharp || beatsCategories())
      ? { ...proposal, column, isLaw, isSharp, merit }
      : undefined;
  }

  /** The largest residual that counts as none. Without a grid it allows for numbers that were written with few digits. */
  private toleranceOf(column: number): number {
    const { step, range, moments } = this.numbers[column].model;
    return step ? 0 : Math.min(3e-7 * Math.max(...range.map(Math.abs)), 1e-4 * moments.spread);
  }

  private residuals(
    column: number,
    { formula, parents }: Proposal,
    most: number,
  ): { values: Float64Array; residuals: Float64Array; meanLogScale: number; exact: number } {
    const { model, values: own } = this.numbers[column];
    const inputs = parents.map((parent) => this.numbers[parent].values);
    const rows = completeRows([own, ...inputs], most);
    const [stream, cells, positions] = [new RandomStream(0), new Float64Array(parents.length), [...parents.keys()]];
    // A ratio spreads each value over its step, so that it has a density.
    const blur = formula.kind === 'ratio' ? model.step : 0;
    // A result halfway between two values of the grid may have been rounded either way.
    const reach = formula.kind === 'ratio' ? -1 : this.toleranceOf(column) + model.step * 0.500001;
    let [logScales, exact] = [0, 0];
    const residuals = new Float64Array(rows.length).map((_, i) => {
      for (let parent = 0; parent < inputs.length; parent++) cells[parent] = inputs[parent][rows[i]];
      const result = evaluate(formula, positions, cells);
      const placement = placementOf(formula, model, result);
      if (Math.abs(own[rows[i]] - result) <= reach) exact++;
      logScales += Math.log(placement.scale);
      return residualOf(formula, model, placement, own[rows[i]] + (blur && blur * (stream.uniform() - 0.5)));
    });
    return {
      values: Float64Array.from(rows, (row) => own[row]),
      residuals,
      meanLogScale: logScales / rows.length,
      exact: exact / rows.length,
    };
  }

  private specOf(candidate: Candidate): FormulaSpec {
    const { column, formula, parents, isLaw } = candidate;
    const { model } = this.numbers[column];
    const { residuals } = this.residuals(column, candidate, Infinity);
    const tolerance = formula.kind === 'ratio' ? 1e-9 : this.toleranceOf(column);
    const stream = new RandomStream(0);
    // Without a grid no residual may stand alone, since rounding would miss it.
    const blurred = residuals.map((residual) => residual + tolerance * (2 * stream.uniform() - 1));
    const residual: Pick<NumberSpec, 'bins' | 'grid'> =
      isLaw && tolerance > 0
        ? { bins: { low: [-tolerance], high: [tolerance], shares: [1], count: model.count } }
        : chooseBins(blurred, model.count, { limits: isLaw ? [0] : [] });
    return {
      ...formula,
      column: model.name,
      parents: parents.map((parent) => this.numbers[parent].model.name),
      isLaw,
      residual,
    };
  }
}
