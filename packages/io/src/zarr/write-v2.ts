import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { hostArrayOf } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { concatBytes } from '../core/bytes.js';
import { showKey } from '../core/errors.js';
import { writeContent } from '../fs/content.js';
import { descrOf } from '../numpy/dtypes.js';
import type { ZarrWriter } from './write.js';

interface WithAttributes {
  attrs: { put(attributes: object): Promise<void> };
}

/** What is used of the package `zarr`, whose own types cannot be reached through its exports. */
const zarrjs = createRequire(import.meta.url)('zarr') as {
  openGroup(store: object, path: null, mode: 'a'): Promise<WithAttributes>;
  create(settings: object): Promise<WithAttributes & { set(selection: object[], value: object): Promise<void> }>;
  slice(start: number, stop: number): object;
  KeyError: new (key: string) => Error;
  NestedArray: new (data: ArrayBufferView, shape: number[], dtype: string) => object;
};

/** zarr.js has stores for memory and HTTP only. */
function folderStore(folder: string): object {
  return {
    containsItem: async (key: string) => existsSync(join(folder, key)),
    async getItem(key: string) {
      if (!existsSync(join(folder, key))) throw new zarrjs.KeyError(key);
      return new Uint8Array(readFileSync(join(folder, key))).buffer;
    },
    setItem: (key: string, value: string | ArrayBuffer | Uint8Array) =>
      writeContent(join(folder, key), typeof value === 'string' ? value : new Uint8Array(value)).then(() => true),
    keys: async () => [],
    deleteItem: async () => false,
  };
}

export const version2: ZarrWriter = {
  async group(folder, attributes) {
    const group = await zarrjs.openGroup(folderStore(folder), null, 'a');
    await group.attrs.put(attributes);
  },

  async array(folder, { dtype, shape }, chunks, attributes, key) {
    if (dtype === 'int64' || dtype === 'uint64' || dtype === 'float16' || shape.length === 0) {
      const what = shape.length === 0 ? 'a scalar' : dtype;
      throw new DataError(`zarr version 2 cannot be written with ${showKey(key)}, which is ${what}. Use version 3.`);
    }
    const settings = { shape: [...shape], chunks, dtype: descrOf(dtype), fillValue: 0, store: folderStore(folder) };
    const array = await zarrjs.create(settings);
    await array.attrs.put(attributes);
    return async (band, pieces) => {
      const parts: Uint8Array[] = [];
      for await (const piece of pieces) parts.push(piece);
      const { data } = hostArrayOf(dtype, chunks, concatBytes(parts));
      const rows = Math.min(chunks[0], shape[0] - band * chunks[0]);
      const part = new zarrjs.NestedArray(
        data.slice(0, (data.length / chunks[0]) * rows),
        [rows, ...shape.slice(1)],
        settings.dtype,
      );
      await array.set([zarrjs.slice(band * chunks[0], band * chunks[0] + rows)], part);
    };
  },
};
