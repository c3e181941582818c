import { mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bytesOf, castArray, type HostArray, type HostDType } from '@tensorweave/host';
import { showKey } from '../core/errors.js';
import { scratchBeside } from '../fs/atomic.js';
import { writeContent } from '../fs/content.js';
import { closedFile } from '../fs/file-source.js';
import { castLeaf, readArray, sourceLeaf } from '../stored/arrays.js';
import { withBatchSize } from '../stored/batch-size.js';
import { concatRows, type Batch } from '../stored/batches.js';
import { integersOf } from '../stored/field-type.js';
import { leavesOf, mapLeaves } from '../stored/keys.js';
import type { ArrayLeaf, ColumnLeaf, Group, Key, Leaf } from '../stored/tree.js';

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

/** One column of all the batches: numbers in a file, and other values in memory. */
class SpooledColumn {
  private readonly parts: Leaf[] = [];
  private size = 0;

  constructor(
    private readonly file: string,
    private readonly key: Key,
  ) {}

  async add(leaf: Leaf): Promise<void> {
    const array =
      leaf.kind === 'array'
        ? await readArray(leaf, this.key)
        : leaf.kind === 'column'
          ? arrayOfColumn(leaf)
          : undefined;
    if (!array)
      return void this.parts.push(
        leaf.kind === 'column' ? { kind: 'values', values: leaf.column.values as unknown[] } : leaf,
      );
    await writeContent(this.file, bytesOf(array.data), 'a');
    this.parts.push(sourceLeaf(closedFile(this.file), this.size, array.dtype, array.shape));
    this.size += array.data.byteLength;
  }

  async joined(): Promise<Leaf> {
    const arrays = this.parts.filter((part): part is ArrayLeaf => part.kind === 'array');
    if (arrays.length === this.parts.length) {
      // Integers and booleans with a gap in any batch are float64 with NaN in all.
      const isMixed = arrays.some(({ dtype }) => dtype !== arrays[0].dtype);
      return concatRows(isMixed ? arrays.map((part) => castLeaf(part, 'float64')) : arrays) as Leaf;
    }
    if (arrays.some(({ dtype }) => !dtype.endsWith('int64')))
      throw new Error(`the column ${showKey(this.key)} has numbers in one batch and text in another.`);
    // Large integers with a gap stay exact as text.
    const parts: Leaf[] = [];
    for (const part of this.parts) {
      parts.push(
        part.kind === 'array'
          ? { kind: 'values', values: Array.from<unknown, string>((await readArray(part, this.key)).data, String) }
          : part,
      );
    }
    return concatRows(parts) as Leaf;
  }
}

/** Gives `use` the batches as one tree of arrays, for formats that are written an array at a time. The numbers wait in files beside `path`. */
export async function withSpool(
  batches: AsyncIterable<Batch>,
  path: string,
  use: (root: Group) => Promise<void>,
): Promise<void> {
  const folder = scratchBeside(resolve(path));
  mkdirSync(folder);
  try {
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
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
