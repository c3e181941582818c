import { DataError } from '@tensorweave/host/internal';
import { parquetMetadata, parquetSchema, type FileMetaData, type RowGroup, type SchemaTree } from 'hyparquet';
import { hasMagic, viewOf, type ByteSource } from '../core/bytes.js';
import { asDamage, inPart, rethrowAsDamage } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { ScannedBatch, ScanOptions, TableScanner } from '../stored/batches.js';
import { DeclaredColumns } from '../stored/declared-columns.js';
import { readPages } from './pages.js';
import { partOf, typeOfPart, type LeafPart, type Part } from './parts.js';
import { rowsOf } from './rows.js';
import { tensorColumns, type TensorColumn } from './tensors.js';

interface ParquetColumn {
  readonly tree: SchemaTree;
  readonly tensor?: TensorColumn;
}

interface ParquetFile {
  readonly metadata: FileMetaData;
  readonly columns: DeclaredColumns<ParquetColumn>;
  /** Where a leaf's values are among the chunks of a row group. */
  placeOf(leaf: LeafPart): number;
}

/** Whether a column's type is certain without reading it: no list to be ragged, and no integer to be beyond 2^53. */
function isSettled(part: Part, file: ParquetFile): boolean {
  if (part.kind === 'struct') return part.fields.every(([, field]) => isSettled(field, file));
  if (part.kind !== 'leaf' || part.isUnmarked || part.field.kind !== 'scalar') return false;
  const { dtype } = part.field;
  if (!dtype.endsWith('int64')) return dtype !== 'json';
  return file.metadata.row_groups.every(({ columns }) => {
    const statistics = columns[file.placeOf(part)]?.meta_data?.statistics;
    return [statistics?.min_value, statistics?.max_value].every(
      (bound) => typeof bound === 'bigint' && Number.isSafeInteger(Number(bound)) && (dtype === 'int64' || bound >= 0n),
    );
  });
}

function readFooter(source: ByteSource): FileMetaData {
  if (!hasMagic(source, 'PAR1', source.size - 4) || source.size < 12)
    throw new DataError('its Parquet footer is missing, so it is cut off or encrypted.');
  const length = viewOf(source.read(source.size - 8, 4)).getUint32(0, true);
  checkLimit('jsonBytes', length, `its footer has ${length} bytes`);
  try {
    return parquetMetadata(new Uint8Array(source.read(source.size - 8 - length, length + 8)).buffer);
  } catch (cause) {
    throw asDamage(cause, 'its footer');
  }
}

export class ParquetScanner implements TableScanner {
  private file: ParquetFile | undefined;

  constructor(private readonly options: ScanOptions) {}

  async declared(source: ByteSource): Promise<number | undefined> {
    const file = await this.open(source);
    const isKnown = [...file.columns.kept.values()].every(({ column }) => isSettled(partOf(column.tree), file));
    return isKnown ? Number(file.metadata.num_rows) : undefined;
  }

  async *read(
    source: ByteSource,
    [start, stop]: readonly [number, number] = [0, Infinity],
  ): AsyncGenerator<ScannedBatch> {
    const { metadata, columns, placeOf } = await this.open(source);
    const total = Number(metadata.num_rows);
    const readRows = (firstRow: number, rowGroup?: RowGroup): ScannedBatch => {
      const numRows = Number(rowGroup?.num_rows ?? 0);
      const batch = columns.batch(numRows, ({ tree, tensor }) => {
        const rows = rowsOf(partOf(tree), (leaf) => readPages(source, rowGroup?.columns[placeOf(leaf)], leaf, numRows));
        return tensor ? Array.from(rows, (row) => (row ? tensor.nest(row as unknown[]) : null)) : rows;
      });
      return { ...batch, firstRow, progress: total === 0 ? 1 : (firstRow + numRows) / total };
    };
    let [firstRow, given] = [0, false];
    for (const rowGroup of metadata.row_groups) {
      const numRows = Number(rowGroup.num_rows);
      if (numRows > 0 && firstRow < stop && firstRow + numRows > start) {
        checkLimit('groupRows', numRows, `a row group has ${numRows} rows`);
        yield readRows(firstRow, rowGroup);
        given = true;
      }
      firstRow += numRows;
    }
    if (!given) yield readRows(0);
  }

  notices(): string[] {
    return this.file?.columns.notices() ?? [];
  }

  private async open(source: ByteSource): Promise<ParquetFile> {
    return (this.file ??= await this.describe(source).catch(rethrowAsDamage));
  }

  private async describe(source: ByteSource): Promise<ParquetFile> {
    const metadata = readFooter(source);
    checkLimit('entries', metadata.schema.length, `it has ${metadata.schema.length} columns`);
    const rows = metadata.row_groups.reduce((sum, { num_rows }) => sum + num_rows, 0n);
    // Some writers leave the total at 0.
    if (metadata.num_rows === 0n) metadata.num_rows = rows;
    if (rows !== metadata.num_rows) throw new DataError('its row groups do not add up to its number of rows.');
    const tensors = await inPart('its Arrow schema', () => tensorColumns(metadata));
    const columns = new DeclaredColumns<ParquetColumn>(
      parquetSchema(metadata).children.map((tree) => [
        tree.element.name,
        { tree, tensor: tensors.get(tree.element.name) },
      ]),
      ({ tree, tensor }) => tensor?.field ?? typeOfPart(partOf(tree)),
      this.options,
      source.name,
    );
    const leaves = metadata.schema.slice(1).filter((element) => !element.num_children);
    const places = new Map(leaves.map((element, place) => [element, place]));
    return { metadata, columns, placeOf: ({ element }) => places.get(element) as number };
  }
}
