// A table as the bytes of a file, with no Node API.
import type { Table } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import { concatBytes, encodeUtf8 } from '../core/bytes.js';
import { formatCsv } from '../csv/write.js';
import { jsonPieces } from '../json/write.js';
import { collect, type Batch } from '../stored/batches.js';
import { batchOf } from '../stored/table.js';

export type EncodedFormat = 'csv' | 'json' | 'jsonl' | 'xlsx' | 'parquet';

async function* batchesOf(table: Table): AsyncGenerator<Batch> {
  yield batchOf(table);
}

/** The bytes that `writeTable` would put in a file of this format. */
export async function encodeTable(table: Table, format: EncodedFormat): Promise<Uint8Array> {
  switch (format) {
    case 'csv':
      return encodeUtf8(formatCsv(table));
    case 'json':
    case 'jsonl':
      return encodeUtf8((await collect(jsonPieces(batchesOf(table), format === 'jsonl'))).join(''));
    case 'xlsx':
      return concatBytes(await collect((await import('../excel/write.js')).workbookPieces(batchesOf(table))));
    case 'parquet':
      return (await import('../parquet/write.js')).parquetBytes(batchesOf(table));
    default:
      throw new InputTypeError(`the format must be csv, json, jsonl, xlsx or parquet, but is "${format}".`);
  }
}
