import {
  parquetMetadataAsync,
  parquetRead,
  parquetSchema,
  type AsyncBuffer,
  type FileMetaData,
  type ParquetParsers,
  type RowGroup,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { decodeUtf8, hasMagic, viewOf, type ByteSource } from '../core/bytes.js';
import { inPart, quote, rethrowAsDamage } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { dateText, timestampText } from '../core/timestamps.js';
import { parseJsonBytes } from '../json/values.js';
import type { ScannedBatch, ScanOptions, TableScanner } from '../stored/batches.js';
import { neededColumns } from '../stored/select.js';
import { group, type FieldType } from '../stored/tree.js';
import { ValueType } from '../stored/value-type.js';
import { checkPages } from './pages.js';
import { typeOfColumn } from './schema.js';
import { tensorColumns, type TensorColumn } from './tensors.js';

const orNull =
  <T, R>(parse: (value: T) => R) =>
  (value: T | null | undefined) =>
    value === null || value === undefined ? null : parse(value);

/** hyparquet's own cut timestamps to milliseconds, and replace bytes that are not UTF-8. */
const parsers = {
  timestampFromMilliseconds: orNull((ticks: bigint) => timestampText(ticks, 1000n)),
  timestampFromMicroseconds: orNull((ticks: bigint) => timestampText(ticks, 1_000_000n)),
  timestampFromNanoseconds: orNull((ticks: bigint) => timestampText(ticks, 1_000_000_000n)),
  dateFromDays: orNull(dateText),
  stringFromBytes: orNull(decodeUtf8),
  jsonFromBytes: orNull((bytes: Uint8Array) => parseJsonBytes(bytes, 'its JSON')),
} as unknown as ParquetParsers;

const limitedCompressors = Object.fromEntries(
  Object.entries(compressors).map(([name, unpack]) => [
    name,
    (bytes: Uint8Array, size: number) => {
      checkLimit('memoryBytes', size, `a page unpacks to ${size} bytes`);
      return unpack(bytes, size);
    },
  ]),
);

const bufferOf = (source: ByteSource): AsyncBuffer => ({
  byteLength: source.size,
  slice(start, end = source.size) {
    const bytes = source.read(start, end - start);
    return (bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes)).buffer as ArrayBuffer;
  },
});

/** Whether a column's type is certain without reading it: no list to be ragged, and no integer to be beyond 2^53. */
function isSettled(field: FieldType, path: readonly string[], groups: readonly RowGroup[]): boolean {
  if (field.kind === 'struct') return field.fields.every(([name, child]) => isSettled(child, [...path, name], groups));
  if (field.kind === 'list' || field.dtype === 'json') return false;
  if (!field.dtype.endsWith('int64')) return true;
  return groups.every(({ columns }) => {
    const { statistics } =
      columns.find((column) => String(column.meta_data?.path_in_schema) === String(path))?.meta_data ?? {};
    const bounds = [statistics?.min_value, statistics?.max_value];
    return bounds.every(
      (bound) =>
        typeof bound === 'bigint' && Number.isSafeInteger(Number(bound)) && (field.dtype === 'int64' || bound >= 0n),
    );
  });
}

interface ParquetColumn extends Partial<TensorColumn> {
  readonly name: string;
  readonly field: FieldType;
  readonly type: ValueType;
}

interface ParquetFile {
  readonly metadata: FileMetaData;
  readonly columns: readonly ParquetColumn[];
}

export class ParquetScanner implements TableScanner {
  private file: ParquetFile | undefined;

  constructor(private readonly options: ScanOptions) {}

  async declared(source: ByteSource): Promise<number | undefined> {
    const { metadata, columns } = await this.open(source);
    return columns.every(({ name, field }) => isSettled(field, [name], metadata.row_groups))
      ? Number(metadata.num_rows)
      : undefined;
  }

  async *read(
    source: ByteSource,
    [start, stop]: readonly [number, number] = [0, Infinity],
  ): AsyncGenerator<ScannedBatch> {
    const { metadata, columns } = await this.open(source);
    const total = Number(metadata.num_rows);
    const readRows = async (firstRow: number, rowGroup?: RowGroup): Promise<ScannedBatch> => {
      const numRows = Number(rowGroup?.num_rows ?? 0);
      const root = group();
      for (const { name, type, nest } of columns) {
        const values =
          rowGroup === undefined
            ? []
            : await inPart(`the column ${quote(name)}`, async () => {
                const flat = await this.readColumn(source, metadata, name, firstRow, rowGroup).catch(rethrowAsDamage);
                return nest ? Array.from(flat, (row) => (row ? nest(row as unknown[]) : null)) : flat;
              });
        root.entries.set(name, type.read(values));
      }
      const progress = total === 0 ? 1 : (firstRow + numRows) / total;
      return { root, numRows, firstRow, progress, types: columns.map(({ type }) => type.signature()).join() };
    };
    let [firstRow, given] = [0, false];
    for (const rowGroup of metadata.row_groups) {
      const numRows = Number(rowGroup.num_rows);
      if (numRows > 0 && firstRow < stop && firstRow + numRows > start) {
        checkLimit('groupRows', numRows, `a row group has ${numRows} rows`);
        yield await readRows(firstRow, rowGroup).catch(rethrowAsDamage);
        given = true;
      }
      firstRow += numRows;
    }
    if (!given) yield await readRows(0);
  }

  private async open(source: ByteSource): Promise<ParquetFile> {
    return (this.file ??= await this.readFooter(source).catch(rethrowAsDamage));
  }

  private async readFooter(source: ByteSource): Promise<ParquetFile> {
    if (!hasMagic(source, 'PAR1', source.size - 4) || source.size < 12)
      throw new Error('its Parquet footer is missing, so it is cut off or encrypted.');
    const length = viewOf(source.read(source.size - 8, 4)).getUint32(0, true);
    checkLimit('jsonBytes', length, `its footer has ${length} bytes`);
    const metadata = await inPart('its footer', () => parquetMetadataAsync(bufferOf(source)).catch(rethrowAsDamage));
    checkLimit('entries', metadata.schema.length, `it has ${metadata.schema.length} columns`);
    if (metadata.row_groups.reduce((rows, { num_rows }) => rows + num_rows, 0n) !== metadata.num_rows) {
      throw new Error('its row groups do not add up to its number of rows.');
    }
    const all = parquetSchema(metadata).children.map((column) => [column.element.name, typeOfColumn(column)] as const);
    const tensors = await inPart('its Arrow schema', () => tensorColumns(metadata));
    const columns = neededColumns(all, this.options).map(([name, plain]) => {
      const { field = plain, nest } = tensors.get(name) ?? {};
      return { name, field, nest, type: ValueType.declared(field) };
    });
    return { metadata, columns };
  }

  private async readColumn(
    source: ByteSource,
    metadata: FileMetaData,
    name: string,
    rowStart: number,
    rowGroup: RowGroup,
  ): Promise<ArrayLike<unknown>> {
    checkPages(source, rowGroup, name);
    const numRows = Number(rowGroup.num_rows);
    const pages: ArrayLike<unknown>[] = [];
    const options = {
      metadata,
      columns: [name],
      rowStart,
      rowEnd: rowStart + numRows,
      parsers,
      compressors: limitedCompressors,
    };
    await parquetRead({ ...options, file: bufferOf(source), onChunk: ({ columnData }) => pages.push(columnData) });
    const count = pages.reduce((sum, page) => sum + page.length, 0);
    if (count !== numRows) throw new Error(`it has ${count} values for ${numRows} rows.`);
    const isBytes = metadata.schema.some(
      (element) => element.name === name && element.type === 'FIXED_LEN_BYTE_ARRAY' && !element.num_children,
    );
    if (pages.length === 1 && !isBytes) return pages[0];
    const values = new Array<unknown>(count);
    let row = 0;
    for (const page of pages) {
      for (let i = 0; i < page.length; i++)
        values[row++] = isBytes && ArrayBuffer.isView(page[i]) ? decodeUtf8(page[i] as Uint8Array) : page[i];
    }
    return values;
  }
}
