import { open } from 'node:fs/promises';
import {
  compressionRegistry,
  CompressionType,
  RecordBatchReader,
  type Field,
  type RecordBatch,
  type Schema,
} from 'apache-arrow';
import type { ByteSource } from '../core/bytes.js';
import { asDamage, inPart, quote } from '../core/errors.js';
import { unpackZstd } from '../core/zstd.js';
import type { Batch, ScanOptions, TableScanner } from '../stored/batches.js';
import { neededColumns } from '../stored/select.js';
import { group } from '../stored/tree.js';
import { ValueType } from '../stored/value-type.js';
import { checkFraming } from './framing.js';
import { unpackLz4Frame } from './lz4.js';
import { typeOfField, valuesOf } from './values.js';

/** The library lays typed arrays over what a codec gives. */
const aligned = (bytes: Uint8Array): Uint8Array => (bytes.byteOffset % 8 === 0 ? bytes : bytes.slice());

for (const [type, decode] of [
  [CompressionType.LZ4_FRAME, unpackLz4Frame],
  [CompressionType.ZSTD, unpackZstd],
] as const) {
  // A codec that the user's program registered stays.
  const known = compressionRegistry.get(type);
  if (!known?.decode) compressionRegistry.set(type, { ...known, decode: (bytes) => aligned(decode(bytes)) });
}

export class ArrowScanner implements TableScanner {
  private columns: { field: Field; place: number; type: ValueType }[] | undefined;

  constructor(private readonly options: ScanOptions) {}

  async *read(source: ByteSource): AsyncGenerator<Batch> {
    checkFraming(source);
    const handle = source.path === undefined ? undefined : await open(source.path);
    try {
      const reader = await (
        handle ? await RecordBatchReader.from(handle) : RecordBatchReader.from(source.read(0, source.size))
      ).open();
      const { schema } = reader;
      const total = reader.isFile() ? reader.numRecordBatches : 0;
      let [count, bytes] = [0, 0];
      for await (const batch of reader) {
        // For a file without batches the library makes one, whose lists have no size to ask for.
        if (batch.numRows > 0) bytes += batch.data.byteLength;
        count++;
        yield await this.convert(schema, batch, Math.min(total > 0 ? count / total : bytes / source.size, 1));
      }
      if (count === 0) yield await this.convert(schema, undefined, 1);
    } catch (error) {
      throw asDamage(error);
    } finally {
      await handle?.close();
    }
  }

  /** A record batch as a batch; without one, no rows. */
  async convert(schema: Schema, batch: RecordBatch | undefined, progress: number): Promise<Batch> {
    if (!this.columns) {
      const columns = [];
      for (const [name, place] of neededColumns(
        schema.fields.map(({ name }, place) => [name, place]),
        this.options,
      )) {
        const field = schema.fields[place];
        columns.push({
          field,
          place,
          type: ValueType.declared(await inPart(`the column ${quote(name)}`, () => typeOfField(field))),
        });
      }
      this.columns = columns;
    }
    const root = group();
    const numRows = batch?.numRows ?? 0;
    for (const { field, place, type } of this.columns) {
      const values = await inPart(`the column ${quote(field.name)}`, () =>
        batch && numRows > 0 ? valuesOf(batch.data.children[place], field) : [],
      );
      if (values.length !== numRows)
        throw new Error(`the column ${quote(field.name)} has ${values.length} values for ${numRows} rows.`);
      root.entries.set(field.name, type.read(values));
    }
    return { root, numRows, progress, types: this.columns.map(({ type }) => type.signature()).join() };
  }
}
