// Tables from bytes and back, with no Node API.
import { bytesOf, type Table } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { concatBytes, encodeUtf8, hasMagic, memorySource, type ByteSource } from '../core/bytes.js';
import { atPath } from '../core/errors.js';
import { checkReadOptions, rowRange, type TextOptions } from '../core/options.js';
import type { Changes } from '../csv/changes.js';
import { CsvScanner } from '../csv/scanner.js';
import { JsonScanner } from '../json/scanner.js';
import {
  collect,
  concatBatches,
  haveFinalTypes,
  report,
  sliceBatch,
  type ScanOptions,
  type TableScanner,
} from '../stored/batches.js';
import { selectColumns } from '../stored/select.js';
import { toTable } from '../stored/table.js';

export interface ParseOptions extends ScanOptions {
  /** What messages call the data, such as its file's name. */
  source?: string;
}

type Text = string | Uint8Array | ArrayBuffer;

const UNNAMED = 'The data';

function sourceOf(text: Text, { source = UNNAMED }: ParseOptions): ByteSource {
  if (typeof text === 'string') return memorySource(encodeUtf8(text), source);
  return memorySource(ArrayBuffer.isView(text) ? bytesOf(text) : new Uint8Array(text), source);
}

/** A string is text already, whatever its file's encoding was. */
const settled = <T extends TextOptions>(text: Text, options: T): T =>
  typeof text === 'string' ? { ...options, encoding: undefined } : options;

function parse(scanner: TableScanner, text: Text, options: ParseOptions): Promise<Table> {
  const { source: name = UNNAMED, columns } = options;
  return atPath(name, async () => {
    const source = sourceOf(text, options);
    const first = await collect(scanner.read(source));
    const whole = concatBatches(haveFinalTypes(first) ? first : await collect(scanner.read(source)));
    report(scanner, options);
    const [start, stop] = rowRange(options, whole.numRows);
    const batch = sliceBatch({ ...whole, root: selectColumns(whole.root, columns) }, start, stop);
    return toTable(batch, { source: name, firstRow: start }, options);
  });
}

/**
 * What `readTable` gives for a CSV file with this content.
 *
 * @example
 * ```ts
 * import { parseCsv } from '@tensorweave/io/text';
 *
 * const table = await parseCsv('zip,price\n00501,NA\n10001,2.5\n');
 * console.log(table.toRecords()); // => [{ zip: '00501', price: null }, { zip: '10001', price: 2.5 }]
 * ```
 */
export async function parseCsv(text: Text, options: ParseOptions = {}): Promise<Table> {
  checkReadOptions('parseCsv', options, ['source']);
  return parse(new CsvScanner(settled(text, options)), text, options);
}

/** What `readTable` gives for a JSON file with this content, or with `lines` for JSON Lines. */
export async function parseJson(text: Text, options: ParseOptions & { lines?: boolean } = {}): Promise<Table> {
  checkReadOptions('parseJson', options, ['source', 'lines']);
  return parse(new JsonScanner(options.lines ?? false, settled(text, options)), text, options);
}

/** Whether the bytes start as a workbook does: as a zip, or as an old Office file. */
export const isWorkbook = (source: ByteSource): boolean =>
  hasMagic(source, 'PK\x03\x04') || hasMagic(source, '\xd0\xcf\x11\xe0');

/** Which of the text formats this is, by its start. */
export function textFormatOf(source: ByteSource): 'arff' | 'json' | 'csv' {
  const start = new TextDecoder().decode(source.read(0, Math.min(source.size, 2 ** 16)));
  if (/^\s*(%.*[\r\n]\s*)*@relation\s/i.test(start)) return 'arff';
  return /^\s*[[{]/.test(start) ? 'json' : 'csv';
}

/** What `readTable` gives for CSV, JSON, ARFF, Parquet or a workbook. The format is told by the content and by `source`'s extension. */
export async function parseTable(content: Text, options: ParseOptions = {}): Promise<Table> {
  checkReadOptions('parseTable', options, ['source']);
  const source = sourceOf(content, options);
  if (hasMagic(source, 'PAR1') && (hasMagic(source, 'PAR1', source.size - 4) || /\.(parquet|pq)$/i.test(source.name)))
    return parse(new (await import('../parquet/scanner.js')).ParquetScanner(options), content, options);
  const named = /\.(csv|tsv|jsonl?|ndjson|arff)$/i.exec(source.name)?.[1].toLowerCase() ?? textFormatOf(source);
  if (isWorkbook(source))
    return parse(new CsvScanner(options, (await import('../excel/read.js')).openSheetGrid), content, options);
  if (named.includes('json')) return parseJson(content, { ...options, lines: named !== 'json' });
  const open = named === 'arff' ? (await import('../arff/read.js')).openArff : undefined;
  return parse(new CsvScanner(settled(content, options), open), content, options);
}

/** The names of a workbook's sheets. Any other file has none. */
export async function sheetNames(content: Text, options: Pick<ParseOptions, 'source'> = {}): Promise<string[]> {
  const source = sourceOf(content, options);
  if (!isWorkbook(source)) return [];
  const { readWorkbook } = await import('../excel/read.js');
  return atPath(source.name, async () => (await readWorkbook(source)).sheets.map(({ name }) => name));
}

export async function* replacedPieces(
  source: ByteSource,
  changes: Changes,
  options: TextOptions,
): AsyncGenerator<Uint8Array> {
  if (isWorkbook(source)) yield (await import('../excel/replace.js')).replaceInSheet(source, changes, options);
  else yield* (await import('../csv/replace.js')).replaceInCsv(source, changes, options);
}

/**
 * The bytes of a CSV file or an `.xlsx` workbook with some cells changed, and all else as it was. `changes` has the rows
 * of the table that was read, with their `origin`, and a gap where a cell stays. Give the options that it was read with.
 */
export async function replaceCells(content: Text, changes: Changes, options: ParseOptions = {}): Promise<Uint8Array> {
  checkReadOptions('replaceCells', options, ['source']);
  return atPath(options.source ?? UNNAMED, async () => {
    const source = sourceOf(content, options);
    if (!isWorkbook(source) && !/\.[ct]sv$/i.test(source.name) && textFormatOf(source) !== 'csv')
      throw new DataError(NO_FORMAT_KEPT);
    return concatBytes(await collect(replacedPieces(source, changes, settled(content, options))));
  });
}

export const NO_FORMAT_KEPT = 'only CSV and .xlsx can keep their format. Write the table to a new file.';
