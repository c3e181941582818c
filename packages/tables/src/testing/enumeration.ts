// The answers to every kind of question by brute force, from nothing but the scores of complete rows.
import { Table } from '@tensorweave/host';
import type { TableModel } from '../inference.js';
import { sum } from './shop.js';

type Value = string | number;
export type Row = Record<string, Value | null>;
/** A column's values in order, or an interval to integrate over. */
export type Domain = Value[] | { low: number; high: number };

export interface Space {
  domains: Record<string, Domain>;
  /** What samples keep beyond the distribution. */
  keeps?: (row: Record<string, Value>) => boolean;
  /** A column that is always given, since no complete row tells of the rows that have no value there. */
  present?: string;
}

const DRAWS = 1000;
/** By the number of intervals, the points on each. */
const POINTS = [0, 4000, 200];

export const range = (low: number, high: number) => Array.from({ length: high - low + 1 }, (_, i) => low + i);
const numberOf = (value: unknown) => (typeof value === 'string' ? Date.parse(value) / 864e5 : Number(value));

/** Rows by column, with a weight each. */
class Weighted {
  readonly total: number;

  constructor(
    readonly cells: Record<string, Value[]>,
    readonly weights: Float64Array,
  ) {
    this.total = sum(weights);
  }

  given(holds: (row: number) => boolean) {
    return new Weighted(
      this.cells,
      this.weights.map((weight, row) => (weight > 0 && holds(row) ? weight : 0)),
    );
  }

  /** Each value of a column with its probability. */
  marginal(name: string) {
    const chances = new Map<Value, number>();
    this.cells[name].forEach((value, row) =>
      chances.set(value, (chances.get(value) ?? 0) + this.weights[row] / this.total),
    );
    return [...chances];
  }
}

function complete(model: TableModel, domains: Space['domains'], given: Row) {
  const names = Object.keys(domains);
  const points = POINTS[names.filter((name) => given[name] === null && !Array.isArray(domains[name])).length];
  let volume = 1;
  const axes = names.map((name): Value[] => {
    const domain = domains[name];
    if (given[name] !== null) return [given[name]];
    if (Array.isArray(domain)) return domain;
    const width = (domain.high - domain.low) / points;
    volume *= width;
    return range(1, points).map((i) => domain.low + (i - 0.5) * width);
  });
  const length = axes.reduce((count, axis) => count * axis.length, 1);
  let stride = length;
  const cells = Object.fromEntries(
    axes.map((axis, i) => {
      const own = (stride /= axis.length);
      return [names[i], Array.from({ length }, (_, row) => axis[Math.floor(row / own) % axis.length])];
    }),
  );
  return new Weighted(
    cells,
    model.score(new Table(cells)).map((log) => volume * Math.exp(log)),
  );
}

/** The largest errors: in nats for scores, in the column's standard deviations for means, and else in probability. */
export interface Errors {
  score: number;
  probability: number;
  quantile: number;
  mean: number;
  fill: number;
  /** In standard errors of a share of the draws. */
  draws: number;
}

/** Asks every question of `row` with each set of its columns hidden. */
export function compareWithEnumeration(model: TableModel, { domains, keeps, present }: Space, rows: Row[]): Errors {
  const errors = { score: 0, probability: 0, quantile: 0, mean: 0, fill: 0, draws: 0 };
  const note = (kind: keyof Errors, error: number) => (errors[kind] = Math.max(errors[kind], Math.abs(error)));
  const names = Object.keys(domains);
  const isCategory = (name: string) => model.columns.find((column) => column.name === name)!.categories !== undefined;
  const spreads = Object.fromEntries(names.map((name) => [name, model.query(name).stddev!]));

  /** About half of a column's values under `truth`: a range of numbers, or every other category. */
  function halfOf(truth: Weighted, name: string) {
    const chances = truth.marginal(name);
    if (isCategory(name)) {
      const ranked = chances.sort((a, b) => b[1] - a[1]).map(([value]) => value);
      const oneOf = ranked.filter((_, i) => i % 2 === 0);
      return { bounds: { oneOf }, holds: (value: Value) => oneOf.includes(value) };
    }
    let below = 0;
    const [middle] = chances.find(([, chance]) => (below += chance) >= 0.45)!;
    // Between two points of an integral, so that each stands for values on one side.
    const next = Array.isArray(domains[name]) ? undefined : chances.find(([value]) => value > middle)?.[0];
    const atMost = next === undefined ? middle : (Number(middle) + Number(next)) / 2;
    return { bounds: { atMost }, holds: (value: Value) => value <= atMost };
  }

  function checkColumn(truth: Weighted, name: string, evidence: { given: Row; where?: object }) {
    const [chances, answer] = [truth.marginal(name), model.query(name, evidence as object)];
    const chanceOf = (holds: (value: Value) => boolean) => sum(chances.map(([value, p]) => (holds(value) ? p : 0)));
    const missed = (level: number, value: Value) =>
      Math.max(0, chanceOf((each) => each < value) - level, level - chanceOf((each) => each <= value));
    const filled = (estimate: 'mean' | 'median') => model.impute(evidence.given, { estimate })[name] as Value;
    const { bounds, holds } = halfOf(truth, name);
    note('probability', model.probability({ [name]: bounds }, evidence as object) - chanceOf(holds));
    if (answer.probabilities) {
      for (const [value, chance] of chances) note('probability', answer.probabilities[value] - chance);
      const best = Math.max(...chances.map(([, chance]) => chance));
      if (!evidence.where) note('fill', best - new Map(chances).get(filled('mean'))!);
      return;
    }
    const mean = sum(chances.map(([value, chance]) => chance * numberOf(value)));
    const spread = Math.sqrt(sum(chances.map(([value, chance]) => chance * (numberOf(value) - mean) ** 2)));
    // A date is rounded to its day.
    const off = (value: Value) => Math.max(0, Math.abs(numberOf(value) - mean) - (answer.kind === 'date' ? 0.5 : 0));
    note('mean', off(answer.mean) / spreads[name]);
    note('mean', (answer.stddev ** 2 - spread ** 2) / spreads[name] ** 2);
    for (const [level, value] of Object.entries<Value>(answer.quantiles))
      note('quantile', missed(Number(level), value));
    if (evidence.where) return;
    note('fill', off(filled('mean')) / spreads[name]);
    if (Object.values(evidence.given).filter((value) => value === null).length === 1)
      note('fill', missed(0.5, filled('median')));
  }

  /** Each gap alone and each pair of them, by halves. */
  function checkDraws(all: Weighted, gaps: string[], drawn: Record<string, unknown>[]) {
    const rowOf = (row: number) => Object.fromEntries(names.map((name) => [name, all.cells[name][row]]));
    const truth = keeps ? all.given((row) => keeps(rowOf(row))) : all;
    const halves = gaps.map((name) => ({ name, holds: halfOf(truth, name).holds }));
    halves.forEach((first, i) => {
      for (const second of halves.slice(i)) {
        const both = (cell: (name: string) => Value) => [first, second].every(({ name, holds }) => holds(cell(name)));
        const chance = truth.given((row) => both((name) => truth.cells[name][row])).total / truth.total;
        const share = drawn.filter((row) => both((name) => row[name] as Value)).length / drawn.length;
        note('draws', (share - chance) / Math.sqrt(Math.max(chance * (1 - chance), 0.01) / drawn.length));
      }
    });
  }

  for (let mask = 1; mask < 2 ** names.length; mask++) {
    const gaps = names.filter((_, i) => mask & (1 << i));
    if (gaps.includes(present!)) continue;
    const given = { ...rows[mask % rows.length], ...Object.fromEntries(gaps.map((name) => [name, null])) };
    const truth = complete(model, domains, given);
    note('score', model.score(given)[0] - Math.log(truth.total));
    for (const name of gaps) checkColumn(truth, name, { given });
    checkDraws(truth, gaps, model.sample({ count: DRAWS, given, seed: mask }));
    checkDraws(truth, gaps, model.impute(Array(DRAWS / 5).fill(given), { estimate: 'draw', seed: mask }));
    for (const bounded of gaps.length === names.length ? gaps : gaps.slice(1)) {
      const { bounds, holds } = halfOf(truth, bounded);
      const [within, where] = [truth.given((row) => holds(truth.cells[bounded][row])), { [bounded]: bounds }];
      for (const name of gaps) checkColumn(within, name, { given, where });
      checkDraws(within, gaps, model.sample({ count: DRAWS, given, where, seed: mask }));
    }
  }
  return errors;
}
