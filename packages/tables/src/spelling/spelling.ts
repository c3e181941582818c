import type { DecimalMark } from '@tensorweave/host/internal';
import { HAS } from '../features.js';
import { ClockSpelling } from './clock-spelling.js';
import { DateSpelling, type DateFormat } from './date-spelling.js';
import { NumberSpelling, SYMBOLS_OF_VERSION_1 } from './number-spelling.js';
import type { NumberStyle } from './number-style.js';

/** How the values of a number, date or time column are written: text to value, and value to text in the same style. */
export interface Spelling {
  /** Whether a cell that is a number already is its own value. */
  readonly takesNumbers: boolean;
  /** How many units of a value make a day, for dates and times. */
  readonly unitsPerDay?: number;
  /** The value of trimmed text, or NaN. It also reads whatever `toCell` gives. */
  parse(text: string): number;
  /** Why `parse` gave NaN, as the rest of a sentence that starts with the cell. */
  fault(text: string): string;
  /** The style in a few words, such as `as "$1,200"`. */
  describe(): string;
  /** A value as the model's answers have it: a number, or ISO 8601 text. */
  toCell(value: number): number | string;
  /** Writes values as the column does. `examples` are cells whose style comes before that of the training table. */
  writer(examples: readonly string[], hints: WritingHints): (value: number) => string;
}

export interface WritingHints {
  /** For examples that do not show it. */
  readonly decimal?: DecimalMark;
  /** The decimals of the column's values, if they have a fixed number. */
  readonly decimals?: number;
  /** The column's standard deviation. */
  readonly spread: number;
}

/** What a model file keeps of a spelling. Plain numbers have none of these. */
export interface SpellingSpec {
  readonly date?: DateFormat;
  readonly style?: NumberStyle;
  /** Version 1 has this in place of a style. */
  readonly formatted?: boolean;
}

export function spellingOf({ date, style, formatted }: SpellingSpec): Spelling {
  if (HAS.dates && date) return date.clock ? new ClockSpelling(date.clock) : new DateSpelling(date);
  return new NumberSpelling(style ?? (formatted ? SYMBOLS_OF_VERSION_1 : undefined));
}
