import { CircuitError } from '@tensorweave/circuit-core';
import { show } from '@tensorweave/circuit-core/internal';
import { readNumeral, readPlainNumber, type DecimalMark } from '@tensorweave/host/internal';
import type { Category } from '../columns/category-model.js';
import { NumberModel, type NumberSpec } from '../columns/number-model.js';
import type { DateRules } from '../spelling/dates.js';
import { isGapMark, isGapWord } from '../spelling/gap-markers.js';
import { hasShortYear, learnDateFormat } from '../spelling/learn-dates.js';
import { learnNumberStyle } from '../spelling/learn-numbers.js';
import { amountsOf, decimalOf } from '../spelling/number-style.js';
import { spellingOf, type Spelling, type SpellingSpec } from '../spelling/spelling.js';
import { chooseBins, tally } from './choose-bins.js';
import type { ColumnProfile } from './profile.js';
import { findStandIns, findWild, looksChosen } from './stray-values.js';

/** Squares of larger numbers could overflow. */
const LARGEST_NUMBER = 1e150;
const MOST_SHOWN = 3;
/** In seconds. Times that stay within a day do so in samples. */
const DAY_LIMITS = [0, 86_400 - 1e-3];
/** The turn of a year, the first years, or one from 2100 on. */
const CHOSEN_DATE = /^(\d{4}-(01-01|12-3[01])|[3-9]|2[1-9]|000)/;

export interface BuildRules extends DateRules {
  readonly decimal?: DecimalMark;
  /** Whether the user gave the type, so that every value counts as it stands. */
  readonly literal: boolean;
  /** Numbers that surely stand for "unknown" in some column of the table. */
  readonly standIns: ReadonlySet<number>;
  /** Hears of each guess, as the rest of a sentence that starts with the column. */
  remark(text: string): void;
}

const listed = (cells: readonly Category[]): string =>
  cells.slice(0, MOST_SHOWN).map(show).join(', ') + (cells.length > MOST_SHOWN ? ' and more' : '');

export function buildNumbers(profile: ColumnProfile, rules: BuildRules): NumberModel {
  const texts = [...new Set(profile.sample.filter((cell) => typeof cell === 'string'))];
  const { decimal, literal } = rules;
  const style = learnNumberStyle(texts, { decimal, usual: profile.usualDecimal, anyUnit: literal });
  const spelling = spellingOf({ style });
  const numbers = style.examples.filter((text) => Number.isFinite(spelling.parse(text)));
  const isShown =
    decimal ?? decimalOf(amountsOf(texts, style.scaled)) ?? (profile.usualDecimal === '.' ? '.' : undefined);
  const doubtful = isShown ? undefined : numbers.find((text) => /\d[.,]\d{3}/.test(text));
  const dressed =
    numbers.find((text) => style.scaled && /\d\s?\p{L}/u.test(text)) ?? numbers.find((text) => !readNumeral(text));
  const example = doubtful ?? dressed;
  if (example !== undefined) {
    const remedy = doubtful ? 'set the option "decimal"' : 'make it category with the option "types"';
    rules.remark(
      `is read as numbers, taking ${show(example)} for ${spelling.parse(example)}. If that is wrong, ${remedy}`,
    );
  }
  if (style.units.length > 1) rules.remark(`has the units ${listed(style.units)}, which are not converted`);
  const dash = texts.find((text) => !/\d/.test(text) && spelling.parse(text) === 0);
  if (dash) rules.remark(`takes ${show(dash)} for 0, as accounts do. If it marks a gap, ${declare(profile, dash)}`);
  const isBare = !dash && !style.scaled && style.units.length === 0 && (style.decimal === '.' || numbers.length === 0);
  const isPlain = isBare && numbers.every((text) => spelling.parse(text) === readPlainNumber(text));
  return build(profile, 'number', isPlain ? {} : { style }, rules);
}

export function buildDates(profile: ColumnProfile, rules: BuildRules): NumberModel {
  const texts = [...new Set(profile.sample.map(String))].filter((text) => !isGapMark(text));
  const date = learnDateFormat(profile.name, texts, rules);
  const spelling = spellingOf({ date });
  const short = date.examples?.find(hasShortYear);
  if (short && rules.lastYear === undefined) {
    rules.remark(
      `has years of two digits, read as ${date.lastYear! - 99} to ${date.lastYear}, so that ${show(short)} is ` +
        `${spelling.toCell(spelling.parse(short))}. To move that range, set the option "lastYear"`,
    );
  }
  return build(profile, 'date', { date }, rules);
}

const declare = ({ name }: ColumnProfile, cell: Category): string =>
  `declare ${show(`${name}=${cell}`)} with the option "missing"`;

/** The marks among a column's cells that are guessed to be gaps, for its spec. */
export function findMarks(cells: Iterable<Category>, { remark }: BuildRules): { marks?: string[] } {
  const marks = [...new Set(cells)].map(String).filter((text) => isGapMark(text) && !isGapWord(text));
  if (marks.length === 0) return {};
  remark(`takes ${listed(marks)} for a gap. To keep such cells, make it category with the option "types"`);
  return { marks };
}

/** A column's sampled values, for telling of the odd ones. */
interface Sampled {
  readonly profile: ColumnProfile;
  readonly kind: NumberSpec['kind'];
  readonly spelling: Spelling;
  /** A value as it was written. */
  cellOf(value: number): Category;
  remark(text: string): void;
}

function build(profile: ColumnProfile, kind: NumberSpec['kind'], spec: SpellingSpec, rules: BuildRules): NumberModel {
  const { name, sample, filled } = profile;
  const spelling = spellingOf(spec);
  const values = new Float64Array(sample.length);
  const unread: Category[] = [];
  sample.forEach((cell, i) => {
    values[i] = typeof cell === 'number' && spelling.takesNumbers ? cell : spelling.parse(String(cell));
    if (!Number.isFinite(values[i])) unread.push(cell);
  });
  const marks = findMarks(unread, rules);
  const sorted = (unread.length > 0 ? values.filter(Number.isFinite) : values.slice()).sort();
  const count = Math.max(1, Math.round((filled * sorted.length) / sample.length));
  const cellOf = (value: number): Category => sample[values.indexOf(value)] ?? value;
  const sampled = { profile, kind, spelling, cellOf, remark: rules.remark };

  const kept = rules.literal ? sorted : withoutWild(sorted, sampled);
  const huge = [kept[0], kept.at(-1)!].find((value) => Math.abs(value) > LARGEST_NUMBER);
  if (huge !== undefined) {
    throw new CircuitError(
      `Column ${show(name)} holds ${huge}, beyond the limit of ±${LARGEST_NUMBER}. ` +
        'Rescale the column, or declare that value a gap with the option "missing".',
    );
  }
  const isClock = spec.date?.clock !== undefined;
  const apart = rules.literal || isClock || kept.length === 0 ? [] : standInsApart(kept, sampled, rules.standIns);
  const bins = chooseBins(kept.length > 0 ? kept : [0], count, { apart, limits: isClock ? DAY_LIMITS : undefined });
  return new NumberModel({ name, kind, ...spec, ...marks, ...bins });
}

function withoutWild(sorted: Float64Array, { profile, kind, spelling, cellOf, remark }: Sampled): Float64Array {
  // The sample of a long column can miss its extremes.
  const { least, most } = profile;
  const missed = [least < sorted[0] ? least : NaN, most > sorted.at(-1)! ? most : NaN].filter(Number.isFinite);
  const wild = findWild(
    spelling.takesNumbers && missed.length > 0 ? Float64Array.from([...sorted, ...missed]).sort() : sorted,
  );
  if (wild.length === 0) return sorted;
  const [what, them] = wild.length > 1 ? [`${wild.length} values`, 'them'] : ['a value', 'it'];
  const cells = [...new Set(wild)].map(cellOf);
  remark(
    `has ${what} far from all others, ${listed(cells)}, which fills, means and samples leave out. ` +
      `To count ${them}, make it ${kind} with the option "types"; to fill ${them}, ${declare(profile, cells[0])}`,
  );
  return sorted.filter((value) => !wild.includes(value));
}

/** Tells of the stand-ins at both ends, and gives those that means are to leave out. */
function standInsApart(
  sorted: Float64Array,
  { profile, kind, spelling, cellOf, remark }: Sampled,
  known: ReadonlySet<number>,
): number[] {
  const isChosen = (value: number): boolean =>
    spelling.takesNumbers ? looksChosen(value) : CHOSEN_DATE.test(String(spelling.toCell(value)));
  return ([-1, 1] as const).flatMap((side) => {
    const found = isChosen(sorted.at(side < 0 ? 0 : -1)!) && findStandIns(tally(sorted), side, isChosen);
    if (!found) return [];
    const isSure = found.sure || (kind === 'number' && found.values.every((value) => known.has(value)));
    // Where most of a column's numbers are the stand-in, a mean of the others would be no better a fill.
    const isApart = isSure && (kind === 'date' || !found.values.includes(sorted[sorted.length >> 1]));
    const cells = found.values.map(cellOf);
    const done = isApart
      ? ` and is left out of fills and means. To count it, make it ${kind} with the option "types"`
      : '. It counts as a value';
    remark(
      `often has ${listed(cells)}, which may stand for "unknown" or "never"${done}; ` +
        `if it marks a gap, ${declare(profile, cells[0])}`,
    );
    return isApart ? found.values : [];
  });
}
