// Tensordicts whose leaves stay in files.
import { InputTypeError } from '@tensorweave/host/internal';
import {
  LazyStackedTensorDict,
  mirror_,
  type TensorDict,
  TensorDictBase,
  type SchemaSpec,
  type TensorCollection,
} from '@tensorweave/tensordict';
import { writeTree, type SaveOptions } from '../api/write.js';
import { atPath } from '../core/errors.js';
import { formatOfExtension } from '../formats/detect.js';
import type { Container } from '../stored/tree.js';
import { blankTree } from '../tensors/blank.js';
import type { TensorClassLike } from '../tensors/from-tree.js';
import { toTree } from '../tensors/to-tree.js';
import { MemoryMappedTensor } from './memory-mapped-tensor.js';
import { adopt, openMapped, origins, type MemmapOptions, type Origin } from './open.js';

/**
 * Opens a memmap folder as a locked tensordict of `MemoryMappedTensor`s, without reading its data. It also opens an
 * archive, a consolidated file, safetensors and npy.
 *
 * @example
 * ```ts
 * import { loadMemmap, save } from '@tensorweave/io';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await save(new TensorDict({ reward: [5, 6, 7] }, { batchSize: [3] }), 'steps');
 * using steps = await loadMemmap('steps');
 * console.log(steps.at([2, 0]).toJSON()); // => { reward: [7, 5] }
 * ```
 */
export function loadMemmap<T = TensorDict>(path: string, options: MemmapOptions<T> = {}): Promise<T> {
  return openMapped(path, options);
}

/** The class of a tensorclass instance, which a result is to have too. */
export function classOf<T>(source: object): TensorClassLike<T> | undefined {
  return 'fromTensorDict' in source.constructor ? (source.constructor as TensorClassLike<T>) : undefined;
}

async function saveAndOpen<T>(
  source: object,
  tree: () => Container,
  path: string,
  { signal }: SaveOptions,
): Promise<T> {
  const format = formatOfExtension(path) === 'archive' ? 'archive' : 'memmap';
  await atPath(path, () => writeTree(tree(), path, { format, signal }));
  return openMapped(path, { format, as: classOf<T>(source) });
}

/** Saves a memmap folder, or an archive if the path ends in `.tdz`, and gives what `loadMemmap` would. */
export function saveMemmap<T extends TensorCollection>(
  tensordict: T,
  path: string,
  options: Pick<SaveOptions, 'signal'> = {},
): Promise<T> {
  return saveAndOpen(tensordict, () => toTree(tensordict), path, options);
}

/**
 * Makes and opens a memmap folder of zeros, which take no time and no disk space until they are written. It has the
 * entries of a tensordict or of a schema such as `{obs: [[4], 'float32']}`. `batchSize` replaces the template's.
 */
export function memmapLike<T extends TensorCollection>(
  template: T,
  path: string,
  options?: { batchSize?: readonly number[] },
): Promise<T>;
export function memmapLike(
  template: SchemaSpec,
  path: string,
  options: { batchSize: readonly number[] },
): Promise<TensorDict>;
export function memmapLike(
  template: TensorCollection | SchemaSpec,
  path: string,
  { batchSize }: { batchSize?: readonly number[] } = {},
): Promise<unknown> {
  return saveAndOpen(template, () => blankTree(template, batchSize), path, {});
}

export function originOf(tensordict: TensorCollection): Origin {
  const origin = origins.get(tensordict);
  if (origin) return origin;
  throw new InputTypeError(
    'This tensordict is not backed by a file. Give the one that loadMemmap or saveMemmap returned.',
  );
}

/** The file or folder that `loadMemmap`, `saveMemmap` or the like opened this tensordict from. */
export function savedPath(tensordict: TensorCollection): string | undefined {
  return origins.get(tensordict)?.path;
}

/** Every tensor entry, as it is stored. */
export function numericEntries(tensordict: TensorCollection): unknown[] {
  if (tensordict instanceof LazyStackedTensorDict) return tensordict.tensorDicts.flatMap(numericEntries);
  const level = tensordict as TensorDict;
  return level.keys().flatMap((key) => {
    const entry = level.getEntry(key);
    return entry instanceof TensorDictBase ? numericEntries(entry) : level.isNonTensor(key) ? [] : [entry];
  });
}

/** Whether all its tensors are `MemoryMappedTensor`s. */
export function isMemmap(tensordict: TensorCollection): boolean {
  const entries = numericEntries(tensordict);
  return entries.length > 0 ? entries.every((entry) => entry instanceof MemoryMappedTensor) : origins.has(tensordict);
}

/** Makes a file-backed tensordict show the rows, entries and values that its files have now. Gives the same object. */
export function refreshMemmap<T extends TensorCollection>(tensordict: T): Promise<T> {
  return reopen(tensordict);
}

/** `known` lists are not read again. */
export async function reopen<T extends TensorCollection>(tensordict: T, known?: Origin['lists']): Promise<T> {
  const { path, options } = originOf(tensordict);
  const fresh = (await openMapped(path, { ...options, verify: false }, known)) as TensorDict;
  try {
    await atPath(path, () => mirror_(tensordict, fresh));
    adopt(tensordict, originOf(fresh));
  } finally {
    fresh.dispose();
  }
  return tensordict;
}
