// A non-tensor column is an array of bytes that spell one JSON list.
import { DataError } from '@tensorweave/host/internal';
import { concatBytes, encodeUtf8, type ByteSource } from '../core/bytes.js';
import { showKey } from '../core/errors.js';
import { closedFile } from '../fs/file-source.js';
import { pathInside } from '../fs/inside.js';
import { listItems, listSource, SMALL_LIST_BYTES } from '../json/list.js';
import { lazyValues } from '../stored/lazy-values.js';
import type { ArrayLeaf, Key, ValuesLeaf } from '../stored/tree.js';
import { layoutOf } from './layout.js';
import type { ZarrNode } from './metadata.js';

/** The list's bytes, which can be read once and in order. Counting them takes a pass of its own. */
export function bytesOfList(leaf: ValuesLeaf, key: Key): ArrayLeaf {
  function* pieces(): Generator<string> {
    yield '[';
    yield* listItems(leaf, key);
    yield ']';
  }
  let size = 0;
  for (const piece of pieces()) size += Buffer.byteLength(piece);
  const rest = pieces();
  let held: Uint8Array = new Uint8Array();
  const read = (start: number, stop: number): Uint8Array => {
    const parts = [held];
    for (let length = held.length; length < stop - start; length += parts[parts.length - 1].length) {
      const piece = rest.next();
      if (piece.done) throw new DataError(`${showKey(key)} changed while it was saved.`);
      parts.push(encodeUtf8(piece.value));
    }
    const bytes = parts.length > 1 ? concatBytes(parts) : held;
    held = bytes.subarray(stop - start);
    return bytes.subarray(0, stop - start);
  };
  return { kind: 'array', dtype: 'uint8', shape: [size], read };
}

/** A long list that lies uncompressed, as we write it, and so can stay on disk. */
export function openList(node: ZarrNode, batchSize: readonly number[], key: Key): ValuesLeaf | undefined {
  const { shape, chunk, codecs, fileOf } = layoutOf(node);
  const [[size], [height]] = [shape, chunk.shape];
  const isPlain = shape.length === 1 && chunk.type.dtype === 'uint8' && codecs.length === 1 && codecs[0][0] === 'bytes';
  if (!isPlain || size <= SMALL_LIST_BYTES || !(batchSize[0] > 0)) return undefined;
  const read: ByteSource['read'] = (start, length) => {
    const parts: Uint8Array[] = [];
    for (let at = start; at < start + length; at += parts[parts.length - 1].length) {
      const file = closedFile(pathInside(node.folder, fileOf([Math.floor(at / height)])));
      parts.push(file.read(at % height, Math.min(height - (at % height), start + length - at)));
    }
    return concatBytes(parts);
  };
  return lazyValues(listSource({ name: node.folder, size, read }, [0, size], batchSize, showKey(key)));
}
