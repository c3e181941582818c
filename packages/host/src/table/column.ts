/** Numbers in float64, with NaN for a gap. Booleans are 0 and 1. */
export interface NumberColumn {
  readonly type: 'float' | 'integer' | 'boolean';
  readonly values: Float64Array;
}

/** Text, with `null` for a gap. Dates and times are ISO 8601 text. */
export interface TextColumn {
  readonly type: 'text';
  readonly values: readonly (string | null)[];
  /** Set when the cells are the digits of integers, some of which float64 would round. */
  readonly largeIntegers?: boolean;
}

export type Column = NumberColumn | TextColumn;

/** One value of a table; `null` is a gap. */
export type Cell = number | boolean | string | null;

export function cellOf(column: Column, row: number): Cell {
  if (column.type === 'text') return column.values[row];
  const value = column.values[row];
  if (Number.isNaN(value)) return null;
  return column.type === 'boolean' ? value !== 0 : value;
}

function isGap(value: unknown): boolean {
  if (typeof value === 'object') return value === null || (value instanceof Date && Number.isNaN(value.getTime()));
  return value === undefined || value === '' || Number.isNaN(value);
}

function toText(value: unknown): string | null {
  if (isGap(value)) return null;
  if (typeof value !== 'object') return String(value);
  if (value instanceof Date) return value.toISOString();
  const plain = ArrayBuffer.isView(value) ? Array.from(value as Uint8Array) : value;
  return JSON.stringify(plain, (_, item: unknown) => (typeof item === 'bigint' ? String(item) : item));
}

/**
 * The narrowest column that holds every value exactly. `null`, `undefined`, NaN and `''` are gaps.
 * A mix of kinds is text, a `Date` is ISO text, and a list or an object is JSON text.
 */
export function columnOf(values: ArrayLike<unknown>): Column {
  const numbers = new Float64Array(values.length);
  let [booleans, integers, floats, large] = [false, false, false, false];
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (isGap(value)) {
      numbers[row] = NaN;
      continue;
    }
    if (typeof value === 'boolean') booleans = true;
    else if (typeof value !== 'number' && typeof value !== 'bigint') return textColumn(values);
    else if (Number.isSafeInteger(Number(value))) integers = true;
    else if (typeof value === 'bigint') large = true;
    else floats = true;
    numbers[row] = Number(value);
  }
  if (booleans) return integers || floats || large ? textColumn(values) : { type: 'boolean', values: numbers };
  if (large && !floats) return { ...textColumn(values), largeIntegers: true };
  return { type: integers && !floats ? 'integer' : 'float', values: numbers };
}

function textColumn(values: ArrayLike<unknown>): TextColumn {
  return { type: 'text', values: Array.from(values, toText) };
}

export function takeCells(column: Column, rows: ArrayLike<number>): Column {
  if (column.type === 'text') return { ...column, values: Array.from(rows, (row) => column.values[row]) };
  const values = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) values[i] = column.values[rows[i]];
  return { type: column.type, values };
}

/** Joins the parts in the narrowest type that holds them all. A part that is all gaps has no say in the type. */
export function concatColumns(parts: readonly Column[]): Column {
  const filled = parts.filter((part) => part.values.some((value) => !isGap(value)));
  const types = new Set((filled.length > 0 ? filled : parts).map((part) => part.type));
  if (types.has('float')) types.delete('integer');
  const [type = 'float'] = types;
  if (type === 'text' || types.size > 1) {
    const values: (string | null)[] = [];
    for (const part of parts) {
      for (let row = 0; row < part.values.length; row++)
        values.push(part.type === 'text' ? part.values[row] : toText(cellOf(part, row)));
    }
    const whole = filled.every((part) => (part.type === 'text' ? part.largeIntegers : part.type === 'integer'));
    return whole && filled.length > 0 ? { type: 'text', values, largeIntegers: true } : { type: 'text', values };
  }
  const values = new Float64Array(parts.reduce((count, part) => count + part.values.length, 0));
  let start = 0;
  for (const part of parts) {
    if (part.type === 'text') values.fill(NaN, start, start + part.values.length);
    else values.set(part.values, start);
    start += part.values.length;
  }
  return { type, values };
}
