import { resolve } from 'node:path';
import type { HostArray } from '@tensorweave/host';
import { DataError, sizeOf } from '@tensorweave/host/internal';
import { ArrayStorage, storeNonTensorWrites, type TensorCollection, type TensorDict } from '@tensorweave/tensordict';
import { withInput } from '../api/read-table.js';
import { arrange, type TreeOptions } from '../api/read-tree.js';
import { FileError, showKey, withPath } from '../core/errors.js';
import type { FormatName } from '../formats/format.js';
import { FORMATS } from '../formats/registry.js';
import { changeValues } from '../memmap-format/change-values.js';
import { readArray } from '../stored/arrays.js';
import { leavesOf, mapLeaves } from '../stored/keys.js';
import { sourceOfValues } from '../stored/lazy-values.js';
import type { Leaf } from '../stored/tree.js';
import { fromTree } from '../tensors/from-tree.js';
import type { ResultOptions } from '../tensors/load.js';
import { MemoryMappedTensor } from './memory-mapped-tensor.js';

export interface MemmapOptions<T = TensorDict>
  extends Pick<TreeOptions, 'columns' | 'rows' | 'batchSize' | 'separator' | 'format'>, Pick<ResultOptions<T>, 'as'> {
  /** Whether rows can be written in place. By default that is so for all but an archive, whose checksums they spoil. */
  writable?: boolean;
  /** Changes nothing: a stored lazy stack is always lazy here, since stacking it would read it. */
  lazy?: boolean;
  /** Whether to read a consolidated file through for its checksum. By default only `fromConsolidated` does. */
  verify?: boolean;
}

/** How a file-backed tensordict was opened. */
export interface Origin {
  readonly path: string;
  readonly format: FormatName;
  readonly options: MemmapOptions<unknown>;
  /** Its long non-tensor columns by the stamps of their files, so that an append need not read them again. */
  readonly lists: ReadonlyMap<string, readonly unknown[]>;
}

export const origins = new WeakMap<object, Origin>();

/** Makes a tensordict stand for a file, so that no write to its non-tensor data stays only in memory. */
export function adopt(tensordict: TensorCollection, origin: Origin): void {
  const { path, format, options } = origin;
  const isAsStored = format === 'memmap' && !options.rows && !options.batchSize && !options.separator;
  origins.set(tensordict, origin);
  storeNonTensorWrites(tensordict, (key, elements, values) => {
    try {
      if (options.writable === false) throw new DataError('it is open for reading only. Open it with writable: true.');
      if (!isAsStored)
        throw new DataError(
          `${showKey(key)} is non-tensor data, which changes in place only in a memmap folder that is opened whole.`,
        );
      changeValues(path, key, elements, values);
    } catch (error) {
      throw withPath(path, error);
    }
  });
}

const MAPPABLE: readonly FormatName[] = ['memmap', 'archive', 'consolidated', 'safetensors', 'npy'];

/** An array that had to be unpacked. A write to it would never reach the file. */
class UnpackedArray extends ArrayStorage {
  constructor(
    { data, shape, dtype }: HostArray,
    private readonly path: string,
  ) {
    super(data, shape, dtype);
  }

  override assertWritable(): void {
    throw new FileError(
      this.path,
      'this array is compressed or reordered, so it cannot be written in place. Save a copy.',
    );
  }
}

/** Opens the structure of a file whose arrays lie in it as plain bytes. */
export function openMapped<T>(path: string, options: MemmapOptions<T>, known?: Origin['lists']): Promise<T> {
  return withInput(path, options.format, async (input) => {
    const format = await FORMATS[input.format].load();
    if (!MAPPABLE.includes(input.format) || !('open' in format)) {
      const remedy = ['hdf5', 'zarr'].includes(input.format) ? 'PersistentTensorDict.open' : 'load or readBatches';
      throw new DataError(`${input.format} cannot be memory-mapped. Use ${remedy}, or convert it to a memmap folder.`);
    }
    const opened = await format.open({ ...input, verify: options.verify ?? false });
    const lists = new Map<string, readonly unknown[]>();
    const root = await mapLeaves(arrange(opened.root, options), (leaf) => {
      const stamp = sourceOfValues(leaf)?.stamp;
      if (leaf.kind !== 'values' || !stamp) return leaf;
      const values = known?.get(stamp) ?? leaf.values;
      lists.set(stamp, values);
      return { kind: 'values', values };
    });
    const { writable = input.format !== 'archive' } = options;
    const entries = new Map<Leaf, MemoryMappedTensor | UnpackedArray>();
    for (const [key, leaf] of leavesOf(root)) {
      if (leaf.kind !== 'array') continue;
      const { dtype, shape, place = sizeOf(shape) === 0 ? { path } : undefined } = leaf;
      entries.set(
        leaf,
        place
          ? new MemoryMappedTensor({ ...place, dtype, shape, writable })
          : new UnpackedArray(await readArray(leaf, key), path),
      );
    }
    const tensordict = fromTree(root, (leaf) => entries.get(leaf), options.as);
    (tensordict as TensorDict).lock_();
    adopt(tensordict as TensorDict, { path: resolve(path), format: input.format, options, lists });
    return tensordict;
  });
}
