import { readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { encodeUtf8, memorySource } from '../core/bytes.js';
import { codeOf } from '../core/errors.js';
import type { Format } from '../formats/format.js';
import { finishReplacing } from '../fs/atomic.js';
import { writeContent } from '../fs/content.js';
import { closedFile } from '../fs/file-source.js';
import { replacementCheck } from '../fs/identity.js';
import { pathInside } from '../fs/inside.js';
import { SMALL_LIST_BYTES } from '../json/list.js';
import { rowBytes, rowCount } from '../stored/arrays.js';
import { guardArrays } from '../stored/guard.js';
import type { Container } from '../stored/tree.js';
import { readJournal, type Journal } from './journal.js';
import { pinned, stampOf } from './list-file.js';
import { readLayout, type Files } from './read-layout.js';
import { contentOf, layoutFiles, type LayoutFile } from './write-layout.js';

/** The files of a folder, as they were before the change that `journal` records. */
export function folderFiles(folder: string, journal?: Journal): Files {
  const before = new Map(journal?.files);
  return {
    list: (inner) => readdirSync(pathInside(folder, inner)),
    stamp: (name) => (journal ? undefined : stampOf(join(folder, name))),
    open(name) {
      const old = before.get(name);
      if (typeof old === 'string') return memorySource(encodeUtf8(old), name);
      try {
        const file = closedFile(pathInside(folder, name));
        if (name.endsWith('.memmap')) return old === undefined ? file : { ...file, size: Math.min(old, file.size) };
        if (old === 0) return undefined;
        if (old !== undefined || file.size > SMALL_LIST_BYTES) return pinned(file, old);
        return memorySource(readFileSync(file.name), name);
      } catch (error) {
        if (['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(codeOf(error) ?? '')) return undefined;
        throw error;
      }
    },
  };
}

/** The tree of a memmap folder, as of one moment even if another process is appending to it. */
export function readFolder(folder: string): Container {
  finishReplacing(folder);
  // A journal's coming and going both change the folder's own time.
  const stamp = (): bigint => statSync(folder, { bigint: true }).mtimeNs;
  for (let attempt = 1; ; attempt++) {
    const before = stamp();
    try {
      const root = readLayout(folderFiles(folder, readJournal(folder)));
      if (stamp() === before || attempt === 20) return root;
    } catch (error) {
      if ((attempt > 1 && stamp() === before) || attempt === 20) throw error;
    }
  }
}

/** An array of zeros takes no time, and no space until it is written to. */
async function writeLayoutFile(folder: string, file: LayoutFile): Promise<void> {
  const [path, content] = [join(folder, file[0]), file[1]];
  const isZeros = typeof content !== 'string' && content.kind === 'array' && content.isZeros;
  // `wx` catches keys that differ only in case, where the file system cannot tell them apart.
  await writeContent(path, isZeros ? '' : contentOf(file), 'wx');
  if (isZeros) truncateSync(path, rowCount(content) * rowBytes(content));
}

export const memmap: Format = {
  keepsStacks: true,
  async open({ path }) {
    const check = replacementCheck(path);
    return { root: await guardArrays(readFolder(path), check) };
  },
  async write(root, staged) {
    for (const file of layoutFiles(root)) await writeLayoutFile(staged, file);
  },
};
