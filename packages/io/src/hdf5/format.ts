import { truncateSync } from 'node:fs';
import { resolve } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import * as h5 from 'h5wasm/node';
import type { Format } from '../formats/format.js';
import { replacementCheck } from '../fs/identity.js';
import { guardArrays } from '../stored/guard.js';
import { entryCounter } from '../stored/keys.js';
import type { Group } from '../stored/tree.js';
import { ObjectHeaders } from './header.js';
import { guarded, loadLibrary } from './library.js';
import { openGroup } from './read.js';
import { writeGroup } from './write.js';

export const hdf5: Format = {
  async open({ path, source, writable = false }) {
    if (!source.path) throw new DataError('HDF5 cannot be read from a pipe or a .gz file. Save it as a plain file.');
    const library = await loadLibrary();
    const file = guarded(() => new h5.File(resolve(path), writable ? 'a' : 'r'));
    const close = (): void => void guarded(() => file.close());
    try {
      const reading = { library, headers: new ObjectHeaders(source), writable, count: entryCounter() };
      const root = guarded(() => openGroup(reading, file, []));
      // The open file outlives its name, so rows written after a save would be lost.
      return { root: writable ? await guardArrays(root, replacementCheck(path)) : root, close };
    } catch (error) {
      close();
      throw error;
    }
  },

  async write(root, staged, { chunkRows }) {
    const library = await loadLibrary();
    const file = guarded(() => new h5.File(staged, 'w', { track_order: true }));
    try {
      await writeGroup(library, file, root as Group, [], chunkRows);
      guarded(() => file.flush());
    } catch (error) {
      // Closing writes too. On a full disk it would fail, and the open file would keep its space for good.
      truncateSync(staged);
      throw error;
    } finally {
      guarded(() => file.close());
    }
  },
};
