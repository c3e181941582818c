import { asciiDigits, GAP_WORDS, hasLeadingZero, readInfinity, readNumeral } from '@tensorweave/host/internal';
import { decodeUtf8 } from '../core/bytes.js';

/** What a cell can be, as bits, so that a column can gather the kinds it has seen. */
export const Kind = {
  gap: 0,
  boolean: 1,
  integer: 2,
  /** An integer beyond 2^53. */
  large: 4,
  float: 8,
  text: 16,
  /** Shows that the decimal mark is a point: `1.5`, or `1,234,567`. */
  point: 32,
  comma: 64,
  /** `1.234`, whose point may group thousands. */
  pointOrGroup: 128,
  commaOrGroup: 256,
} as const;

/** The mark that groups thousands in a cell such as `1,234`, which could be read either way. */
export type GroupMark = '.' | ',' | undefined;

const [PLUS, COMMA, MINUS, POINT, ZERO] = [43, 44, 45, 46, 48];
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** The rounding error of `a * b`, exactly (Dekker, 1971). */
function productError(a: number, b: number): number {
  const [splitA, splitB] = [134217729 * a, 134217729 * b];
  const highA = splitA - (splitA - a);
  const highB = splitB - (splitB - b);
  return highA * highB - a * b + highA * (b - highB) + (a - highA) * highB + (a - highA) * (b - highB);
}

/** (head · shift + tail) / scale, correctly rounded by way of twice the precision; NaN if it is too near a tie. */
function divideLong(head: number, shift: number, tail: number, scale: number): number {
  const low = productError(head, shift) + tail;
  const sum = head * shift + low;
  const quotient = sum / scale;
  const rest = (sum - quotient * scale - productError(quotient, scale) + (head * shift - sum + low)) / scale;
  return quotient + rest * 0.999999 === quotient + rest * 1.000001 ? quotient + rest : NaN;
}

/** The number that four bytes spell, or -1. They are tested and joined as one word. */
function fourDigits(bytes: Uint8Array, at: number): number {
  const word = (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) ^ 0x30303030;
  if ((word | (word + 0x06060606)) & 0xf0f0f0f0) return -1;
  const pairs = (Math.imul(word, 10) + (word >> 8)) & 0x00ff00ff;
  return (pairs & 0xff) * 100 + (pairs >> 16);
}

/** A cell of one to nine digits with no leading zero, or else -1. */
export function smallInteger(bytes: Uint8Array, start: number, end: number): number {
  if (end === start || end - start > 9 || (bytes[start] === ZERO && end - start > 1)) return -1;
  let value = 0;
  for (let i = start; i < end; i++) {
    const digit = bytes[i] - ZERO;
    if (digit < 0 || digit > 9) return -1;
    value = (value * 10 + digit) | 0;
  }
  return value;
}

/** Reads cells as numbers, always to the float64 that `Number` would give. */
export class NumberParser {
  /** The kinds of all the cells so far. */
  seen = 0;
  groupMark: GroupMark;

  /** The value of a cell, or NaN for a gap or text. The common spellings never become strings. */
  parse(bytes: Uint8Array, start: number, end: number): number {
    if (start === end) return NaN;
    let i = bytes[start] === MINUS || bytes[start] === PLUS ? start + 1 : start;
    const first = i;
    let head = 0;
    let tail = 0;
    let tailDigits = 0;
    let mark = -1;
    for (; i < end; i++) {
      const digit = bytes[i] - ZERO;
      if (digit >= 0 && digit <= 9) {
        if (head < 1e14) head = head * 10 + digit;
        else {
          tail = tail * 10 + digit;
          tailDigits++;
        }
      } else if (mark < 0 && (bytes[i] === POINT || bytes[i] === COMMA)) {
        mark = i;
        for (let four; i + 4 < end && head < 1e11 && (four = fourDigits(bytes, i + 1)) >= 0; i += 4)
          head = head * 1e4 + four;
      } else break;
    }
    const whole = (mark < 0 ? i : mark) - first;
    const decimals = mark < 0 ? 0 : i - mark - 1;
    const isPlain = i === end && whole > 0 && (whole === 1 || bytes[first] !== ZERO);
    if (!isPlain || decimals > 22 || tailDigits > (mark < 0 ? 0 : 4)) return this.parseRare(bytes, start, end);

    let value = head;
    if (mark < 0) this.seen |= Kind.integer;
    else {
      const isPoint = bytes[mark] === POINT;
      const eitherWay = decimals === 3 && whole <= 3 && bytes[first] !== ZERO;
      if (!eitherWay) this.seen |= Kind.float | (isPoint ? Kind.point : Kind.comma);
      else this.seen |= isPoint ? Kind.pointOrGroup : Kind.commaOrGroup;
      if (tailDigits > 0) value = divideLong(head, POWERS_OF_TEN[tailDigits], tail, POWERS_OF_TEN[decimals]);
      else if (!eitherWay || this.groupMark !== (isPoint ? '.' : ',')) value = head / POWERS_OF_TEN[decimals];
      if (Number.isNaN(value)) return this.parseRare(bytes, start, end);
    }
    if (bytes[start] !== MINUS) return value;
    return mark < 0 ? 0 - value : -value;
  }

  private parseRare(bytes: Uint8Array, start: number, end: number): number {
    if (bytes[start] === 32) return this.parse(bytes, skipSpaces(bytes, start, end, 1), end);
    if (bytes[end - 1] === 32) return this.parse(bytes, start, skipSpaces(bytes, end - 1, start, -1) + 1);
    const isTrue = spells(bytes, start, end, 'true');
    if (isTrue || spells(bytes, start, end, 'false')) return this.found(Kind.boolean, isTrue ? 1 : 0);
    const text = asciiDigits(decodeUtf8(bytes.subarray(start, end)).trim());
    if (isGapWord(text)) return NaN;
    const numeral = hasLeadingZero(text) ? undefined : readNumeral(text);
    // Digits in groups with plain spaces between are as often a telephone number.
    if (!numeral || numeral.group === ' ') {
      const infinity = readInfinity(text);
      return this.found(Number.isNaN(infinity) ? Kind.text : Kind.float, infinity);
    }
    const { value, decimal, fraction, exponent } = numeral;
    // An identifier such as 12e4567 is not infinity.
    if (!Number.isFinite(value)) return this.found(Kind.text, NaN);
    const style = decimal === '.' ? Kind.point : decimal === ',' ? Kind.comma : 0;
    if (fraction !== undefined || exponent !== undefined) return this.found(style | Kind.float, value);
    if (Number.isSafeInteger(value)) return this.found(style | Kind.integer, value);
    return this.found(bytes[end - 1] > 127 ? Kind.text : style | Kind.large, value);
  }

  private found(kind: number, value: number): number {
    this.seen |= kind;
    return value;
  }
}

/** Whether a cell's text is one of the spellings of a missing number. */
export const isGapWord = (text: string): boolean => text.trim() === '' || GAP_WORDS.has(text.trim());

function skipSpaces(bytes: Uint8Array, from: number, limit: number, step: 1 | -1): number {
  while (from !== limit && bytes[from] === 32) from += step;
  return from;
}

/** Whether the bytes are `word` in any case. */
function spells(bytes: Uint8Array, start: number, end: number, word: string): boolean {
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if ((bytes[start + i] | 32) !== word.charCodeAt(i)) return false;
  return true;
}
