import { readNumeral, readPlainNumber, splitAmount, type Amount } from '@tensorweave/host/internal';
import { commonest } from './commonest.js';
import { amountsOf, decimalOf, digitsOf, unitOf, writeDigits, type NumberStyle } from './number-style.js';
import type { Spelling, WritingHints } from './spelling.js';

export const SYMBOLS_OF_VERSION_1: NumberStyle = { decimal: '.', units: ['$', '€', '£', '¥', '₹', '%'], examples: [] };

export const DASH = /[-–—]+/;
/** Whole numbers that spread less than this would lose much of a mean to rounding. */
const FEW_STEPS = 3;

/** Numbers, plain or with a currency, a unit, marks between thousands, or a K or an M. */
export class NumberSpelling implements Spelling {
  readonly takesNumbers = true;

  constructor(private readonly style?: NumberStyle) {}

  parse(text: string): number {
    const { style } = this;
    const plain = readPlainNumber(text);
    if (plain === plain && style?.decimal !== ',') return plain;
    const amount = splitAmount(text, style?.scaled ?? false);
    if (!amount) return this.isDashForZero(text) ? 0 : NaN;
    const size = this.hasUnit(amount) ? this.sizeOf(amount.digits) : NaN;
    // Multiplying would turn 1.1M into 1100000.0000000002.
    const scaled = amount.power ? Number((size * 10 ** amount.power).toPrecision(15)) : size;
    return amount.negative ? 0 - scaled : scaled;
  }

  fault(text: string): string {
    const amount = splitAmount(text, this.style?.scaled ?? false);
    const [example] = this.style?.examples ?? [];
    if (amount && example !== undefined) return `is not a number like the column's others, such as "${example}"`;
    return amount && this.hasUnit(amount) ? 'is not a plain number' : 'is not a number';
  }

  describe(): string {
    const { style } = this;
    if (!style) return 'plain';
    const example = style.examples.find((text) => Number.isNaN(readPlainNumber(text))) ?? style.examples[0];
    return example === undefined ? 'with a currency or %' : `as "${example}"`;
  }

  toCell(value: number): number {
    return value;
  }

  writer(examples: readonly string[], hints: WritingHints): (value: number) => string {
    const { style } = this;
    const own = amountsOf(examples, style?.scaled).filter((amount) => this.hasUnit(amount));
    const amounts = own.length > 0 ? own : amountsOf(style?.examples ?? [], style?.scaled);
    const decimal = decimalOf(amounts) ?? style?.decimal ?? hints.decimal ?? '.';
    const [positive, negative] = [false, true].map((sign) =>
      commonest(
        amounts.filter((amount) => amount.negative === sign),
        ({ before, after }) => `${before}#${after}`,
      ),
    );
    const unsigned = (side = ''): string => side.replace(/[-+()]/g, '');
    const [before, after] = [unsigned((positive ?? negative)?.before), unsigned((positive ?? negative)?.after)];
    const sides = [positive ?? { before, after }, negative ?? { before: `-${before}`, after }];

    const powers = [...new Set(amounts.map(({ power }) => power))].sort((a, b) => a - b);
    const scales = (powers.length > 0 ? powers : [0]).map((power) => {
      const alike = amounts.filter((amount) => amount.power === power);
      let digits = digitsOf(alike, decimal);
      if (power === 0 && !digits.exponent) {
        const isCoarse = (digits.decimals || hints.decimals) === 0 && hints.spread < FEW_STEPS;
        const ofSpread = digits.decimals === undefined ? undefined : Math.ceil(3 - Math.log10(hints.spread || 1));
        const needed = isCoarse ? 2 : (hints.decimals ?? ofSpread);
        // A few examples may all be round by chance. Many that are show the digits that this file has.
        const isRounder = alike.length < 20 || !digits.padded || isCoarse;
        if (needed !== undefined && isRounder && needed > (digits.decimals ?? -1)) {
          digits = { ...digits, decimals: needed, padded: false };
        }
      }
      return { size: 10 ** power, scale: alike[0]?.scale ?? '', digits };
    });
    return (value) => {
      const { size, scale, digits } = scales.findLast((each) => each.size <= Math.abs(value)) ?? scales[0];
      const text = writeDigits(Math.abs(value) / size, digits, decimal);
      const side = sides[Number(value < 0 && /[1-9]/.test(text))];
      return side.before + text + scale + side.after;
    };
  }

  private hasUnit(amount: Amount): boolean {
    return amount.prefix + amount.suffix === '' || (this.style?.units.includes(unitOf(amount)) ?? false);
  }

  private sizeOf(digits: string): number {
    const decimal = this.style?.decimal;
    if (decimal) return readNumeral(digits, decimal)?.value ?? readPlainNumber(digits);
    // Where training showed no style, 1,234 could be either.
    const [point, comma] = [readNumeral(digits, '.')?.value, readNumeral(digits, ',')?.value];
    return point === undefined || comma === undefined || !digits.includes(',') ? (point ?? comma ?? NaN) : NaN;
  }

  /** With its currency, as in `$ -`, a dash is always 0. */
  private isDashForZero(text: string): boolean {
    const amount = DASH.test(text) && splitAmount(text.replace(DASH, '0'), false);
    if (!amount || amount.digits !== '0' || !this.hasUnit(amount)) return false;
    const unit = amount.prefix + amount.suffix;
    return unit === '' ? (this.style?.dash ?? false) : /\p{Sc}|^\p{Lu}{3}$/u.test(unit);
  }
}
