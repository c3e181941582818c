import { parseArgs } from 'node:util';
import type { ReadOptions } from '@tensorweave/io/tables';
import type { ColumnType } from '@tensorweave/tables';

export const USAGE =
  'Usage: npm start -- [FILE] [--type COLUMN=KIND]... [--missing TEXT]... [--header | --no-header] [--skip N] [--skip-footer N] [--sheet NAME] [--encoding NAME] [--delimiter CHAR] [--decimal .|,]';

const READING_FLAGS = ['skip', 'skip-footer', 'sheet', 'encoding', 'delimiter', 'decimal'];

export interface DemoOptions {
  file?: string;
  help: boolean;
  reading: ReadOptions;
  /** The same, as words of a command line. */
  readingFlags: string[];
  missing: string[];
  types: Record<string, ColumnType>;
}

export function readOptions(args: string[]): DemoOptions {
  const repeated = { type: 'string', multiple: true } as const;
  const options = {
    ...Object.fromEntries(READING_FLAGS.map((name) => [name, { type: 'string' } as const])),
    header: { type: 'boolean' },
    'no-header': { type: 'boolean' },
    help: { type: 'boolean', short: 'h' },
    missing: repeated,
    type: repeated,
  } as const;
  // Not strict, so that a value may start with a dash, as in --missing -999.
  const { values, positionals, tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const [missing, types] = [values.missing ?? [], values.type ?? []] as string[][];
  const given = READING_FLAGS.filter((name) => name in values);
  const texts = values as Record<string, string | undefined>;
  const count = (name: string): number | undefined => (name in values ? Number(texts[name]) : undefined);
  const isWrong =
    positionals.length > 1 ||
    tokens.some((token) => token.kind === 'option' && !Object.hasOwn(options, token.name)) ||
    [...missing, ...types, ...given.map((name) => values[name])].some((value) => typeof value !== 'string') ||
    types.some((pair) => !pair.includes('='));
  if (isWrong) throw new Error(USAGE);
  return {
    file: positionals[0],
    help: values.help === true,
    reading: {
      header: values['no-header'] ? false : values.header ? true : undefined,
      skip: count('skip'),
      skipFooter: count('skip-footer'),
      sheet: texts.sheet,
      encoding: texts.encoding,
      delimiter: texts.delimiter?.replace(/^(\\t|tab)$/, '\t'),
      decimal: texts.decimal as ReadOptions['decimal'],
    },
    readingFlags: [
      ...['header', 'no-header'].filter((name) => name in values).map((name) => `--${name}`),
      ...given.flatMap((name) => [`--${name}`, String(values[name])]),
    ],
    missing,
    types: Object.fromEntries(types.map((pair) => pair.split(/=(?=[^=]*$)/))),
  };
}
