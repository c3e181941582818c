import type { TableModel } from '@tensorweave/tables/inference';
import { Table } from '@tensorweave/host';
import { FileError, type ReadOptions } from '@tensorweave/io/tables';
import { UsageError, type Arguments, type Flags } from './command.js';
import { MISSING_FLAG, THREADS_FLAG, UNSEEN_FLAG } from './model.js';
import { readAhead } from './read-ahead/read-ahead.js';
import { ESCAPE_FLAG } from './table-output.js';
import type { Terminal } from './terminal.js';

export const CSV_INPUT_FLAGS: Flags = {
  header: { help: 'the first row holds names, though it looks like data' },
  'no-header': { help: 'the first row is data; the columns are named 0, 1, …' },
  skip: { value: 'N', help: 'the number of lines above the table (default: detected)' },
  'skip-footer': { value: 'N', help: 'the number of rows under the table (default: detected)' },
  sheet: { value: 'NAME', help: "a workbook's sheet, or its number from 1 (default: the first with a table)" },
  encoding: { value: 'NAME', help: 'such as windows-1250 or shift_jis (default: UTF-8, or else windows-1252)' },
  delimiter: { value: 'CHAR', help: 'the character between CSV cells, tab, or spaces (default: detected)' },
  decimal: { value: '.|,', help: 'the decimal mark of CSV numbers (default: detected)' },
  ...ESCAPE_FLAG,
};

/** The flags of a command that takes a model and a table. */
export const MODEL_INPUT_FLAGS: Flags = {
  ...CSV_INPUT_FLAGS,
  ...MISSING_FLAG,
  ...UNSEEN_FLAG,
  unknown: { value: 'report|ignore|error', help: 'what to do about a column that the model lacks (default: report)' },
  ...THREADS_FLAG,
};

/** For a command that answers each row in turn. A model reads any type, so it need not wait for them to be settled. */
const ROW_BY_ROW: ReadOptions = { keepEmptyRows: true, uniform: false };

export function readOptions(args: Arguments, terminal: Terminal): ReadOptions {
  if (args.has('header') && args.has('no-header')) throw new UsageError('give --header or --no-header, not both.');
  return {
    header: args.has('no-header') ? false : args.has('header') || undefined,
    skip: args.integer('skip', 0),
    skipFooter: args.integer('skip-footer', 0),
    sheet: args.text('sheet'),
    encoding: args.text('encoding'),
    escapeFormulas: !args.has('no-escape'),
    delimiter: args.text('delimiter')?.replace(/^(\\t|tab)$/, '\t'),
    decimal: args.choice('decimal', ['.', ',']),
    onNotice: (message) => terminal.notice(message),
  };
}

/** A file's batches, read as the flags say. */
export function readInput(
  path: string,
  args: Arguments,
  terminal: Terminal,
  options: ReadOptions = {},
): AsyncGenerator<Table> {
  // What the reader leaves as text a model may yet read as numbers, and then says so itself.
  const onNotice = (message: string): unknown =>
    message.includes(' is read as text, because ') || terminal.notice(message);
  return readAhead(path, { ...readOptions(args, terminal), ...options, onNotice }, args.integer('threads', 1));
}

const byPosition = (names: readonly string[]): boolean => names.every((name, position) => name === String(position));

/** How a table is read for a model, whose own table tells what the flags leave open. */
export function modelReadOptions(args: Arguments, model: TableModel, terminal: Terminal): ReadOptions {
  const options = { ...readOptions(args, terminal), ...ROW_BY_ROW };
  if (!byPosition(model.training.columns)) options.header ??= true;
  const isEscaped = (category: unknown): boolean => typeof category === 'string' && /^'[=@+-]./.test(category);
  if (model.columns.some(({ categories }) => categories?.some(isEscaped))) options.escapeFormulas = false;
  return options;
}

/** Batches with a row for each row of the file, for the model to read. It need not have the column that is `asked` for. */
export async function* readForModel(
  path: string,
  args: Arguments,
  model: TableModel,
  terminal: Terminal,
  asked?: string,
): AsyncGenerator<Table> {
  const trained = model.training.columns;
  const positional = args.has('no-header') && !byPosition(trained);
  // Left to itself, a reader would take a batch of "None" for gaps, and "1.10" for 1.1.
  const text = model.columns
    .filter(({ categories }) => categories?.some((category) => typeof category === 'string'))
    .map(({ name }) => name)
    .concat(args.list('keep').filter((kept) => model.columns.every(({ name }) => name !== kept)))
    .map((name) => (positional ? String(trained.indexOf(name)) : name));
  const onProgress = (fraction: number): void => terminal.progress(fraction, path);
  const missing = [...model.missing, ...args.list('missing')];
  const options = modelReadOptions(args, model, terminal);
  let rows = 0;
  for await (const batch of readInput(path, args, terminal, { ...options, text, missing, onProgress })) {
    // The columns of an npy array have names that nobody chose, such as data.0.
    const unnamed = byPosition(batch.names)
      ? positional
      : args.has('no-header') && !trained.some((name) => batch.has(name));
    const table = unnamed ? withNames(batch, trained, terminal) : batch;
    if (rows === 0 && table.numRows > 0) checkColumns(table, model, path, terminal, asked);
    rows += table.numRows;
    if (table.numRows > 0) yield table;
  }
  if (rows === 0) throw new FileError(path, 'it has no rows.');
}

function withNames(table: Table, names: readonly string[], terminal: Terminal): Table {
  const path = table.origin?.source ?? '';
  if (table.names.length !== names.length) {
    const problem = `it has ${table.names.length} columns, but the model's table had ${names.length}`;
    throw new FileError(path, `${problem}. Give it a header, so that they can be matched by name.`);
  }
  terminal.notice(`${path} has no header, so its columns are taken in the order of the model's table.`);
  return new Table(
    table.entries().map(([, column], position) => [names[position], column] as const),
    table,
  );
}

function checkColumns(table: Table, model: TableModel, path: string, terminal: Terminal, asked?: string): void {
  const trained = model.training.columns;
  if (byPosition(trained) && table.names.some((name) => !/^\d+$/.test(name))) {
    throw new FileError(path, "the model's table had no header. If this one has none either, add --no-header.");
  }
  const absent = model.columns.filter(({ name }) => name !== asked && !table.has(name)).map(({ name }) => `"${name}"`);
  if (absent.length > 0 && table.names.every((name) => trained.includes(name))) {
    terminal.notice(
      `${path} lacks ${absent.length > 8 ? `${absent.length} columns` : absent.join(', ')}, taken as gaps.`,
    );
  }
}
