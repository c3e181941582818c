import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DataError, InputRangeError, sizeOf } from '@tensorweave/host/internal';
import { encodeUtf8 } from '../core/bytes.js';
import { showKey } from '../core/errors.js';
import type { WriteOptions } from '../formats/format.js';
import { writeContent } from '../fs/content.js';
import { jsonOf } from '../memmap-format/write-layout.js';
import { blocksOf, chunkRowsOf, memoryLeaf, rowBytes, rowCount, withoutBfloat } from '../stored/arrays.js';
import { sliceRows } from '../stored/select.js';
import type { ArrayLeaf, Group, Key, Stored } from '../stored/tree.js';
import { bytesOfList } from './lists.js';
import type { Attributes } from './metadata.js';

/** What differs between the versions of zarr. */
export interface ZarrWriter {
  group(folder: string, attributes: Attributes): Promise<void>;
  /** Writes the metadata, and gives a function that writes one whole chunk. */
  array(
    folder: string,
    leaf: ArrayLeaf,
    chunks: number[],
    attributes: Attributes,
    key: Key,
  ): Promise<(band: number, pieces: AsyncIterable<Uint8Array>) => Promise<void>>;
}

/** Uncompressed chunks are only metadata and bytes, so no library is needed. */
const version3: ZarrWriter = {
  group: (folder, attributes) =>
    writeContent(join(folder, 'zarr.json'), JSON.stringify({ zarr_format: 3, node_type: 'group', attributes })),

  async array(folder, { dtype, shape }, chunks, attributes) {
    const document = {
      zarr_format: 3,
      node_type: 'array',
      shape,
      data_type: dtype,
      chunk_grid: { name: 'regular', configuration: { chunk_shape: chunks } },
      chunk_key_encoding: { name: 'default', configuration: { separator: '/' } },
      fill_value: dtype === 'bool' ? false : 0,
      codecs: [{ name: 'bytes', configuration: { endian: 'little' } }],
      attributes,
    };
    await writeContent(join(folder, 'zarr.json'), JSON.stringify(document));
    return (band, pieces) =>
      writeContent(join(folder, 'c', ...shape.map((_, dim) => String(dim === 0 ? band : 0))), pieces);
  },
};

function bytesOfText(text: string): ArrayLeaf {
  const data = encodeUtf8(text);
  return memoryLeaf({ dtype: 'uint8', shape: [data.length], data });
}

/** A chunk is whole even where the array ends within it. */
async function* chunkPieces(leaf: ArrayLeaf, row: number, height: number): AsyncGenerator<Uint8Array> {
  const stop = Math.min(row + height, rowCount(leaf));
  yield* blocksOf(leaf.shape.length === 0 ? leaf : sliceRows(leaf, row, stop));
  yield new Uint8Array((row + height - stop) * rowBytes(leaf));
}

export async function writeZarrStore(
  root: Group,
  staged: string,
  { zarrVersion = 3, chunkRows }: WriteOptions,
): Promise<void> {
  if (zarrVersion !== 2 && zarrVersion !== 3)
    throw new InputRangeError(`zarrVersion must be 2 or 3, but is ${zarrVersion}.`);
  const writer = zarrVersion === 3 ? version3 : (await import('./write-v2.js')).version2;

  const writeArray = async (
    folder: string,
    leaf: ArrayLeaf,
    attributes: Attributes,
    key: Key,
    height: number,
  ): Promise<void> => {
    const chunks = leaf.shape.map((size, dim) => (dim === 0 ? height : size || 1));
    const writeChunk = await writer.array(folder, leaf, chunks, attributes, key);
    // An absent chunk holds the fill value, which is zero.
    if (sizeOf(leaf.shape) === 0 || leaf.isZeros) return;
    for (let row = 0; row < rowCount(leaf); row += height)
      await writeChunk(row / height, chunkPieces(leaf, row, height));
  };

  const writeNode = async (node: Stored, key: Key): Promise<void> => {
    const folder = join(staged, ...key);
    if (key.length > 0) {
      if (/[/\\\0]|^\.*$|^(zarr\.json|\.zarray|\.zgroup|\.zattrs|\.zmetadata)$/i.test(key[key.length - 1])) {
        throw new DataError(
          `zarr cannot hold the key ${showKey(key)}, which is reserved or is no folder name. Rename it.`,
        );
      }
      mkdirSync(folder);
    }
    if (node.kind === 'group') {
      const names = node.names?.some((name) => name !== null) ? node.names : undefined;
      await writer.group(folder, { __tensordict__: { batch_size: node.batchSize, version: 1, names } });
      for (const [name, child] of node.entries) await writeNode(child, [...key, name]);
    } else if (node.kind === 'array') {
      const leaf = withoutBfloat(node);
      await writeArray(folder, leaf, {}, key, chunkRowsOf(leaf, chunkRows));
    } else if (node.kind === 'shared' || node.kind === 'values') {
      const leaf = node.kind === 'values' ? bytesOfList(node, key) : bytesOfText(jsonOf(node.value, key));
      const attributes = {
        __tensordict_non_tensor__: { encoding: 'json' },
        tensorweave: node.kind === 'values' ? { version: 1, perRow: true } : undefined,
      };
      await writeArray(folder, leaf, attributes, key, chunkRowsOf(leaf, undefined));
    }
  };
  await writeNode(root, []);
}
