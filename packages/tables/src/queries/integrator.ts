// A relation needs the values of its parents. Where one is a gap, or is only known to lie in a region, the column is
// "loose": its values are cut into stretches over which every code stays the same, and each stretch becomes a term.
import type { NumberModel } from '../columns/number-model.js';
import type { Relations } from '../relations/relations.js';
import { contains, type Regions } from './region.js';

/** How many terms to keep for a row. The sum is exact while none is dropped, and is an unbiased estimate beyond that. */
export interface Budget {
  /** From one loose column to the next. */
  readonly carried: number;
  /** In the end. */
  readonly kept: number;
}

/** The values of a loose column that a term stands for. */
export interface Span {
  readonly column: number;
  readonly low: number;
  readonly high: number;
  /** Whether the term holds only for its own value, since another column was worked out from that. */
  readonly isRead: boolean;
  readonly previous?: Span;
}

/** A row with a value in each loose column. The evidence has the probability Σ exp(`log`) · p(`codes`). */
export interface Term {
  readonly values: Float64Array;
  readonly codes: Float32Array;
  readonly log: number;
  /** The log of a guess at its share of the sum. */
  readonly priority: number;
  readonly span?: Span;
}

export interface Step {
  readonly column: number;
  /** The columns that can be encoded once it has a value, from itself. */
  readonly resolved: readonly number[];
  readonly isRead: boolean;
}

interface Candidate {
  readonly term: Term;
  readonly low: number;
  readonly high: number;
  readonly value: number;
  log: number;
  priority: number;
}

const GOLDEN = (Math.sqrt(5) - 1) / 2;
/** By step. Their roots are strides that never fall in with each other, which would tie one column's value to another's. */
const PRIMES = [2, 3, 7, 11, 13, 17, 19, 23];
/** While no term explains a row, so many times as many are carried, as long as that visits at most so many stretches. */
const RETRY = { factor: 8, stretches: 200_000 };
/** The last of several steps keeps so many values for each term, if a forecast reads them. */
const LAST_VALUES = 4;
/** Terms with less than this share of the guessed sum are not worth a pass through the circuit. */
const NEGLIGIBLE = 1e-8;

/** The steps that give values to the parents of the `known` and `asked` columns, and to the `loose` columns. */
export function planSteps(
  relations: Relations,
  row: Float64Array,
  loose: Iterable<number>,
  asked: readonly number[],
): Step[] {
  const { links, children, columns, linked } = relations;
  const isGap = (column: number): boolean => Number.isNaN(row[column]);
  const open = new Set(loose);
  const openParents = (column: number): void => {
    for (const parent of links[column].parents) if (isGap(parent)) open.add(parent);
  };
  for (const column of linked) if (!isGap(column)) openParents(column);
  for (const column of asked) {
    if (links[column].variables.length > 1) open.add(column);
    openParents(column);
  }
  // The walk over a set reaches what is added on the way.
  for (const column of open) openParents(column);
  if (open.size === 0) return [];
  // A column with few values comes early. The last is fitted to the known ones, and needs room to meet them.
  const sorted = new Set<number>();
  const place = (column: number): void => {
    for (const parent of links[column].parents) if (open.has(parent)) place(parent);
    sorted.add(column);
  };
  [...open].sort((a, b) => columns[a].codes - columns[b].codes || a - b).forEach(place);
  return [...sorted].map((column) => {
    open.delete(column);
    const waits = (child: number): boolean => links[child].parents.some((parent) => open.has(parent));
    const resolved = children[column].filter((child) => !isGap(child) && !waits(child));
    const isRead = children[column].some((child) =>
      isGap(child) ? open.has(child) || asked.includes(child) : waits(child),
    );
    return { column, resolved: [column, ...resolved], isRead };
  });
}

/** Turns rows into terms. */
export class Integrator {
  /** Evenly spread numbers in (0, 1), which take the place of random ones. */
  private turn = 0;
  /** Of the current row: whether terms were dropped, and whether a later step then found none that explains it. */
  private hasDropped = false;
  private hasMissed = false;
  private visited = 0;

  constructor(
    private readonly relations: Relations,
    private readonly regions: Regions,
    private readonly budget: Budget,
  ) {}

  /** `guesses` has, by variable, the probabilities of its codes given what the row fixes. They pick the terms to keep. */
  expand(first: Term, steps: readonly Step[], guesses: ReadonlyMap<number, Float64Array>, turn: number): Term[] {
    this.turn = turn;
    for (let { carried } = this.budget; ; carried *= RETRY.factor) {
      [this.hasDropped, this.hasMissed, this.visited] = [false, false, 0];
      const terms = steps.reduce(
        (earlier, step, position) => {
          const last = step.isRead ? this.budget.carried * (position > 0 ? LAST_VALUES : 1) : this.budget.kept;
          const most = position < steps.length - 1 ? carried : last;
          const candidates = this.candidates(earlier, step, guesses, most / earlier.length, true);
          const stride = Math.sqrt(PRIMES[position % PRIMES.length]);
          return this.thin(candidates, most, stride).map((candidate) => this.settle(candidate, step));
        },
        [first],
      );
      if (!this.hasMissed || this.visited * RETRY.factor > RETRY.stretches) return terms;
    }
  }

  private next(): number {
    return (this.turn = (this.turn + GOLDEN) % 1);
  }

  private candidates(
    terms: readonly Term[],
    step: Step,
    guesses: ReadonlyMap<number, Float64Array>,
    room: number,
    isConfined: boolean,
  ): Candidate[] {
    const { relations } = this;
    const { column, resolved } = step;
    const variables = resolved.flatMap((each) => relations.variablesOf[each]);
    const tables = variables.map((variable) => guesses.get(variable)!);
    const [supported, others]: Candidate[][] = [[], []];
    for (const term of terms) {
      const [row, codes] = [term.values.slice(), term.codes.slice()];
      this.eachPiece(row, step, room, isConfined, (low, high, value) => {
        this.visited++;
        row[column] = value;
        let log = Math.log(high - low || relations.columns[column].resolution);
        let isSupported = true;
        for (const each of resolved) {
          const encoded = relations.encodeCell(each, row, codes, 0, each === column);
          log += encoded.logShare;
          isSupported &&= encoded.isSupported;
        }
        if (!isSupported && supported.length > 0) return;
        let guess = 1;
        for (let i = 0; i < variables.length; i++) guess *= tables[i][codes[variables[i]]] + 1e-12;
        const priority = term.priority + log + Math.log(guess);
        (isSupported ? supported : others).push({ term, low, high, value, log: term.log + log, priority });
      });
    }
    if (supported.length > 0) return supported;
    this.hasMissed ||= this.hasDropped;
    // As in samples, the reserves count only where nothing else explains the row.
    return isConfined ? this.candidates(terms, step, guesses, room, false) : others;
  }

  /**
   * Visits the stretches of a loose column. One that a later step reads is split further, into about `room` in all.
   * With `isConfined`, those that a known column rules out are passed over.
   */
  private eachPiece(
    row: Float64Array,
    { column, resolved, isRead }: Step,
    room: number,
    isConfined: boolean,
    visit: (low: number, high: number, value: number) => void,
  ): void {
    const { links, columns } = this.relations;
    const [model, region] = [columns[column], this.regions.get(column)];
    const step = links[column].isContinuous ? 0 : model.step;
    let own = links[column].cuts(row, column);
    const others = resolved.slice(1).flatMap((child) => {
      const cuts = links[child].cuts(row, column);
      const [least, most] = [Math.min(...cuts) - step, Math.max(...cuts) + step];
      if (isConfined && links[child].confines) own = own.filter((cut) => cut >= least && cut <= most);
      return cuts;
    });
    const borders = this.bordersOf(
      Float64Array.from(own),
      [...others, ...(region?.flat() ?? [])],
      step ? (model as NumberModel) : undefined,
    );
    const parts = isRead ? Math.max(1, Math.floor(room / borders.length)) : 1;
    for (let i = 1; i < borders.length; i++) {
      const [from, width] = [borders[i - 1], borders[i] - borders[i - 1]];
      if (width <= step / 2 || (region && !contains(region, from + width / 2))) continue;
      const values = step ? Math.round(width / step) : Infinity;
      for (let part = 0, count = Math.min(parts, values), low = from; part < count; part++) {
        const fraction = (part + 1) / count;
        const high = from + width * (step ? Math.round(fraction * values) / values : fraction);
        const value = low + (high - low) * (isRead || step ? 0.001 + 0.998 * this.next() : 0.5);
        visit(low, high, step ? model.snap(value) : value);
        low = high;
      }
    }
    if (model.step) return;
    for (const atom of links[column].atoms?.(row) ?? []) if (!region || contains(region, atom)) visit(atom, atom, atom);
  }

  /** All the cuts in order. Those of other links and of the region are moved to the borders of the grid, if there is one. */
  private bordersOf(own: Float64Array, others: readonly number[], gridded: NumberModel | undefined): Float64Array {
    if (others.length === 0) return own;
    const finite = others.filter(Number.isFinite);
    const borders = new Float64Array(own.length + finite.length);
    borders.set(own);
    borders.set(gridded?.spelling ? finite.map((cut) => gridded.borderAbove(cut)) : finite, own.length);
    return borders.sort();
  }

  /**
   * Keeps the heavy candidates, and an even sample of the light ones in their place (Fearnhead and Clifford, 2003).
   * Each term's sample starts a `stride` further on. Else terms of like weight would all keep the same quantile.
   */
  private thin(all: readonly Candidate[], most: number, stride: number): Candidate[] {
    const top = all.reduce((highest, { priority }) => Math.max(highest, priority), -Infinity);
    const candidates = all.filter(({ priority }) => priority - top > Math.log(NEGLIGIBLE));
    if (candidates.length <= most) return candidates;
    const weights = Float64Array.from(candidates, ({ priority }) => Math.exp(priority - top));
    let threshold = Infinity;
    for (let known = -1; ;) {
      let [heavy, light] = [0, 0];
      for (let i = 0; i < weights.length; i++) {
        if (weights[i] >= threshold) heavy++;
        else light += weights[i];
      }
      if (heavy <= known || heavy >= most) break;
      [known, threshold] = [heavy, light / (most - heavy)];
    }
    this.hasDropped = true;
    let start = this.next();
    let owed = start;
    return candidates.filter((candidate, i) => {
      if (i > 0 && candidate.term !== candidates[i - 1].term) owed = start = (start + stride) % 1;
      const chance = weights[i] / threshold;
      if (chance >= 1) return true;
      if ((owed -= chance) > 0) return false;
      owed++;
      candidate.log -= Math.log(chance);
      candidate.priority -= Math.log(chance);
      return true;
    });
  }

  private settle({ term, low, high, value, log, priority }: Candidate, { column, resolved, isRead }: Step): Term {
    const [values, codes] = [term.values.slice(), term.codes.slice()];
    values[column] = value;
    for (const each of resolved) this.relations.encodeCell(each, values, codes, 0);
    return { values, codes, log, priority, span: { column, low, high, isRead, previous: term.span } };
  }
}

export function spanOf({ span }: Term, column: number): Span | undefined {
  while (span && span.column !== column) span = span.previous;
  return span;
}
