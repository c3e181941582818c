import { byteLengthOf, type HostArray } from '@tensorweave/host';
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { withInput } from '../api/read-table.js';
import { withTree, type TreeOptions } from '../api/read-tree.js';
import { targetFormat, writeTree, type SaveOptions } from '../api/write.js';
import { atPath } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { batchSizeOf, withBatchSize } from '../stored/batch-size.js';
import { leavesOf, mapLeaves } from '../stored/keys.js';
import { dense } from '../stored/stack.js';
import type { Container, Leaf } from '../stored/tree.js';
import { entryOfArray, fromTree, type TensorClassLike } from './from-tree.js';
import { checkNumberOptions, narrow, type NumberOptions } from './narrow.js';
import { toTree } from './to-tree.js';

/** What kind of container a file becomes. */
export interface ResultOptions<T = TensorDict> {
  /** A tensorclass, of which the result is to be an instance. */
  as?: TensorClassLike<T>;
  /** Keeps a stored lazy stack lazy, so that its members may differ. By default they are stacked. */
  lazy?: boolean;
}

export interface LoadOptions<T = TensorDict> extends TreeOptions, NumberOptions, ResultOptions<T> {}

/** Reads the arrays of a tree, and gives it as a tensordict in memory. */
export async function loadTree<T>(tree: Container, options: LoadOptions<T>): Promise<T> {
  checkNumberOptions(options);
  const bytes = leavesOf(tree).reduce(
    (sum, [, leaf]) => sum + (leaf.kind === 'array' ? byteLengthOf(leaf.dtype, leaf.shape) : 0),
    0,
  );
  checkLimit('loadedBytes', bytes, `its arrays have ${bytes} bytes`);
  const arrays = new Map<Leaf, HostArray>();
  const root = await mapLeaves(options.lazy ? tree : dense(tree), async (leaf, key) => {
    if (leaf.kind !== 'array' && leaf.kind !== 'column') return leaf;
    options.signal?.throwIfAborted();
    const narrowed = await narrow(leaf, key, options);
    if ('kind' in narrowed) return narrowed;
    arrays.set(leaf, narrowed);
    return leaf;
  });
  const make = (leaf: Leaf): unknown => entryOfArray(arrays.get(leaf) as HostArray);
  // Again, because text and digits have only now become lists.
  return fromTree(withBatchSize(root, batchSizeOf(root)), make, options.as);
}

/**
 * Reads a file or folder of any format into a tensordict, which is the caller's to dispose. The format is told by the
 * content, and by the extension for text. Floats become float32, integers int32, and text non-tensor data.
 *
 * @example
 * ```ts
 * import { writeFile } from 'node:fs/promises';
 * import { load } from '@tensorweave/io';
 * import { selectBackend } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await writeFile('steps.csv', 'reward,task\n0.5,walk\n1.5,run\n');
 * using rewards = await load('steps.csv', { columns: ['reward'] });
 * console.log(rewards.toJSON()); // => { reward: [0.5, 1.5] }
 * ```
 */
export function load<T = TensorDict>(path: string, options: LoadOptions<T> = {}): Promise<T> {
  return withInput(path, options.format, (input) => withTree(input, options, (root) => loadTree(root, options)));
}

/**
 * Writes a tensordict in the format that `format` or the extension names; with neither, as a memmap folder. The path
 * holds the old content or the new at every moment. A key that the format cannot hold is refused by name.
 *
 * @example
 * ```ts
 * import { load, save } from '@tensorweave/io';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await save(new TensorDict({ layer: { bias: [1, 2] } }), 'weights.safetensors');
 * console.log((await load('weights.safetensors')).toJSON()); // => { layer: { bias: [1, 2] } }
 * ```
 */
export function save(tensordict: TensorCollection, path: string, options: SaveOptions = {}): Promise<void> {
  return atPath(typeof tensordict === 'string' ? tensordict : String(path), () => {
    const unbatched = typeof path === 'string' && targetFormat(path, options) === 'safetensors';
    return writeTree(toTree(tensordict, { unbatched }), path, options);
  });
}
