import { InputError } from '@tensorweave/host/internal';
import { rowRange, type Selection } from '../core/options.js';
import type { Input } from '../formats/format.js';
import { FORMATS } from '../formats/registry.js';
import { batchSizeOf, withBatchSize } from '../stored/batch-size.js';
import { insert } from '../stored/keys.js';
import { selectColumns, sliceRows } from '../stored/select.js';
import { dense } from '../stored/stack.js';
import { group, type Container, type Group } from '../stored/tree.js';
import { readWhole, type ReadOptions } from './scan.js';

export interface TreeOptions extends ReadOptions {
  /** The batch size of the whole file, in place of the stored or the common one. */
  batchSize?: readonly number[];
  /** Splits names such as `camera.force` into nested keys. */
  separator?: string;
}

/** The top-level names of a tree, split into nested keys. */
export function splitNames<T extends Container>(root: T, separator: string | undefined): T {
  if (!separator || root.kind !== 'group') return root;
  const nested = group();
  for (const [name, node] of root.entries) insert(nested, name.split(separator), node);
  return { ...root, entries: nested.entries };
}

/** A file's tree with the options applied, and a batch size at every level. */
export function arrange(
  opened: Container,
  options: Selection & Pick<TreeOptions, 'batchSize' | 'separator'>,
): Container {
  let root = splitNames(selectColumns(opened, options.columns), options.separator);
  const own = batchSizeOf(root);
  const { batchSize = own } = options;
  if (root.kind === 'stack' && String(batchSize) !== String(own)) root = dense(root);
  root = withBatchSize(root, batchSize);
  if (!options.rows) return root;
  if (batchSize.length === 0)
    throw new InputError('the option rows needs a batch dimension, and it has none. Give the option batchSize.');
  const [start, stop] = rowRange(options, batchSize[0]);
  return sliceRows(start === stop ? dense(root) : root, start, stop);
}

/** Runs `use` on the selected part of any file. A table is in memory by then; arrays can be read until `use` ends. */
export async function withTree<T>(
  input: Input,
  options: TreeOptions,
  use: (root: Container) => Promise<T>,
): Promise<T> {
  const format = await FORMATS[input.format].load();
  if ('scanner' in format) {
    const { root, numRows } = await readWhole(input, options);
    return use(arrangeTable(root, numRows, options));
  }
  const opened = await format.open(input);
  try {
    return await use(arrange(opened.root, options));
  } finally {
    opened.close?.();
  }
}

export function arrangeTable(root: Group, numRows: number, { batchSize, separator }: TreeOptions): Container {
  return arrange({ ...root, batchSize: [numRows] }, { batchSize, separator });
}
