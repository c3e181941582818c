import { createRequire } from 'node:module';
import { DataError } from '@tensorweave/host/internal';
import { atPath, quote } from '../core/errors.js';
import { replaceFile } from '../fs/atomic.js';
import { writeContent } from '../fs/content.js';
import { fieldOf } from '../stored/value-type.js';

export type ParquetColumnType = 'float' | 'integer' | 'boolean' | 'text';

/** What is used of parquetjs-lite, which has no types. */
interface Library {
  ParquetSchema: new (fields: Record<string, { type: string; optional: boolean }>) => object;
  ParquetWriter: {
    openStream(
      schema: object,
      stream: object,
      options: object,
    ): Promise<{ appendRow(row: object): Promise<void>; close(): Promise<void> }>;
  };
}

const TYPES: Record<ParquetColumnType, { physical: string; accepts(value: unknown): boolean }> = {
  float: { physical: 'DOUBLE', accepts: (value) => typeof value === 'number' },
  integer: { physical: 'INT64', accepts: Number.isSafeInteger },
  boolean: { physical: 'BOOLEAN', accepts: (value) => typeof value === 'boolean' },
  text: { physical: 'UTF8', accepts: (value) => typeof value === 'string' },
};

/**
 * Writes flat records to Parquet one by one as they come, holding one row group in memory. NaN and absent fields are
 * written as null. The file appears, whole, when the records end. `writeTable` is faster for rows that come in batches.
 */
export function writeParquetRows(
  records: Iterable<object> | AsyncIterable<object>,
  path: string,
  columns: Readonly<Record<string, ParquetColumnType>>,
): Promise<void> {
  const write = async (staged: string): Promise<void> => {
    const library = createRequire(import.meta.url)('parquetjs-lite') as Library;
    const fields = Object.entries(columns).map(([name, type]) => {
      // The library keys its buffers by paths joined with commas, in plain objects.
      if (name.includes(',') || name in {})
        throw new DataError(`this writer cannot hold the column ${quote(name)}. Rename it, or use writeTable.`);
      if (!Object.hasOwn(TYPES, type))
        throw new DataError(`the type of ${quote(name)} must be one of: ${Object.keys(TYPES).join(', ')}.`);
      // Version 0.8.7 sorts text by UTF-16 and gives a page of gaps false bounds, so other readers would skip rows.
      return [name, { type: TYPES[type].physical, optional: true, statistics: false }] as const;
    });
    // The library does not wait for every write, so an error that reached it would end the process.
    const pieces: Uint8Array[] = [];
    const finish = (done: () => void): void => done();
    const stream = {
      write: (bytes: Uint8Array, done: () => void) => (pieces.push(bytes), done()),
      end: finish,
      close: finish,
    };
    const schema = new library.ParquetSchema(Object.fromEntries(fields));
    const writer = await library.ParquetWriter.openStream(schema, stream, { useDataPageV2: false });
    async function* content(): AsyncGenerator<Uint8Array> {
      let count = 0;
      for await (const record of records) {
        await writer.appendRow(checkedRow(record, columns, ++count));
        yield* pieces.splice(0);
      }
      await writer.close();
      yield* pieces;
    }
    await writeContent(staged, content());
  };
  return atPath(path, () => replaceFile(path, write));
}

function checkedRow(record: object, columns: Readonly<Record<string, ParquetColumnType>>, number: number): object {
  const unknown = Object.keys(record).find((name) => !Object.hasOwn(columns, name));
  if (unknown !== undefined)
    throw new DataError(`row ${number} has the field ${quote(unknown)}, which is not among the columns.`);
  const row: Record<string, unknown> = {};
  for (const [name, type] of Object.entries(columns)) {
    const value = fieldOf(record, name);
    if (value === null || value === undefined || Number.isNaN(value)) continue;
    if (!TYPES[type].accepts(value))
      throw new DataError(`row ${number} has ${quote(String(value))} in the ${type} column ${quote(name)}.`);
    row[name] = value;
  }
  return row;
}
