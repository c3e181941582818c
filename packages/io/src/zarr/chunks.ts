import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync, gzipSync, unzipSync } from 'node:zlib';
import { sizeOf } from '@tensorweave/host/internal';
import * as zarrita from 'zarrita';
import { encodeUtf8 } from '../core/bytes.js';
import { messageOf } from '../core/errors.js';
import { checkLimit, LIMITS } from '../core/limits.js';
import { replaceFile } from '../fs/atomic.js';
import { writeContent } from '../fs/content.js';
import { closedFile } from '../fs/file-source.js';
import { staysInFolder } from '../memmap/names.js';
import { asIntegers, type ZarrNode } from './metadata.js';

export type ChunkedArray = zarrita.Array<zarrita.DataType, zarrita.AsyncMutable>;

// zarrita's own gzip and zlib cannot write, and unpack without a limit. These get other names, to leave those alone.
for (const [name, pack] of [
  ['gzip', gzipSync],
  ['zlib', deflateSync],
] as const) {
  const codec = {
    kind: 'bytes_to_bytes',
    encode: (bytes: Uint8Array) => pack(bytes),
    decode: (bytes: Uint8Array) => new Uint8Array(unzipSync(bytes, { maxOutputLength: LIMITS.memoryBytes })),
  };
  for (const prefix of ['', 'numcodecs.'])
    zarrita.registry.set(`${prefix}node-${name}`, async () => ({ fromConfig: () => codec }) as never);
}

/** A store of one array, whose root is the array's folder: so no key passes through zarrita's URL handling. */
function storeOf(node: ZarrNode): zarrita.AsyncMutable {
  const document = JSON.stringify({ ...asIntegers(node), attributes: {} }, (field, value: unknown) => {
    if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
    return (field === 'name' || field === 'id') && (value === 'gzip' || value === 'zlib') ? `node-${value}` : value;
  });
  const pathOf = (key: string): string => {
    if (!staysInFolder(key.slice(1))) throw new Error(`the chunk ${key} is outside its folder.`);
    return join(node.folder, key);
  };
  const getRange = async (key: string, range?: zarrita.RangeQuery): Promise<Uint8Array | undefined> => {
    if (!existsSync(pathOf(key))) return undefined;
    const file = closedFile(pathOf(key));
    if (range && 'suffixLength' in range) return file.read(file.size - range.suffixLength, range.suffixLength);
    return file.read(range?.offset ?? 0, range?.length ?? file.size);
  };
  return {
    get: async (key) => (key === '/zarr.json' || key === '/.zarray' ? encodeUtf8(document) : getRange(key)),
    getRange,
    set: (key, bytes) => replaceFile(pathOf(key), (staged) => writeContent(staged, bytes)),
  };
}

/** Opens an array with zarrita, and makes it refuse a chunk of the wrong size, which it would pad. */
export async function openChunks(node: ZarrNode, elementBytes: number): Promise<ChunkedArray> {
  const store = storeOf(node);
  const array = await (node.version === 3
    ? zarrita.open.v3(store, { kind: 'array' })
    : zarrita.open.v2(store, { kind: 'array', attrs: false }));
  const { chunks, shape } = array;
  const isValid = Array.isArray(chunks) && chunks.length === shape.length;
  if (!isValid || !chunks.every((size, dim) => Number.isSafeInteger(size) && (size > 0 || shape[dim] === 0))) {
    throw new Error('its metadata has no valid chunk shape.');
  }
  const getChunk = array.getChunk.bind(array);
  array.getChunk = async (coordinates, ...options) => {
    const [name, size] = [`chunk ${coordinates.join('.')}`, sizeOf(chunks)];
    checkLimit('memoryBytes', size * elementBytes, `${name} has ${size * elementBytes} bytes`);
    const chunk = await getChunk(coordinates, ...options).catch((error: Error) => {
      throw new Error(`${name} is damaged, or its codec is unknown (${messageOf(error.cause ?? error)}).`, {
        cause: error,
      });
    });
    if (chunk.data.length !== size)
      throw new Error(`${name} has ${chunk.data.length} elements, but the metadata says ${size}.`);
    return chunk;
  };
  return array;
}

/** A range of the first dimension, and all of the others. */
export function rowSelection({ shape }: ChunkedArray, start: number, stop: number): (zarrita.Slice | null)[] {
  return shape.map((_, dim) => (dim === 0 ? zarrita.slice(start, stop) : null));
}
