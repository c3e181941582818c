// Adds rows and entries to a memmap folder, and to the tensordict that has it open.
import type { tf } from '@tensorweave/backend';
import { isHostDType, type HostDType } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import {
  type TensorDict,
  unravelKeyToTuple,
  type LeafStorage,
  type NestedKey,
  type TensorCollection,
} from '@tensorweave/tensordict';
import { encodeUtf8 } from '../core/bytes.js';
import { atPath, FileError, showKey } from '../core/errors.js';
import { parseJsonBytes, toPlain } from '../json/values.js';
import { addArray, appendRows } from '../memmap-format/grow.js';
import { castLeaf, checkShape, zerosLeaf } from '../stored/arrays.js';
import { dense } from '../stored/stack.js';
import { arrayLeafOf, toTree } from '../tensors/to-tree.js';
import { originOf, refreshMemmap, reopen } from './memmap.js';
import { MemoryMappedTensor } from './memory-mapped-tensor.js';

function writableFolder(tensordict: TensorCollection): string {
  const { path, format, options } = originOf(tensordict);
  if (format === 'memmap' && options.writable !== false) return path;
  throw new FileError(path, 'only a memmap folder that is open for writing can grow.');
}

/**
 * Adds rows at the end of a memmap folder's first dimension, all or none, even if the process is killed. Given an open
 * tensordict in place of the path, it refreshes that one; others see the rows after `refreshMemmap`.
 *
 * @example
 * ```ts
 * import { appendMemmap, loadMemmap, save } from '@tensorweave/io';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using rows = new TensorDict({ reward: [5, 6] }, { batchSize: [2] });
 * await save(rows, 'steps');
 * await appendMemmap('steps', rows);
 * using steps = await loadMemmap('steps');
 * console.log(steps.batchSize); // => [4]
 * ```
 */
export async function appendMemmap(folder: string | TensorCollection, rows: TensorCollection): Promise<void> {
  const path = typeof folder === 'string' ? folder : writableFolder(folder);
  const grown = await atPath(path, () => appendRows(path, dense(toTree(rows))));
  if (typeof folder === 'string') return;
  const { lists } = originOf(folder);
  const known = new Map<string, readonly unknown[]>();
  for (const { before, after, text } of grown) {
    const values = lists.get(before) as unknown[] | undefined;
    if (!values) continue;
    // In place, so that the cost does not grow with the list. Its other holders go by their own length.
    for (const value of toPlain(parseJsonBytes(encodeUtf8(`[${text}]`), 'the rows')) as unknown[]) values.push(value);
    known.set(after, values);
  }
  await reopen(folder, known);
}

/** Adds an entry to a memmap folder and to its open tensordict: zeros of a shape, or a copy of a tensor or of storage. */
export async function makeMemmap(
  tensordict: TensorCollection,
  key: NestedKey,
  content: readonly number[] | tf.Tensor | LeafStorage,
  { dtype }: { dtype?: HostDType } = {},
): Promise<MemoryMappedTensor> {
  const [path, parts] = [writableFolder(tensordict), unravelKeyToTuple(key)];
  await atPath(path, () => {
    if (dtype !== undefined && !isHostDType(dtype)) throw new InputTypeError(`there is no dtype ${String(dtype)}.`);
    const leaf =
      'shape' in content
        ? arrayLeafOf(content, parts)
        : zerosLeaf(dtype ?? 'float32', checkShape(content, showKey(parts)));
    return addArray(path, parts, castLeaf(leaf, dtype ?? leaf.dtype));
  });
  return ((await refreshMemmap(tensordict)) as TensorDict).getEntry(key) as MemoryMappedTensor;
}
