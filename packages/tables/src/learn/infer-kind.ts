import { show } from '@tensorweave/circuit-core/internal';
import { hasLeadingZero, type DecimalMark } from '@tensorweave/host/internal';
import type { ColumnKind } from '../columns/column-model.js';
import { isDate, parseDate } from '../spelling/dates.js';
import { isGapMark } from '../spelling/gap-markers.js';
import { isClock, isFiscalYear } from '../spelling/learn-dates.js';
import { isMoney, learnNumberStyle, quantityOf } from '../spelling/learn-numbers.js';
import { NumberSpelling } from '../spelling/number-spelling.js';
import { unitOf, type NumberStyle } from '../spelling/number-style.js';
import { labelsByName, namesDate, namesMeasure } from './label-names.js';
import { countCells, MOST_CATEGORIES, type ColumnProfile } from './profile.js';

export interface Inferred {
  kind: ColumnKind | 'ignore';
  /** Why the column is left out, or what the user should know about the choice. */
  remark?: string;
}

const IDENTIFIER: Inferred = { kind: 'ignore', remark: 'it looks like an identifier' };
const MOST_GRADES = 12;
/** A spreadsheet's count of days, from 1954 to 2064. */
const SERIAL_DATES = [20_000, 60_000];
const overrule = (type: string): string => `If that is wrong, make it ${type} with the option "types"`;

export function inferKind(profile: ColumnProfile, decimal?: DecimalMark): Inferred {
  const { sample } = profile;
  if (sample.length === 0) return { kind: 'ignore', remark: 'it has no values' };
  if (sample.every((cell) => typeof cell === 'boolean')) return { kind: 'boolean' };
  if (sample.every((cell) => typeof cell === 'number')) return inferFromNumbers(profile, sample, profile);
  return inferFromText(profile, decimal);
}

function inferFromNumbers(
  profile: ColumnProfile,
  numbers: readonly number[],
  { least, most }: { least: number; most: number },
): Inferred {
  const { name, filled } = profile;
  if (least >= SERIAL_DATES[0] && most <= SERIAL_DATES[1] && namesDate(name)) {
    const remark = `is read as numbers, though ${least} looks like a spreadsheet's date. To get dates, format it as dates there`;
    return { kind: 'number', remark };
  }
  if (!numbers.every(Number.isInteger)) return { kind: 'number' };
  if (least === 0 && most === 1) return { kind: 'boolean' };
  const labels = labelsByName(name);
  if (least > 1e5 && areCompactDates(name, numbers, labels === 'labels')) {
    return { kind: 'date', remark: `is read as dates, the earliest being ${least}. ${overrule('number')}` };
  }
  // A first column with no name is the index of pandas, which for a series by years holds the years.
  if (name === 'Unnamed: 0' && least >= 1700 && most <= 2100) {
    return { kind: 'number', remark: `is read as numbers, since it looks like years. ${overrule('ignore')}` };
  }
  const looksLikeYears = least >= 1000 && most <= 2200 && /year|yr|date|time/i.test(name);
  const isMeasure = looksLikeYears || (!labels && namesMeasure(name));
  const consecutive = filled >= 20 && Math.abs(most - least + 1 - filled) <= 0.05 * filled && !isMeasure;
  if (!consecutive && !labels) return { kind: 'number' };
  const counts = countCells(numbers);
  const areLabels = labels === 'labels' || (labels === 'hint' && lookLikeCodes([...counts.keys()], least, most));
  const isUnique = profile.filled > numbers.length && labels ? mostlyUnique(profile) : counts.size === numbers.length;
  if (isUnique && numbers.length > 1 && (consecutive || areLabels)) return IDENTIFIER;
  // An "index" that repeats is more often a measurement, such as a UV index.
  if (!areLabels || /index$/i.test(name)) return { kind: 'number' };
  if (mostlyUnique(profile)) return IDENTIFIER;
  return { kind: 'category', remark: `is read as categories, since its name suggests codes. ${overrule('number')}` };
}

/** Whether all are dates such as 202401, 20240131 or 20240131235900, and too many for chance. */
function areCompactDates(name: string, numbers: readonly number[], namesLabels: boolean): boolean {
  if (!numbers.every((each) => !Number.isNaN(parseDate(String(each))))) return false;
  if (/date|day|month|period|time|stamp|yyyy/i.test(name)) return true;
  const distinct = [...new Set(numbers)].map(String);
  // Numbers that count on from 200001 or 20240101 are dates for a while.
  const turns = new Set(distinct.map((text) => text.slice(0, text.length === 6 ? 4 : 6))).size > 1;
  const isRound = distinct.every((text) => /^\d{4}(05|10)$/.test(text));
  return !namesLabels && !isRound && distinct.length >= 5 && (turns || distinct[0].length > 8);
}

/** Codes have one length, and are not rounded as amounts are. */
function lookLikeCodes(distinct: readonly number[], least: number, most: number): boolean {
  const round = distinct.filter((value) => value % 5 === 0).length;
  return least >= 1000 && String(least).length === String(most).length && round <= distinct.length / 2;
}

function inferFromText(profile: ColumnProfile, decimal?: DecimalMark): Inferred {
  const counts = countCells(profile.sample.map(String));
  const texts = [...counts.keys()].filter((text) => !isGapMark(text));
  const cellsOf = (some: readonly string[]): number => some.reduce((sum, text) => sum + counts.get(text)!, 0);
  const cells = cellsOf(texts);
  if (cells === 0) return { kind: 'category' };
  if (texts.every((text) => /^(true|false)$/i.test(text))) return { kind: 'boolean' };
  if (texts.length > 1 && texts.every(isFiscalYear)) {
    const remark = `is read as categories, since ${show(texts[0])} and the rest look like fiscal years`;
    return { kind: 'category', remark: texts.every(isDate) ? `${remark}. ${overrule('date')}` : undefined };
  }
  if (cellsOf(texts.filter((text) => /\D/.test(text) && isDate(text))) > 0.75 * cells) return { kind: 'date' };
  if (cellsOf(texts.filter(isClock)) > 0.75 * cells && !areFewAndRepeated(texts, cells)) {
    const [time, stray] = [texts.find(isClock)!, texts.find((text) => !isClock(text))];
    if (stray !== undefined) return strayAmong(profile, stray, 'times', time);
    return { kind: 'date', remark: `is read as times, such as ${show(time)}. ${overrule('category')}` };
  }

  const style = learnNumberStyle([...counts.keys()], { decimal, usual: profile.usualDecimal });
  const spelling = new NumberSpelling(style);
  const values = new Map(texts.map((text) => [text, spelling.parse(text)]));
  const numeric = texts.filter((text) => !Number.isNaN(values.get(text)));
  const words = texts.filter((text) => Number.isNaN(values.get(text)));
  const mixed = words.length > 0 && texts.length > MOST_GRADES && findMixedUnits(texts, style);
  if (mixed) {
    const [one, other] = mixed.map(show);
    return flawed(
      profile,
      `has more than one unit, as in ${one} and ${other}. Convert to one to have it read as numbers`,
    );
  }
  const mostlyNumbers = cellsOf(numeric) >= cells / 2 || (numeric.length >= 10 && words.length <= 3);
  // A football result is 1, X or 2.
  const hasLetterValue = texts.length <= 2 && (counts.has('x') || counts.has('X'));
  if (!mostlyNumbers || hasLetterValue || areCodes(numeric, style, cells, (decimal ?? profile.usualDecimal) === ','))
    return inferFromWords(profile, counts);
  if (words.length === 0) {
    if (style.units.length > 0 || style.scaled) return { kind: 'number' };
    const numbers = profile.sample.flatMap((cell) => values.get(String(cell)) ?? []);
    const [least, most] = [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b)));
    return inferFromNumbers(profile, numbers, { least, most });
  }

  // Labels such as ticket numbers, "1, 2, 3+" or lists. Any other word is a stray, which reading the column reports.
  const manyLabels = words.length > 10 && cellsOf(words) > 0.1 * cells && words.length > 0.2 * cellsOf(words);
  const fewGrades = texts.length <= MOST_GRADES && words.every((word) => /\d/.test(word) && counts.get(word)! >= 3);
  const lists = words.every((word) => /^\d+(, ?\d+)+$/.test(word)) && cellsOf(words) > 0.05 * cells;
  if (!manyLabels && !fewGrades && !lists && labelsByName(profile.name) !== 'labels') {
    // With letters or commas in the rest it is less sure that they are numbers, so the fit goes on without them.
    const isDoubtful = style.scaled || style.decimal === ',' || /\p{L}/u.test(style.units.join(''));
    return isDoubtful ? strayAmong(profile, words[0], 'numbers', numeric[0]) : { kind: 'number' };
  }
  const remark = `is read as categories, since it has text such as ${show(words[0])} among its numbers. ${overrule('number')}`;
  return { remark, ...inferFromWords(profile, counts) };
}

function flawed(profile: ColumnProfile, flaw: string): Inferred {
  return mostlyUnique(profile) ? { kind: 'ignore', remark: `it ${flaw}` } : { kind: 'category', remark: flaw };
}

function strayAmong(profile: ColumnProfile, stray: string, what: string, example: string): Inferred {
  const remedy = `To have it read as ${what}, correct that or declare it a gap with the option "missing"`;
  return flawed(profile, `has ${show(stray)} among ${what} such as ${show(example)}. ${remedy}`);
}

const areFewAndRepeated = (texts: readonly string[], cells: number): boolean =>
  texts.length <= MOST_GRADES && cells >= 3 * texts.length;

/** Whether texts that could be read as numbers are labels. */
function areCodes(texts: readonly string[], style: NumberStyle, cells: number, commasAreDecimal: boolean): boolean {
  // Leading zeros, more digits than a number keeps, and the even groups of a telephone number.
  if (texts.every((text) => /^[\d ]+$/.test(text))) {
    if (texts.some((text) => hasLeadingZero(text) || /\d{16}/.test(text))) return true;
    return texts.every((text) => /^\d{3} \d{3} \d{3}$/.test(text));
  }
  // A few that repeat, such as "36 months", "4K" or "1,2", are choices.
  const amounts = texts.flatMap((text) => quantityOf(text, style) ?? []);
  const lettered = amounts.some((amount) => /\p{L}/u.test(amount.scale + amount.suffix) && !isMoney(amount));
  const listed = !commasAreDecimal && texts.every((text) => /^[1-9](,[1-9])?$/.test(text)) && style.decimal === ',';
  if ((lettered || listed) && areFewAndRepeated(texts, cells)) return true;
  return lettered && amounts.some(({ digits }) => hasLeadingZero(digits));
}

/** Two cells in different units, if all are quantities in a few. */
function findMixedUnits(texts: readonly string[], style: NumberStyle): string[] | undefined {
  const examples = new Map<string, string>();
  for (const text of texts) {
    const amount = quantityOf(text, style);
    // One letter that clings to a whole number is more often a flat or a seat.
    if (!amount || (amount.scale === '' && /^\d+\p{L}$/u.test(text))) return undefined;
    if (unitOf(amount) !== '' && examples.set(unitOf(amount), text).size > 4) return undefined;
  }
  return examples.size > 1 ? [...examples.values()] : undefined;
}

function inferFromWords(profile: ColumnProfile, counts: ReadonlyMap<string, number>): Inferred {
  const texts = [...counts.keys()];
  const meanWords = texts.reduce((sum, text) => sum + text.split(/\s+/).length, 0) / texts.length;
  const unique = mostlyUnique(profile);
  if (meanWords >= (unique ? 4 : 8) && (unique || texts.length > 50)) {
    return { kind: 'ignore', remark: 'it looks like free text' };
  }
  if (!profile.counts) return { kind: 'ignore', remark: `it has more than ${MOST_CATEGORIES} different values` };
  if (unique) return { kind: 'ignore', remark: 'most of its values occur once, like names or identifiers' };
  const marker = texts.find((text) => /^(N\/?A|n\/a|<NA>|NaN|nan|NaT|null|NULL|#N\/A|\?)$/.test(text));
  if (marker === undefined) return { kind: 'category' };
  const remark = `keeps ${show(marker)} as a category. If it marks a gap, declare it with the option "missing"`;
  return { kind: 'category', remark };
}

/**
 * Whether a new value would more likely than not be one never seen, by the Good-Turing estimate.
 * It goes by the counts of all rows, since in a sample a category of a few rows occurs once.
 */
function mostlyUnique({ counts, sample, filled }: ColumnProfile): boolean {
  if (!counts) return true;
  let [cells, singles] = [0, 0];
  for (const count of (filled > sample.length && counts.size > 0 ? counts : countCells(sample)).values()) {
    cells += count;
    if (count === 1) singles++;
  }
  return cells >= 20 ? singles > cells / 2 : cells >= 8 && singles === cells;
}
