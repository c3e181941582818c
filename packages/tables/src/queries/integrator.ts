// A relation needs the values of its parents. Where one is a gap, or is only known to lie in a region, the column is
// "loose": its values are cut into stretches over which every code stays the same, and each stretch becomes a term.
import type { NumberModel } from '../columns/number-model.js';
import { HAS } from '../features.js';
import type { Relations } from '../relations/relations.js';
import { narrowAll } from './look-ahead.js';
import { contains, type Region, type Regions } from './region.js';
import type { Step } from './steps.js';
import { thin, type Summand } from './thin.js';

/** How many terms to keep for a row. The sum is exact while none is dropped, and is an unbiased estimate beyond that. */
export interface Budget {
  /** From one loose column to the next. */
  readonly carried: number;
  /** In the end. */
  readonly kept: number;
  /** The most stretches to visit on a further try, where few terms turn out to matter. */
  readonly stretches: number;
}

/** How a row's terms came about. */
export interface Effort {
  /** The number of stretches. */
  visited: number;
  /** Whether terms were dropped before the last step, and whether a step then found no value that explains the row. */
  hasDropped: boolean;
  hasMissed: boolean;
}

export const NO_EFFORT: Readonly<Effort> = { visited: 0, hasDropped: false, hasMissed: false };

export type Guesses = ReadonlyMap<number, Float64Array>;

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
export interface Term extends Summand {
  readonly values: Float64Array;
  readonly codes: Float32Array;
  readonly span?: Span;
}

interface Candidate extends Summand {
  readonly term: Term;
  readonly low: number;
  readonly high: number;
  readonly value: number;
}

const GOLDEN = (Math.sqrt(5) - 1) / 2;
/** By step. Their roots are strides that never fall in with each other, which would tie one column's value to another's. */
const PRIMES = [2, 3, 7, 11, 13, 17, 19, 23];
/** The last of several steps keeps so many values for each term, if a forecast reads them. */
const LAST_VALUES = 4;
/** Turns rows into terms. */
export class Integrator {
  /** Evenly spread numbers in (0, 1), which take the place of random ones. */
  private turn = 0;
  private effort = { ...NO_EFFORT };

  constructor(
    private readonly relations: Relations,
    private readonly regions: Regions,
  ) {}

  /** `guesses` has, by variable, the probabilities of its codes given what the row fixes. They pick the terms to keep. */
  expand(
    first: Term,
    steps: readonly Step[],
    guesses: Guesses,
    { carried, kept }: Budget,
    turn: number,
  ): { terms: Term[]; effort: Effort } {
    this.turn = turn;
    this.effort = { ...NO_EFFORT };
    const terms = steps.reduce(
      (earlier, step, position) => {
        const last = step.isRead ? carried * (position > 0 ? LAST_VALUES : 1) : kept;
        const most = position < steps.length - 1 ? carried : last;
        const candidates = this.candidates(earlier, step, guesses, most / earlier.length, true);
        this.effort.hasDropped ||= candidates.length > most && position < steps.length - 1;
        const stride = Math.sqrt(PRIMES[position % PRIMES.length]);
        return thin(candidates, most, this.next(), stride).map((candidate) => this.settle(candidate, step));
      },
      [first],
    );
    return { terms, effort: this.effort };
  }

  private next(): number {
    return (this.turn = (this.turn + GOLDEN) % 1);
  }

  private candidates(
    terms: readonly Term[],
    step: Step,
    guesses: Guesses,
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
        (isSupported ? supported : others).push({
          term,
          low,
          high,
          value,
          log: term.log + log,
          priority,
          isSampled: term.isSampled,
        });
      });
    }
    if (supported.length > 0) return supported;
    this.effort.hasMissed ||= this.effort.hasDropped;
    // As in samples, the reserves count only where nothing else explains the row.
    return isConfined ? this.candidates(terms, step, guesses, room, false) : others;
  }

  /**
   * Visits the stretches of a loose column. One that a later step reads is split further, into about `room` in all.
   * With `isConfined`, those that a known column rules out are passed over.
   */
  private eachPiece(
    row: Float64Array,
    own: Step,
    room: number,
    isConfined: boolean,
    visit: (low: number, high: number, value: number) => void,
  ): void {
    const { links, columns } = this.relations;
    const { column, resolved, isRead } = own;
    const [model, region] = [columns[column], this.regions.get(column)];
    const step = links[column].isContinuous ? 0 : model.step;
    let edges = links[column].cuts(row, column);
    const others = resolved.slice(1).flatMap((child) => {
      const cuts = links[child].cuts(row, column);
      const [least, most] = [Math.min(...cuts) - step, Math.max(...cuts) + step];
      if (isConfined && links[child].confines) edges = edges.filter((cut) => cut >= least && cut <= most);
      return cuts;
    });
    const borders = this.bordersOf(
      Float64Array.from(edges),
      [...others, ...(region?.flat() ?? [])],
      step ? (model as NumberModel) : undefined,
    );
    const all: Region[number][] = [];
    for (let i = 1; i < borders.length; i++) {
      const [from, to] = [borders[i - 1], borders[i]];
      if (to - from > step / 2 && (!region || contains(region, (from + to) / 2))) all.push([from, to]);
    }
    this.effort.visited += all.length;
    const stretches = HAS.links && isConfined ? narrowAll(this.relations, this.regions, row, own, all, step) : all;
    const parts = isRead ? Math.max(1, Math.floor(room / stretches.length)) : 1;
    for (const [from, to] of stretches) {
      const width = to - from;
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

  private settle(
    { term, low, high, value, log, priority, isSampled }: Candidate,
    { column, resolved, isRead }: Step,
  ): Term {
    const [values, codes] = [term.values.slice(), term.codes.slice()];
    values[column] = value;
    for (const each of resolved) this.relations.encodeCell(each, values, codes, 0);
    return { values, codes, log, priority, isSampled, span: { column, low, high, isRead, previous: term.span } };
  }
}

export function spanOf({ span }: Term, column: number): Span | undefined {
  while (span && span.column !== column) span = span.previous;
  return span;
}
