import { join, resolve } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { bytesOf, castArray, hostArrayOf, type HostArray, type HostDType } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { writeContent } from '../fs/content.js';
import { closedFile } from '../fs/file-source.js';
import { withScratch } from '../fs/scratch.js';
import { castLeaf, readArray, sourceLeaf } from '../stored/arrays.js';
import { withBatchSize } from '../stored/batch-size.js';
import { concatRows, type Batch } from '../stored/batches.js';
import { integersOf } from '../stored/field-type.js';
import { leavesOf, mapLeaves } from '../stored/keys.js';
import { BLOCK_ROWS, lazyValues } from '../stored/lazy-values.js';
import type { ArrayLeaf, ColumnLeaf, Group, Key, Leaf, SharedLeaf, ValuesLeaf } from '../stored/tree.js';

/** A column's numbers in the narrowest type that holds this part of it; undefined for text. */
function arrayOfColumn({ column, dtype }: ColumnLeaf): HostArray | undefined {
  const shape = [column.values.length];
  if (column.type === 'text') {
    if (!column.largeIntegers || column.values.includes(null)) return undefined;
    return integersOf(column.values, dtype === 'uint64' ? dtype : 'int64');
  }
  const exact: HostDType =
    column.type === 'float' ? (dtype ?? 'float64') : column.type === 'boolean' ? 'bool' : (dtype ?? 'int64');
  const hasGaps = column.type !== 'float' && column.values.some(Number.isNaN);
  return castArray({ dtype: 'float64', shape, data: column.values }, hasGaps ? 'float64' : exact);
}

/** Some rows of a non-tensor column, which are read together. */
interface ValuesPart {
  readonly kind: 'part';
  readonly rows: number;
  read(): readonly unknown[];
}

function joinValues(parts: readonly ValuesPart[]): ValuesLeaf {
  const read = (start: number, stop: number): unknown[] => {
    const pieces: unknown[][] = [];
    let first = 0;
    for (const part of parts) {
      if (first < stop && first + part.rows > start)
        pieces.push(part.read().slice(Math.max(start - first, 0), stop - first));
      first += part.rows;
    }
    return ([] as unknown[]).concat(...pieces);
  };
  return lazyValues({ shape: [parts.reduce((count, { rows }) => count + rows, 0)], read });
}

/** One column of all the batches, in a file. */
class SpooledColumn {
  private readonly parts: (ArrayLeaf | SharedLeaf | ValuesPart)[] = [];
  private size = 0;
  private lastRead: [offset: number, values: unknown[]] | undefined;

  constructor(
    private readonly file: string,
    private readonly key: Key,
  ) {}

  async add(leaf: Leaf): Promise<void> {
    if (leaf.kind === 'shared') return void this.parts.push(leaf);
    if (leaf.kind === 'values') return this.addValues(leaf.values);
    const array = leaf.kind === 'array' ? await readArray(leaf, this.key) : arrayOfColumn(leaf);
    if (!array) return this.addValues((leaf as ColumnLeaf).column.values as unknown[]);
    const offset = await this.store(bytesOf(array.data));
    this.parts.push(sourceLeaf(closedFile(this.file), offset, array.dtype, array.shape));
  }

  joined(): Leaf {
    const { parts } = this;
    if (parts[0].kind === 'shared') return parts[0];
    const arrays = parts.filter((part) => part.kind === 'array');
    if (arrays.length === parts.length) {
      // Integers and booleans with a gap in any batch are float64 with NaN in all.
      const isMixed = arrays.some(({ dtype }) => dtype !== arrays[0].dtype);
      return concatRows(isMixed ? arrays.map((part) => castLeaf(part, 'float64')) : arrays) as Leaf;
    }
    if (arrays.some(({ dtype }) => !dtype.endsWith('int64')))
      throw new DataError(`the column ${showKey(this.key)} has numbers in one batch and text in another.`);
    // Large integers with a gap stay exact as text.
    const digitsOf = ({ dtype, shape, read }: ArrayLeaf): ValuesPart => ({
      kind: 'part',
      rows: shape[0],
      read: () => Array.from<unknown, string>(hostArrayOf(dtype, shape, read(0, shape[0]) as Uint8Array).data, String),
    });
    return joinValues(parts.map((part) => (part.kind === 'array' ? digitsOf(part) : (part as ValuesPart))));
  }

  private async addValues(values: readonly unknown[]): Promise<void> {
    for (let row = 0; row === 0 || row < values.length; row += BLOCK_ROWS) {
      const bytes = serialize(values.slice(row, row + BLOCK_ROWS));
      this.parts.push(this.partAt(await this.store(bytes), bytes.length, Math.min(BLOCK_ROWS, values.length - row)));
    }
  }

  private partAt(offset: number, size: number, rows: number): ValuesPart {
    const read = (): unknown[] => {
      if (this.lastRead?.[0] !== offset)
        this.lastRead = [offset, deserialize(closedFile(this.file).read(offset, size)) as unknown[]];
      return this.lastRead[1];
    };
    return { kind: 'part', rows, read };
  }

  /** Gives the offset at which they start. */
  private async store(bytes: Uint8Array): Promise<number> {
    await writeContent(this.file, bytes, 'a');
    return (this.size += bytes.length) - bytes.length;
  }
}

/** Gives `use` the batches as one tree of arrays, for formats that are written an array at a time. They wait in files beside `path`. */
export function withSpool(
  batches: AsyncIterable<Batch>,
  path: string,
  use: (root: Group) => Promise<void>,
): Promise<void> {
  return withScratch(resolve(path), async (folder, check) => {
    const columns: SpooledColumn[] = [];
    let first: Group | undefined;
    let numRows = 0;
    for await (const batch of batches) {
      first ??= batch.root;
      numRows += batch.numRows;
      for (const [i, [key, leaf]] of leavesOf(batch.root).entries())
        await (columns[i] ??= new SpooledColumn(join(folder, String(i)), key)).add(leaf);
    }
    const order = columns.values();
    const root = await mapLeaves(first as Group, () => (order.next().value as SpooledColumn).joined());
    await use(withBatchSize(root, [numRows]));
    check();
  });
}
