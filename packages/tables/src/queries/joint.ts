import { CircuitError, show, type Rows } from '@tensorweave/circuit-core/internal/inference';
import { HAS } from '../features.js';
import type { Link } from '../relations/link.js';
import { rowOf, type Relations, type ValueRows } from '../relations/relations.js';
import { normaliseLogs } from '../structures/components.js';
import { pickRows, type Structure } from '../structures/structure.js';
import { Forecast } from './forecast.js';
import { Integrator, NO_EFFORT, spanOf, type Budget, type Term } from './integrator.js';
import { refine, type Attempt, type Weighed } from './refine.js';
import { weightsIn, type Regions } from './region.js';
import { planSteps, type Step } from './steps.js';

/** For a row among many, for a row's score, and for a question on its own. */
export const BUDGETS = {
  row: { carried: 16, kept: 24, stretches: 100_000 },
  score: { carried: 32, kept: 512, stretches: 100_000 },
  question: { carried: 1024, kept: 16_384, stretches: 2_000_000 },
} satisfies Record<string, Budget>;

const NO_REGIONS: Regions = new Map();
const ROWS_AT_ONCE = 512;

export interface Request {
  readonly budget: Budget;
  /** Where the gaps of some columns are known to lie. Only for a single row. */
  readonly regions?: Regions;
  /** The gaps of a row whose distributions will be asked for. */
  asked?(row: number): readonly number[];
  /** From 0 to 1, to keep other terms than usual. */
  turn?(): number;
}

type ForecastRequest = Request & Required<Pick<Request, 'asked'>> & { meansOnly?: boolean };
type OnForecasts = (row: number, forecasts: readonly Forecast[]) => void;

/** The terms of some rows. Those of the i-th lie from `starts[i]` to `starts[i + 1]`. */
export interface Expansion {
  readonly terms: readonly Term[];
  readonly starts: readonly number[];
  readonly codes: Rows;
  /** Each term's share of its row. */
  readonly shares: Float64Array;
  /** By row, the log of the sum of its terms. It is left out for a row without loose columns or regions. */
  readonly logs: Float64Array;
  /** What to ask about the terms. It has the regions that no step has taken care of. */
  readonly structure: Structure;
}

/** Adds a term to the forecast if the circuit need not be asked about it, and tells whether it did. */
function addFixed(forecast: Forecast, link: Link, term: Term, share: number): boolean {
  const span = spanOf(term, link.column);
  const placement = span ? undefined : link.place(term.values);
  if (span) forecast.addStretch(span.low, span.high, share);
  else if (!placement) forecast.addOverall(share);
  else if (link.isLaw) forecast.addValue(placement.offset, share);
  else return false;
  return true;
}

function rowsThatLackParents(relations: Relations, { values }: ValueRows): number[] {
  const { linked, links } = relations;
  const rows = new Set<number>();
  for (const column of linked) {
    for (const parent of links[column].parents) {
      const [own, theirs] = [values[column], values[parent]];
      for (let row = 0; row < own.length; row++)
        if (relations.isOpen(parent, theirs[row]) && own[row] === own[row]) rows.add(row);
    }
  }
  return [...rows];
}

/** A model's distribution over rows: its structure, seen through its relations. */
export class Joint {
  /** `guide` is a quick part of `structure`, which guesses at the terms that matter. */
  constructor(
    readonly relations: Relations,
    readonly structure: Structure,
    private readonly guide: Structure = structure,
  ) {}

  /** Each row's log-density, with its gaps summed out. */
  score(run: ValueRows): Float64Array {
    return this.encodeAndScore(run).scores;
  }

  /** With the codes of the variables, which scoring works out. */
  encodeAndScore(run: ValueRows): { codes: Rows; scores: Float64Array } {
    const { relations } = this;
    const scores = new Float64Array(run.codes.rows);
    const codes = relations.encode(run, scores);
    const logs = this.structure.logProb(codes);
    if (HAS.links) {
      this.expand(run, codes, rowsThatLackParents(relations, run), { budget: BUDGETS.score }, (rows, expansion) =>
        rows.forEach((row, i) => (logs[row] = expansion.logs[i])),
      );
    }
    for (let row = 0; row < scores.length; row++) scores[row] += logs[row];
    return { codes, scores };
  }

  /** The codes that the rows' values fix. A column that is known to lie somewhere has a value too. */
  codesOf(run: ValueRows, where = NO_REGIONS): Rows {
    const codes = this.relations.encode(run);
    if (HAS.gapVariables)
      for (const [column, variable] of this.relations.gapVariables) if (where.has(column)) codes.data[variable] = 0;
    return codes;
  }

  /** The log-probability that the gaps of one row lie in the regions, plus an amount that depends only on the evidence. */
  logMass(run: ValueRows, where: Regions, regions = where): number {
    const codes = this.codesOf(run, where);
    let log = NaN;
    this.expand(run, codes, [0], { budget: BUDGETS.question, regions }, (_, { logs }) => ([log] = logs));
    return Number.isNaN(log) ? this.structure.logProb(codes)[0] : log;
  }

  /** Gives `visit` the distribution of each gap that is asked about, row by row. With `meansOnly`, less is kept of numbers. */
  forecast(run: ValueRows, request: ForecastRequest, visit: OnForecasts): void {
    const { links, linked } = this.relations;
    const asked = Array.from({ length: run.codes.rows }, (_, row) => request.asked(row));
    if (!HAS.links || linked.length === 0) return this.forecastTogether(run, request, asked, visit);
    // A gap that makes columns loose may need more terms than the budget has, so the others are answered without it.
    const loosens = (row: number, column: number): boolean =>
      links[column].variables.length > 1 ||
      links[column].parents.some((parent) => this.relations.isOpen(parent, run.values[parent][row]));
    const [first, second] = [true, false].map((side) =>
      asked.map((list, row) => list.filter((column) => loosens(row, column) === side)),
    );
    const earlier: (readonly Forecast[])[] = [];
    this.forecastTogether(run, request, first, (row, forecasts) => {
      if (second[row].length > 0) earlier[row] = forecasts;
      else visit(row, forecasts);
    });
    this.forecastTogether(run, request, second, (row, forecasts) => {
      if (!earlier[row]) return visit(row, forecasts);
      const byColumn = new Map([...earlier[row], ...forecasts].map((each) => [each.column, each]));
      visit(
        row,
        asked[row].map((column) => byColumn.get(column)!),
      );
    });
  }

  private forecastTogether(
    run: ValueRows,
    request: ForecastRequest,
    asked: readonly (readonly number[])[],
    visit: OnForecasts,
  ): void {
    const { links, columns } = this.relations;
    const wanted = asked.flatMap((list, row) => (list.length > 0 ? row : []));
    if (wanted.length === 0) return;
    this.expand(
      run,
      this.codesOf(run, request.regions),
      wanted,
      { ...request, asked: (row) => asked[row] },
      (rows, expansion) => {
        const { terms, starts, shares, codes, logs, structure } = expansion;
        if (request.regions && logs[0] === -Infinity) throw this.impossible(request.regions);
        // By term and column, the forecast that waits for the column's variable.
        const waiting = new Map<number, Forecast>();
        const forecasts = rows.map((row, i) =>
          asked[row].map((column) => {
            const forecast = new Forecast(column, columns[column], request.meansOnly ?? false);
            for (let t = starts[i]; t < starts[i + 1]; t++) {
              if (HAS.terms && addFixed(forecast, links[column], terms[t], shares[t])) continue;
              if (shares[t] > 0) waiting.set(t * codes.columns + column, forecast);
            }
            return forecast;
          }),
        );
        if (waiting.size > 0) {
          structure.conditionals(
            codes,
            (t, variable) => waiting.has(t * codes.columns + variable),
            (t, column, conditional, weight) => {
              const link = links[column];
              const forecast = waiting.get(t * codes.columns + column)!;
              const region = request.regions?.get(column);
              if (HAS.links && link.parents.length > 0)
                forecast.addResidual(conditional, link.variables[0], link.place(terms[t].values)!, weight * shares[t]);
              else if (region) forecast.addWithin(conditional, region, weight * shares[t]);
              else forecast.addCodes(conditional, weight * shares[t]);
            },
          );
        }
        rows.forEach((row, i) => visit(row, forecasts[i]));
      },
    );
  }

  /** Lends `visit` the terms of the listed rows, some rows at a time. `codes` are what the rows' values fix. */
  expand(
    run: ValueRows,
    codes: Rows,
    listed: readonly number[],
    request: Request,
    visit: (rows: readonly number[], expansion: Expansion) => void,
  ): void {
    const { relations } = this;
    const { regions = NO_REGIONS } = request;
    const loose = [...regions.keys()].filter((column) => !this.structure.weighted || relations.linked.includes(column));
    for (let start = 0; start < listed.length; start += ROWS_AT_ONCE) {
      const rows = listed.slice(start, start + ROWS_AT_ONCE);
      const values = rows.map((row) => rowOf(run.values, row));
      const isPlain = relations.linked.length === 0 && regions.size === 0;
      const plans = rows.map((row, i) =>
        HAS.terms && !isPlain ? planSteps(relations, values[i], loose, request.asked?.(row) ?? []) : [],
      );
      const structure = this.within(regions, plans[0]);
      try {
        visit(rows, this.weigh(values, pickRows(codes, rows), plans, structure, request));
      } finally {
        if (structure !== this.structure) structure.dispose();
      }
    }
  }

  /** The error for conditions that leave no row. */
  impossible(regions: Regions): CircuitError {
    const names = Array.from(regions.keys(), (column) => show(this.relations.columns[column].name)).join(' and ');
    return new CircuitError(`The model has no row that meets the conditions on ${names}. Loosen them.`);
  }

  private within(regions: Regions, steps: readonly Step[]): Structure {
    const left = [...regions].filter(([column]) => !steps.some((step) => step.column === column));
    if (left.length === 0) return this.structure;
    const { columns } = this.relations;
    return this.structure.weighted!(
      new Map(left.map(([column, region]) => [column, weightsIn(region, columns[column])])),
    );
  }

  private weigh(
    values: readonly Float64Array[],
    fixed: Rows,
    plans: readonly Step[][],
    structure: Structure,
    { regions = NO_REGIONS, budget, turn }: Request,
  ): Expansion {
    const width = fixed.columns;
    const guesses = HAS.terms ? guess(this.relations, this.guide, fixed, plans) : [];
    const integrator = HAS.terms ? new Integrator(this.relations, regions) : undefined;
    const turns = plans.map(() => turn?.() ?? 0);
    const expand = (i: number, own: Budget): Omit<Attempt, 'logs'> => {
      const first = { values: values[i], codes: fixed.data.subarray(i * width, (i + 1) * width), log: 0, priority: 0 };
      return integrator?.expand(first, plans[i], guesses[i], own, turns[i]) ?? { terms: [first], effort: NO_EFFORT };
    };
    const logsOf = (some: readonly Term[]): Float64Array =>
      some.length > 0 ? structure.logProb(rowsOf(some, width)).map((log, t) => log + some[t].log) : new Float64Array(0);
    const isWeighed = (i: number): boolean => plans[i].length > 0 || regions.size > 0;

    const tried = plans.map((_, i) => expand(i, budget));
    const all = logsOf(tried.flatMap(({ terms }, i) => (isWeighed(i) ? terms : [])));
    let end = 0;
    const rows = tried.map((first, i): Weighed => {
      if (!isWeighed(i)) return { terms: first.terms, logs: Float64Array.of(1) };
      const weighed = { ...first, logs: all.subarray(end, (end += first.terms.length)) };
      const attempt = (own: Budget): Attempt => {
        const next = expand(i, own);
        return { ...next, logs: logsOf(next.terms) };
      };
      return HAS.links ? refine(weighed, budget, attempt, turns[i]) : weighed;
    });
    const terms = rows.flatMap((row) => row.terms);
    const [starts, shares, codes] = [[0], new Float64Array(terms.length), rowsOf(terms, width)];
    rows.forEach((row, i) => (shares.set(row.logs, starts[i]), starts.push(starts[i] + row.terms.length)));
    const logs = Float64Array.from(plans, (_, i) => {
      if (!isWeighed(i)) return NaN;
      const own = shares.subarray(starts[i], starts[i + 1]);
      return own.some((log) => log > -Infinity) ? normaliseLogs(own) : -Infinity;
    });
    return { terms, starts, codes, shares, logs, structure };
  }
}

function rowsOf(terms: readonly Term[], columns: number): Rows {
  const data = new Float32Array(terms.length * columns);
  terms.forEach((term, t) => data.set(term.codes, t * columns));
  return { data, rows: terms.length, columns };
}

/** By row and variable, the probabilities of the codes that the row's steps will set. */
function guess(
  { variablesOf }: Relations,
  guide: Structure,
  fixed: Rows,
  plans: readonly Step[][],
): Map<number, Float64Array>[] {
  const rows = plans.flatMap((steps, row) => (steps.length > 0 ? row : []));
  const wanted = rows.map((row) => plans[row].flatMap(({ resolved }) => resolved.flatMap((each) => variablesOf[each])));
  const guesses: Map<number, Float64Array>[] = [];
  if (rows.length === 0) return guesses;
  guide.conditionals(
    pickRows(fixed, rows),
    (i, variable) => wanted[i].includes(variable),
    (i, variable, conditional) => (guesses[rows[i]] ??= new Map()).set(variable, conditional.probabilities().slice()),
  );
  return guesses;
}
