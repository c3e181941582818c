import { accessSync, constants } from 'node:fs';
import { InputError, runsOf } from '@tensorweave/host/internal';
import type { SchemaSpec, TensorCollection } from '@tensorweave/tensordict';
import { arrange, type TreeOptions } from '../api/read-tree.js';
import { targetFormat, writeTree, type SaveOptions } from '../api/write.js';
import { atPath, showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { openInput } from '../formats/detect.js';
import type { FormatName, Indexed } from '../formats/format.js';
import { FORMATS } from '../formats/registry.js';
import { stringifyJson } from '../json/values.js';
import { rowBytes } from '../stored/arrays.js';
import { nodeAt } from '../stored/keys.js';
import { dense } from '../stored/stack.js';
import type { ArrayLeaf, Group, ValuesLeaf } from '../stored/tree.js';
import { blankTree } from '../tensors/blank.js';
import { layoutOfTree, type DataField } from './layout.js';
import { RowStore } from './row-store.js';
import type { RowData } from './rows.js';

export interface PersistentOptions extends Pick<TreeOptions, 'batchSize' | 'columns' | 'separator'> {
  format?: 'hdf5' | 'zarr';
  /** Whether rows can be written. By default they can, if the system allows it. */
  writable?: boolean;
}

function canWrite(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function checkStoreFormat(format: FormatName): 'hdf5' | 'zarr' {
  if (format === 'hdf5' || format === 'zarr') return format;
  throw new InputError(`a PersistentTensorDict is HDF5 (.h5) or zarr (.zarr), not ${format}. Use loadMemmap or load.`);
}

/**
 * A row store over an HDF5 file or a zarr store. Numbers stay on disk in their exact types; text is read on opening.
 *
 * @example
 * ```ts
 * import { PersistentTensorDict } from '@tensorweave/io';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await using store = await PersistentTensorDict.create('replay.zarr', { reward: [[]] }, { batchSize: [100] });
 * await store.write([3], new TensorDict({ reward: [7] }, { batchSize: [1] }));
 * console.log((await store.read('2:4')).toJSON()); // => { reward: [0, 7] }
 * ```
 */
export class PersistentTensorDict<S = unknown> extends RowStore<S> {
  /** Calls take turns, because two writes to one chunk would otherwise undo each other. */
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly path: string,
    private readonly root: Group,
    private closeFile: (() => void) | undefined,
  ) {
    super(layoutOfTree(root));
  }

  /** Opens a file or store without reading its arrays. */
  static open<S = unknown>(path: string, options: PersistentOptions = {}): Promise<PersistentTensorDict<S>> {
    return atPath(path, async () => {
      const input = openInput(path, options.format);
      try {
        const format = (await FORMATS[checkStoreFormat(input.format)].load()) as Indexed;
        const opened = await format.open({ ...input, writable: options.writable ?? canWrite(path) });
        const close = (): void => opened.close?.();
        try {
          return new PersistentTensorDict<S>(path, arrange(opened.root, options) as Group, close);
        } catch (error) {
          close();
          throw error;
        }
      } finally {
        input.source.close();
      }
    });
  }

  /**
   * Makes and opens a store of zeros, with the entries of a tensordict or of a schema such as `{obs: [[4], 'float32']}`.
   * `batchSize` replaces the template's.
   */
  static create<S = unknown>(
    path: string,
    template: TensorCollection<S> | SchemaSpec,
    options: Pick<PersistentOptions, 'format' | 'batchSize'> & Pick<SaveOptions, 'chunkRows' | 'zarrVersion'> = {},
  ): Promise<PersistentTensorDict<S>> {
    return atPath(path, async () => {
      const format = checkStoreFormat(targetFormat(path, options));
      const root = dense(blankTree(template, options.batchSize));
      const { batchSize } = layoutOfTree(root);
      await writeTree(root, path, { ...options, format });
      return PersistentTensorDict.open<S>(path, { format, batchSize });
    });
  }

  close(): Promise<void> {
    return this.inTurn(() => {
      const { closeFile } = this;
      this.closeFile = undefined;
      closeFile?.();
    });
  }

  protected fetchRows(rows: Int32Array, fields: readonly DataField[]): Promise<RowData[]> {
    return this.inTurn(async () => {
      const data: RowData[] = [];
      for (const [i, leaf] of this.leavesOf(fields).entries())
        data.push(
          leaf.kind === 'array' ? await readRows(leaf, rows, fields[i]) : Array.from(rows, (row) => leaf.values[row]),
        );
      return data;
    });
  }

  protected storeRows(rows: Int32Array, fields: readonly DataField[], data: readonly RowData[]): Promise<void> {
    return this.inTurn(async () => {
      const leaves = this.leavesOf(fields);
      for (const [i, leaf] of leaves.entries()) {
        const name = showKey(fields[i].key);
        if (leaf.kind === 'array' && !leaf.write)
          throw new InputError(
            `${name} cannot be written: the store is open for reading only, or holds it in shards, in records or with unusual bits.`,
          );
        if (
          leaf.kind === 'values' &&
          stringifyJson(data[i]) !== stringifyJson(Array.from(rows, (row) => leaf.values[row]))
        )
          throw new InputError(
            `${name} is non-tensor data, which cannot be changed in place. Exclude it from the rows.`,
          );
      }
      for (const [i, leaf] of leaves.entries())
        if (leaf.kind === 'array') await leaf.write?.(rows, data[i] as Uint8Array);
    });
  }

  private leavesOf(fields: readonly DataField[]): (ArrayLeaf | ValuesLeaf)[] {
    if (!this.closeFile) throw new InputError('the store is closed. Open it again.');
    return fields.map(({ key }) => nodeAt(this.root, key) as ArrayLeaf | ValuesLeaf);
  }

  private inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.queue.then(() => atPath(this.path, work));
    this.queue = result.catch(() => {});
    return result;
  }
}

async function readRows(leaf: ArrayLeaf, rows: Int32Array, { key }: DataField): Promise<Uint8Array> {
  const width = rowBytes(leaf);
  checkLimit('memoryBytes', rows.length * width, `these rows of ${showKey(key)} have ${rows.length * width} bytes`);
  const bytes = new Uint8Array(rows.length * width);
  if (width > 0) for (const [at, row, count] of runsOf(rows)) bytes.set(await leaf.read(row, row + count), at * width);
  return bytes;
}
