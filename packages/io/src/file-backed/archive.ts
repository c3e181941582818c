// A memmap folder in one zip file.
import { join } from 'node:path';
import type { TensorDict } from '@tensorweave/tensordict';
import { withInput } from '../api/read-table.js';
import { replace } from '../api/write.js';
import { blocksOfSource } from '../core/bytes.js';
import { atPath } from '../core/errors.js';
import { openInput } from '../formats/detect.js';
import { writeContent } from '../fs/content.js';
import { archiveFiles, rewriteChecksums } from '../memmap-format/archive.js';
import { folderFiles } from '../memmap-format/folder.js';
import { readJournal } from '../memmap-format/journal.js';
import { readLayout, type Files } from '../memmap-format/read-layout.js';
import { writeZip } from '../zip/write.js';
import { openMapped, type MemmapOptions } from './open.js';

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
