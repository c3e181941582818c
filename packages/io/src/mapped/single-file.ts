// The two forms of a tensordict in one file: the zip archive, and the consolidated file.
import { join } from 'node:path';
import { hostArrayOf } from '@tensorweave/host';
import { ArrayStorage, type TensorCollection, type TensorDict } from '@tensorweave/tensordict';
import { withInput } from '../api/read-table.js';
import { arrange } from '../api/read-tree.js';
import { replace } from '../api/write.js';
import { concatBytes, memorySource, type ByteSource } from '../core/bytes.js';
import { atPath } from '../core/errors.js';
import { openInput } from '../formats/detect.js';
import { writeContent } from '../fs/atomic.js';
import { archiveFiles, rewriteChecksums } from '../memmap/archive.js';
import { consolidatedPieces, readConsolidated } from '../memmap/consolidated.js';
import { folderFiles } from '../memmap/folder.js';
import { readJournal } from '../memmap/journal.js';
import { readLayout, type Files } from '../memmap/read-layout.js';
import { rowCount } from '../stored/arrays.js';
import type { ArrayLeaf } from '../stored/tree.js';
import { fromTree } from '../tensors/from-tree.js';
import { save } from '../tensors/load.js';
import { toTree } from '../tensors/to-tree.js';
import { writeZip } from '../zip/write.js';
import { classOf, numericEntries } from './memmap.js';
import { MemoryMappedTensor } from './memory-mapped-tensor.js';
import { openMapped, origins, type MemmapOptions } from './open.js';

/** Opens an archive as `loadMemmap` does. With `writable: true`, call `refreshArchiveChecksums` after writing. */
export function loadArchive<T = TensorDict>(path: string, options: Omit<MemmapOptions<T>, 'format'> = {}): Promise<T> {
  return openMapped(path, { ...options, format: 'archive' });
}

/** Whether the path is a zip that holds a memmap folder. */
export function isMemmapArchive(path: string): boolean {
  try {
    const { format, source } = openInput(path);
    source.close();
    return format === 'archive';
  } catch {
    return false;
  }
}

/** Makes an archive's checksums those of its present bytes, after it was written in place. */
export function refreshArchiveChecksums(path: string): Promise<void> {
  return withInput(path, 'archive', async ({ source }) => rewriteChecksums(path, source));
}

function* blocksOfSource(source: ByteSource): Generator<Uint8Array> {
  for (let at = 0; at < source.size; at += 2 ** 23) yield source.read(at, Math.min(2 ** 23, source.size - at));
}

/** The files that a sound layout is made of, to be copied as they are: so a Python tensorclass keeps its class. */
function layoutContent(files: Files): [string, Iterable<Uint8Array>][] {
  const used = new Map<string, Iterable<Uint8Array>>();
  const open: Files['open'] = (name) => {
    const source = files.open(name);
    if (source) used.set(name, blocksOfSource(source));
    return source;
  };
  readLayout({ list: files.list, open });
  return [...used];
}

/** Copies a memmap folder into an archive. */
export function packMemmap(folder: string, archive: string): Promise<void> {
  return withInput(folder, 'memmap', async () => {
    const content = layoutContent(folderFiles(folder, readJournal(folder)));
    await atPath(archive, () => replace(archive, 'archive', {}, (staged) => writeZip(staged, content)));
  });
}

/** Copies an archive into a memmap folder. */
export function unpackMemmap(archive: string, folder: string): Promise<void> {
  return withInput(archive, 'archive', async ({ source }) => {
    const content = layoutContent(archiveFiles(source));
    const write = async (staged: string): Promise<void> => {
      for (const [name, blocks] of content) await writeContent(join(staged, name), blocks, 'wx');
    };
    await atPath(folder, () => replace(folder, 'memmap', {}, write));
  });
}

/** The buffers that hold all the tensors of a tensordict. */
const consolidatedBuffers = new WeakSet<ArrayBufferLike>();

/** Opens a consolidated file as `loadMemmap` does, or its bytes, which are then shared and not copied. */
export function fromConsolidated<T = TensorDict>(
  source: string | Uint8Array,
  options: Omit<MemmapOptions<T>, 'format'> = {},
): Promise<T> {
  if (typeof source === 'string') return openMapped(source, { ...options, format: 'consolidated' });
  return atPath('The consolidated data', () => {
    const bytes = source.byteOffset % 8 === 0 ? source : new Uint8Array(source);
    const view = (leaf: ArrayLeaf): ArrayStorage => {
      const { data } = hostArrayOf(leaf.dtype, leaf.shape, leaf.read(0, rowCount(leaf)) as Uint8Array);
      return new ArrayStorage(data, leaf.shape, leaf.dtype);
    };
    consolidatedBuffers.add(bytes.buffer);
    const root = arrange(readConsolidated(memorySource(bytes, 'it')), options);
    const tensordict = fromTree(root, (leaf) => view(leaf as ArrayLeaf), options.as);
    (tensordict as TensorDict).lock_();
    return tensordict;
  });
}

/** A locked copy whose tensors all lie in one file or, without a path, in one buffer. It is the caller's to dispose. */
export async function consolidate<T extends TensorCollection>(tensordict: T, path?: string): Promise<T> {
  const as = classOf<T>(tensordict);
  if (path !== undefined) {
    await save(tensordict, path, { format: 'consolidated' });
    return fromConsolidated(path, { as });
  }
  const pieces: Uint8Array[] = [];
  await atPath('The tensordict', async () => {
    for await (const piece of consolidatedPieces(toTree(tensordict))) pieces.push(piece);
  });
  return fromConsolidated(concatBytes(pieces), { as });
}

/** Whether all its tensors lie in one consolidated file or buffer. */
export function isConsolidated(tensordict: TensorCollection): boolean {
  const entries = numericEntries(tensordict);
  if (origins.get(tensordict)?.format === 'consolidated')
    return entries.every((entry) => entry instanceof MemoryMappedTensor);
  const [buffer, ...others] = new Set(
    entries.map((entry) => (entry instanceof ArrayStorage ? entry.data.buffer : undefined)),
  );
  return buffer !== undefined && others.length === 0 && consolidatedBuffers.has(buffer);
}
