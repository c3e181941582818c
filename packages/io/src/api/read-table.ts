import type { Table } from '@tensorweave/host';
import { checkInteger, DataError } from '@tensorweave/host/internal';
import { atPath, withPath } from '../core/errors.js';
import { checkReadOptions } from '../core/options.js';
import type { Changes } from '../csv/changes.js';
import { openInput } from '../formats/detect.js';
import type { FormatName, Input } from '../formats/format.js';
import { NO_FORMAT_KEPT, replacedPieces } from '../formats/parse.js';
import { toTable } from '../stored/table.js';
import { readWhole, streamAtOnce, streamBatches, type ReadOptions } from './scan.js';

export const DEFAULT_BATCH_ROWS = 16_384;
export const BATCH_BYTES = 2 ** 22;

const FILE_OPTIONS = ['format', 'uniform', 'batchSize', 'onProgress', 'signal'];

/** Runs `work` on an open file, closes it, and puts the path in front of any error. */
export function withInput<T>(
  path: string,
  format: FormatName | undefined,
  work: (input: Input) => Promise<T>,
): Promise<T> {
  return atPath(path, async () => {
    const input = openInput(path, format);
    try {
      return await work(input);
    } finally {
      input.source.close();
    }
  });
}

/**
 * Reads a file of any format into a `Table`, rounding nothing. Nested keys are joined with dots, the elements of a
 * vector become the columns `name.0`, `name.1`, …, and other lists become JSON text.
 *
 * @example
 * ```ts
 * import { writeFile } from 'node:fs/promises';
 * import { readTable } from '@tensorweave/io/tables';
 *
 * await writeFile('prices.csv', 'city;price\nOslo;1,5\n');
 * console.log((await readTable('prices.csv')).toRecords()); // => [{ city: 'Oslo', price: 1.5 }]
 * ```
 */
export async function readTable(path: string, options: ReadOptions = {}): Promise<Table> {
  checkReadOptions('readTable', options, FILE_OPTIONS);
  return withInput(path, options.format, async (input) =>
    toTable(await readWhole(input, options), { source: path, firstRow: options.rows?.[0] }, options),
  );
}

/**
 * Streams what `readTable` would give, in tables of `batchSize` rows; by default, of at most 16,384 rows and about 4 MB.
 * Every table has the same columns and types; to find them, a text file is first read through once. With no rows
 * there is one empty table.
 *
 * @example
 * ```ts
 * import { writeFile } from 'node:fs/promises';
 * import { readBatches } from '@tensorweave/io/tables';
 *
 * await writeFile('ids.csv', 'id\n1\n2\n3\n');
 * for await (const table of readBatches('ids.csv', { batchSize: 2 })) console.log(table.numRows);
 * // => 2
 * // => 1
 * ```
 */
export async function* readBatches(
  path: string,
  options: ReadOptions & { batchSize?: number } = {},
): AsyncGenerator<Table> {
  checkReadOptions('readBatches', options, FILE_OPTIONS);
  const { batchSize } = options;
  const size =
    batchSize === undefined
      ? { rows: DEFAULT_BATCH_ROWS, bytes: BATCH_BYTES }
      : { rows: checkInteger('batchSize', batchSize, 1) };
  let input: Input | undefined;
  try {
    input = openInput(path, options.format);
    let firstRow = options.rows?.[0] ?? 0;
    const atOnce = options.uniform === false && input.format === 'csv' && !options.rows;
    for await (const batch of (atOnce ? streamAtOnce : streamBatches)(input, size, options)) {
      yield await toTable(batch, { source: path, firstRow }, options);
      firstRow += batch.numRows;
    }
  } catch (error) {
    throw withPath(path, error);
  } finally {
    input?.source.close();
  }
}

/** `replaceCells` for a file, in pieces and within bounded memory. `writeFileAtomic` can put them in its place. */
export async function* replaceCellsOfFile(
  path: string,
  changes: Changes,
  options: ReadOptions = {},
): AsyncGenerator<Uint8Array> {
  checkReadOptions('replaceCellsOfFile', options, FILE_OPTIONS);
  let input: Input | undefined;
  try {
    input = openInput(path, options.format);
    if (input.format !== 'csv' && input.format !== 'xlsx') throw new DataError(NO_FORMAT_KEPT);
    yield* replacedPieces(input.source, changes, options);
  } catch (error) {
    throw withPath(path, error);
  } finally {
    input?.source.close();
  }
}
