import type { Column } from '@tensorweave/host';
import { quote } from '../core/errors.js';
import { unescapeFormula } from './escape.js';
import { isGapWord, Kind, NumberParser, smallInteger, type GroupMark } from './numbers.js';
import type { CsvRows } from './rows.js';

const NUMBERS = Kind.integer | Kind.large | Kind.float | Kind.pointOrGroup | Kind.commaOrGroup;
/** Of one column, and of all together. */
const [CACHE_SLOTS, ALL_CACHE_SLOTS] = [1024, 2 ** 16];

export type DecimalMark = '.' | ',';

/** How the cells of a column are read. `large` is integers, kept as text. */
type Reading = Column['type'] | 'large';

export interface ColumnRules {
  readonly asText: boolean;
  /** The decimal mark, if the user gave it. */
  readonly decimal: DecimalMark | undefined;
  readonly commaDelimited: boolean;
  readonly missing: ReadonlySet<string>;
  readonly unescapes: boolean;
  /** The number of columns in the file. */
  readonly width: number;
}

/** The decimal mark that some columns show, if none shows the other. */
export function sharedDecimal(columns: readonly CsvColumn[]): DecimalMark | undefined {
  const marks = new Set(columns.flatMap((column) => column.ownDecimal ?? []));
  return marks.size === 1 ? [...marks][0] : undefined;
}

/** Converts one column, piece by piece, in the narrowest type that holds every cell it has met. */
export class CsvColumn {
  private readonly parser = new NumberParser();
  private reading: Reading = 'float';
  /** Strings already made, by a hash of their bytes: a category is decoded once, and stored once. */
  private cache: (string | undefined)[] | undefined;
  private doubt: string | undefined;
  private othersDecimal: DecimalMark | undefined;

  constructor(
    readonly name: string,
    private readonly rules: ColumnRules,
  ) {
    if (rules.asText) this.reading = 'text';
  }

  /** Changes when earlier pieces would have to be read again. */
  get signature(): string {
    return this.reading === 'text' || this.reading === 'large' ? this.reading : (this.parser.groupMark ?? '');
  }

  /** Whether the cells so far leave no doubt about the decimal mark. */
  get isUnambiguous(): boolean {
    const { seen } = this.parser;
    return !(seen & (Kind.comma | Kind.commaOrGroup)) && (!(seen & Kind.pointOrGroup) || (seen & Kind.point) !== 0);
  }

  get ownDecimal(): DecimalMark | undefined {
    const { seen } = this.parser;
    return this.reading === 'text' ? undefined : seen & Kind.comma ? ',' : seen & Kind.point ? '.' : undefined;
  }

  /** What may be misread. */
  notice(): string | undefined {
    const { seen, groupMark } = this.parser;
    const name = quote(this.name);
    if (this.reading === 'text') {
      if (seen & (Kind.text | Kind.boolean) || !this.doubt) return undefined;
      return `the column ${name} is read as text, because it has ${this.doubt}. Write its numbers as 1234.5, or set the option "decimal".`;
    }
    if (this.rules.decimal || seen & (Kind.point | Kind.comma)) return undefined;
    const [number, remedy] = [
      `in the column ${name}, a number such as 1${groupMark ?? ','}234`,
      'set the option "decimal".',
    ];
    if (groupMark)
      return `${number} is read as thousands, as the decimals of other columns suggest. If that is wrong, ${remedy}`;
    if (!(seen & Kind.commaOrGroup) || this.othersDecimal === ',') return undefined;
    return `${number} is read as a decimal, not as thousands. If that is wrong, ${remedy}`;
  }

  /** Converts the cells `offset` places after each of `firstCells`. The other columns' decimal mark settles `1.234`. */
  read(rows: CsvRows, firstCells: Int32Array, offset: number, othersDecimal?: DecimalMark): Column {
    this.othersDecimal = othersDecimal;
    if (this.reading !== 'text' || (this.doubt && !(this.parser.seen & Kind.text))) {
      const { groupMark } = this.parser;
      let values = this.numbers(rows, firstCells, offset);
      this.decide();
      if (this.parser.groupMark !== groupMark) values = this.numbers(rows, firstCells, offset);
      if (this.reading !== 'text' && this.reading !== 'large') return { type: this.reading, values };
    }
    const values = this.texts(rows, firstCells, offset);
    if (this.reading === 'text') return { type: 'text', values };
    const digits = (cell: string | null): string | null =>
      cell === null || isGapWord(cell) || this.rules.missing.has(cell.trim())
        ? null
        : cell.replace('−', '-').replace(/[^-\d]/g, '');
    return { type: 'text', values: values.map(digits), largeIntegers: true };
  }

  private decide(): void {
    const { seen } = this.parser;
    const { decimal, commaDelimited } = this.rules;
    const assumed = decimal ?? (seen & (Kind.point | Kind.comma) ? undefined : this.othersDecimal);
    const point = assumed === '.' || (!assumed && seen & Kind.point);
    const comma = assumed === ',' || (!assumed && seen & Kind.comma);
    let groupMark: GroupMark;
    if (point && !comma && seen & Kind.commaOrGroup) groupMark = ',';
    if (comma && !point && seen & Kind.pointOrGroup) groupMark = '.';
    this.parser.groupMark = groupMark;
    const decimalCommas = seen & Kind.comma || (seen & Kind.commaOrGroup && groupMark !== ',');
    const decimalPoints = seen & Kind.point || (seen & Kind.pointOrGroup && groupMark !== '.');

    this.doubt = undefined;
    if (decimalCommas && (decimal === '.' || (commaDelimited && !decimal))) this.doubt = 'numbers with a comma';
    else if (decimalPoints && decimal === ',') this.doubt = 'numbers with a point';
    else if (decimalCommas && decimalPoints && !point && !comma) this.doubt = 'both 1,234 and 1.234';

    const fractions =
      seen & Kind.float || (seen & Kind.commaOrGroup && decimalCommas) || (seen & Kind.pointOrGroup && decimalPoints);
    if (seen & Kind.text || (seen & Kind.boolean && seen & NUMBERS) || this.doubt) this.reading = 'text';
    else if (seen & Kind.boolean) this.reading = 'boolean';
    else if (fractions || seen === 0) this.reading = 'float';
    else this.reading = seen & Kind.large ? 'large' : 'integer';
  }

  private numbers(rows: CsvRows, firstCells: Int32Array, offset: number): Float64Array {
    const { bytes, bounds } = rows;
    const { parser } = this;
    const { missing } = this.rules;
    const values = new Float64Array(firstCells.length);
    const hasMarkers = missing.size > 0;
    let digits = 0;
    for (let row = 0; row < values.length; row++) {
      const at = 2 * (firstCells[row] + offset);
      // Flags and counts, of which tables hold the most, need no parser.
      const count = hasMarkers || parser.seen & Kind.float ? -1 : smallInteger(bytes, bounds[at], bounds[at + 1]);
      if (count >= 0) {
        values[row] = count;
        digits = Kind.integer;
        continue;
      }
      const isGap = hasMarkers && missing.has(rows.text(at / 2).trim());
      values[row] = isGap ? NaN : parser.parse(bytes, bounds[at], bounds[at + 1]);
      if (parser.seen & Kind.text) break;
    }
    parser.seen |= digits;
    return values;
  }

  private texts(rows: CsvRows, firstCells: Int32Array, offset: number): (string | null)[] {
    const { bytes, bounds } = rows;
    const { width, unescapes } = this.rules;
    const cache = (this.cache ??= new Array<string | undefined>(
      Math.min(CACHE_SLOTS, Math.ceil(ALL_CACHE_SLOTS / width)),
    ));
    const values = new Array<string | null>(firstCells.length).fill(null);
    for (let row = 0; row < values.length; row++) {
      const cell = firstCells[row] + offset;
      const start = bounds[2 * cell];
      const length = bounds[2 * cell + 1] - start;
      if (length === 0) continue;
      let hash = 0;
      let plain = length < 100;
      for (let i = start; plain && i < start + length; i++) {
        hash = Math.imul(hash ^ bytes[i], 0x01000193);
        if (bytes[i] > 127 || bytes[i] === 34) plain = false;
      }
      const slot = (hash >>> 12) % cache.length;
      const known = cache[slot];
      let same = plain && known !== undefined && known.length === length;
      for (let i = 0; same && i < length; i++) same = (known as string).charCodeAt(i) === bytes[start + i];
      values[row] = same ? (known as string) : rows.text(cell);
      if (!same && plain) cache[slot] = values[row] as string;
      if (unescapes && bytes[start] === 39) values[row] = unescapeFormula(values[row] as string);
    }
    return values;
  }
}
