// The grammar of what stands around a number's digits: a sign, a currency or unit, and a K or an M.
import { asciiDigits } from './numeral.js';

/** A cell such as `(US$1.5M)`, in parts that join up to it again. */
export interface Amount {
  readonly before: string;
  /** For `readNumeral`. */
  readonly digits: string;
  /** Such as `K` or ` million`, or empty. */
  readonly scale: string;
  readonly after: string;
  /** The power of ten that `scale` stands for. */
  readonly power: number;
  readonly negative: boolean;
  /** `before` and `after` without the sign and the spaces around them. */
  readonly prefix: string;
  readonly suffix: string;
}

const LONGEST = 80;

// These are functions, since looking up the classes of letters costs a program that has no amounts a millisecond.
// The point in "Rs.50" ends a word, and the ' before a sign is how a cell is kept from being run as a formula.
const partsPattern = (): RegExp =>
  /^(?:'(?=[+-]))?(\D*?)((?:(?<!\p{L})[.,])?\d(?:[\d.,'’ \u00a0\u202f]*\d)?(?:[eE][+-]?\d+|\.$)?)(.*)$/u;
const scalePattern = (): RegExp =>
  /^\s?(?:(k|thousand)|(m|mn|mio\.?|million)|(b|bn|mrd\.?|billion)|(t|tn|trillion))(?![\p{L}\p{N}/])/iu;
const prefixPattern = (): RegExp => /^(?:\p{L}{0,3}\p{Sc}\p{L}{0,3}|\p{L}{1,3}\.?)?$/u;
const suffixPattern = (): RegExp =>
  /^(?:\/?[\p{L}\p{Sc}%‰°℃℉][\p{L}\p{Sc}%°²³/.·]{0,14}(?:(?<=m)[23])?(?: [\p{L}.]{1,8})?)?$/u;

/** The ways to write a sign, as patterns for `before#after`. What they capture is the rest. */
const SIGNS = [/^(.*)\((.*#.*)\)(.*)$/, /^(.*)-(.*#.*)()$/, /^(.*#)-(.*)()$/, /^(.*#.*)-()()$/];

/** Splits a cell that has one run of digits. With `scaled`, a K or an M after them multiplies, and is not a unit. */
export function splitAmount(text: string, scaled: boolean): Amount | undefined {
  const parts = text.length <= LONGEST ? partsPattern().exec(asciiDigits(text)) : null;
  if (!parts) return undefined;
  const [, before, digits, rest] = parts;
  const multiplier = scaled ? scalePattern().exec(rest) : null;
  const scale = multiplier?.[0] ?? '';
  // 12,- is a price without cents.
  const after = rest.slice(scale.length).replace(/^[.,][-–]/, '');
  const around = `${before}#${after}`;
  const sign = SIGNS.find((pattern) => pattern.test(around));
  const unsigned = sign ? around.replace(sign, '$1$2$3') : around.replace(/^\+/, '');
  const [prefix, suffix, extra] = unsigned.split('#').map((side) => side.trim());
  if (extra !== undefined || !prefixPattern().test(prefix) || !suffixPattern().test(suffix)) return undefined;
  const power = multiplier ? 3 * multiplier.findLastIndex(Boolean) : 0;
  return { before, digits, scale, after, power, negative: sign !== undefined, prefix, suffix };
}
