import { hostArrayOf } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { blocksOf, memoryLeaf, readArray, rowBytes } from '../stored/arrays.js';
import { commonShape, withBatchSize } from '../stored/batch-size.js';
import type { ScannedBatch, ScanOptions, TableScanner } from '../stored/batches.js';
import { leavesOf, mapLeaves } from '../stored/keys.js';
import { BLOCK_ROWS, valueBlocks } from '../stored/lazy-values.js';
import { selectColumns, sliceRows } from '../stored/select.js';
import { dense } from '../stored/stack.js';
import type { ArrayLeaf, FieldType, Group } from '../stored/tree.js';
import { ValueType } from '../stored/value-type.js';
import type { Opened } from './format.js';

/** The rows of a tree with one batch dimension, read a few megabytes at a time. */
export async function* batchesOfTree(
  root: Group,
  [start, stop]: readonly [number, number] = [0, Infinity],
  { mostRows = 2 ** 16, needsSchema = true } = {},
): AsyncGenerator<ScannedBatch> {
  const [total = 0] = root.batchSize ?? [];
  const types = new Map<string, FieldType>();
  for (const [key, leaf] of leavesOf(root)) {
    if (leaf.kind === 'values' && needsSchema)
      types.set(JSON.stringify(key), leaf.type ?? ValueType.ofBlocks(valueBlocks(leaf)));
  }
  const width = leavesOf(root).reduce((bytes, [, leaf]) => bytes + (leaf.kind === 'array' ? rowBytes(leaf) : 0), 0);
  const step = Math.min(Math.ceil(2 ** 24 / width), mostRows);
  const end = Math.min(stop, total);
  let firstRow = Math.min(start, end);
  do {
    const numRows = Math.min(step, end - firstRow);
    const rows = await mapLeaves(sliceRows(root, firstRow, firstRow + numRows), async (leaf, key) => {
      if (leaf.kind === 'values') return { kind: 'values', values: leaf.values, type: types.get(JSON.stringify(key)) };
      return leaf.kind === 'array' ? { ...memoryLeaf(await readArray(leaf, key)), large: leaf.large } : leaf;
    });
    yield { root: rows, numRows, firstRow, progress: end === 0 ? 1 : (firstRow + numRows) / end };
    firstRow += numRows;
  } while (firstRow < end);
}

async function hasLargeIntegers(leaf: ArrayLeaf): Promise<boolean> {
  if (leaf.dtype !== 'int64' && leaf.dtype !== 'uint64') return false;
  for await (const block of blocksOf(leaf)) {
    if (hostArrayOf(leaf.dtype, [block.length / 8], block).data.some((value) => !Number.isSafeInteger(Number(value))))
      return true;
  }
  return false;
}

export interface SchemaOption {
  /** Set for a writer that declares its types, which costs each non-tensor column a pass. */
  needsSchema?: boolean;
}

/** Reads a file of arrays as a table, whose rows are the first dimension. */
export class ArrayScanner implements TableScanner {
  private readonly large = new Map<string, boolean>();

  constructor(
    private readonly open: (source: ByteSource) => Promise<Opened>,
    private readonly options: ScanOptions & SchemaOption,
  ) {}

  async declared(source: ByteSource): Promise<number> {
    const opened = await this.open(source);
    try {
      return this.table(opened).batchSize?.[0] ?? 0;
    } finally {
      opened.close?.();
    }
  }

  async *read(source: ByteSource, range?: readonly [number, number]): AsyncGenerator<ScannedBatch> {
    const opened = await this.open(source);
    try {
      const root = await mapLeaves(this.table(opened), async (leaf, key) => {
        if (leaf.kind !== 'array') return leaf;
        const name = JSON.stringify(key);
        if (!this.large.has(name)) this.large.set(name, await hasLargeIntegers(leaf));
        return { ...leaf, large: this.large.get(name) };
      });
      const mostRows = leavesOf(root).some(([, { kind }]) => kind === 'values') ? BLOCK_ROWS : undefined;
      yield* batchesOfTree(root, range, { mostRows, needsSchema: this.options.needsSchema ?? false });
    } finally {
      opened.close?.();
    }
  }

  private table(opened: Opened): Group {
    const root = dense(selectColumns(opened.root, this.options.columns));
    const rows = root.batchSize?.[0] ?? commonShape(root)[0];
    if (rows !== undefined) return withBatchSize(root, [rows]);
    throw new DataError('it is not a table: its entries share no first batch dimension. Select columns that do.');
  }
}
