import type { Table } from '@tensorweave/host';
import { checkInteger } from '@tensorweave/host/internal';
import { atPath, withPath } from '../core/errors.js';
import { openInput } from '../formats/detect.js';
import type { FormatName, Input } from '../formats/format.js';
import { toTable } from '../stored/table.js';
import { readWhole, streamAtOnce, streamBatches, type ReadOptions } from './scan.js';

export const DEFAULT_BATCH_ROWS = 16_384;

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
 */
export function readTable(path: string, options: ReadOptions = {}): Promise<Table> {
  return withInput(path, options.format, async (input) =>
    toTable(await readWhole(input, options), { source: path, firstRow: options.rows?.[0] }, options),
  );
}

/**
 * Streams what `readTable` would give, in tables of `batchSize` rows, within bounded memory. Every table has the same
 * columns and types; to find them, a text file is first read through once. With no rows there is one empty table.
 */
export async function* readBatches(
  path: string,
  options: ReadOptions & { batchSize?: number } = {},
): AsyncGenerator<Table> {
  const { batchSize = DEFAULT_BATCH_ROWS } = options;
  checkInteger('batchSize', batchSize, 1);
  let input: Input | undefined;
  try {
    input = openInput(path, options.format);
    let firstRow = options.rows?.[0] ?? 0;
    const atOnce = options.uniform === false && input.format === 'csv' && !options.rows;
    for await (const batch of (atOnce ? streamAtOnce : streamBatches)(input, batchSize, options)) {
      yield await toTable(batch, { source: path, firstRow }, options);
      firstRow += batch.numRows;
    }
  } catch (error) {
    throw withPath(path, error);
  } finally {
    input?.source.close();
  }
}
