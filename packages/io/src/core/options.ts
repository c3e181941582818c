import { checkInteger, checkOptions, InputRangeError, InputTypeError } from '@tensorweave/host/internal';

/** A column's name, or the path of a nested key. The name of a group stands for all that is in it. */
export type ColumnName = string | readonly string[];

/** What to read of a file. */
export interface Selection {
  /** Only these columns or keys, in this order. */
  columns?: readonly ColumnName[];
  /** Only the rows from `start` up to `stop`. */
  rows?: readonly [start: number, stop?: number];
}

/** How to read text. */
export interface TextOptions {
  /** `false` when the first CSV row is data. The columns are then named `0`, `1`, … By default the rows under it tell. */
  header?: boolean;
  /** The number of lines above the table. By default titles and notes are detected. */
  skip?: number;
  /** The number of rows under the table, without empty ones. By default notes are detected. */
  skipFooter?: number;
  /** The name of a workbook's sheet, or its number from 1. By default it is the first that holds a table. */
  sheet?: string | number;
  /** A name from the WHATWG Encoding Standard, such as `windows-1250`, for text without a byte-order mark. */
  encoding?: string;
  /** By default, the `'` that keeps a spreadsheet from running a CSV cell as a formula is taken off. */
  escapeFormulas?: boolean;
  /** The one character between CSV cells, or `spaces` for columns that are lined up. By default it is detected. */
  delimiter?: string;
  /** The decimal mark of CSV numbers; the other of the two then groups thousands. By default it is detected. */
  decimal?: '.' | ',';
  /** Keeps CSV rows with no filled cell. A blank line counts as a row only in a table of one column. */
  keepEmptyRows?: boolean;
  /** Further spellings of a gap among a CSV's numbers, such as `?`. */
  missing?: readonly string[];
  /** Reads all columns (`true`) or the named ones as text. CSV cells keep their spelling. */
  text?: boolean | readonly string[];
  /** Hears of lines that were skipped and of cells that may be misread. The default is `console.warn`. */
  onNotice?: (message: string) => void;
}

/** The options that decide what is read of a table. */
export const TABLE_OPTIONS = [
  'columns',
  'header',
  'skip',
  'skipFooter',
  'sheet',
  'encoding',
  'escapeFormulas',
  'delimiter',
  'decimal',
  'keepEmptyRows',
  'missing',
  'text',
] as const satisfies (keyof (Selection & TextOptions))[];

/** Refuses a name that is neither an option of every reader nor among `others`. */
export function checkReadOptions(call: string, options: TextOptions, others: readonly string[]): void {
  checkOptions(call, options, [...TABLE_OPTIONS, 'rows', 'onNotice', ...others]);
  for (const name of ['skip', 'skipFooter'] as const) checkInteger(name, options[name] ?? 0, 0);
}

/** For long work. */
export interface ProgressOptions {
  /** Gets the share that is done, from 0 to 1. */
  onProgress?: (fraction: number) => void;
  signal?: AbortSignal;
}

export function checkPath(path: string): void {
  if (path === '') throw new InputTypeError('the path is empty. Name a file or folder.');
  if (typeof path !== 'string') throw new InputTypeError('the path must be a string. For a URL, use fileURLToPath.');
}

/** Tells by its name whether a column is to be read as text. */
export function textTest({ text }: TextOptions): (name: string) => boolean {
  const names = new Set(typeof text === 'object' ? text : []);
  return (name) => text === true || names.has(name);
}

const joinName = (name: ColumnName): string => (typeof name === 'string' ? name : name.join('.'));

/** The names that a selection asks for, with nested keys joined. */
export function wantedNames(columns: readonly ColumnName[]): string[] {
  if (Array.isArray(columns)) return columns.map(joinName);
  throw new InputTypeError("the option columns must be a list of names, such as ['x'].");
}

/** Whether a selection may need anything of a top-level column, so that a reader can skip the others. */
export function mayNeed({ columns }: Selection, name: string): boolean {
  if (!columns) return true;
  return wantedNames(columns).some((wanted) => `${wanted}.`.startsWith(`${name}.`) || name.startsWith(`${wanted}.`));
}

export function rowRange({ rows = [0] }: Selection, numRows = Infinity): [start: number, stop: number] {
  const [start, stop = Infinity] = Array.isArray(rows) ? rows : [NaN];
  if (!Number.isInteger(start) || start < 0 || !(stop >= start) || Math.floor(stop) !== stop || rows.length > 2) {
    throw new InputRangeError(
      `the option rows must be [start, stop], with 0 <= start <= stop, but is ${Array.isArray(rows) ? `[${rows.join(', ')}]` : rows}.`,
    );
  }
  return [Math.min(start, numRows), Math.min(stop, numRows)];
}
