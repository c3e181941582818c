import { byteLengthOf } from '@tensorweave/host';
import { DataError, sizeOf } from '@tensorweave/host/internal';
import * as h5 from 'h5wasm/node';
import { showKey } from '../core/errors.js';
import { jsonOf } from '../memmap-format/write-layout.js';
import { blocksOf, chunkRowsOf, rowBytes, rowCount, castLeaf } from '../stored/arrays.js';
import { everyValue, valueBlocks } from '../stored/lazy-values.js';
import type { ArrayLeaf, Group, Key, SharedLeaf, ValuesLeaf } from '../stored/tree.js';
import { guarded, RawRows, TypeClass, withHeap, writeStrings, type Hdf5 } from './library.js';

/** The library cannot create 16-bit floats. float32 holds all their values. */
const widened = (leaf: ArrayLeaf): ArrayLeaf => (leaf.dtype.endsWith('float16') ? castLeaf(leaf, 'float32') : leaf);

async function writeArray(
  library: Hdf5,
  parent: h5.Group,
  name: string,
  leaf: ArrayLeaf,
  chunkRows: number | undefined,
): Promise<void> {
  const { dtype, shape } = leaf;
  const height = chunkRowsOf(leaf, chunkRows, 2 ** 23);
  // The library fills a dataset as it makes it, so a large one starts empty, in chunks, and then grows.
  const grows = height < rowCount(leaf) && sizeOf(shape) > 0;
  const first = grows || sizeOf(shape) === 0 ? new Uint8Array() : await leaf.read(0, rowCount(leaf));
  const withRows = (rows: number): bigint[] => shape.map((size, dim) => BigInt(dim === 0 ? rows : size));
  const metadata = {
    type: dtype.includes('float') ? TypeClass.float : TypeClass.integer,
    size: byteLengthOf(dtype, []),
    signed: dtype.startsWith('int'),
    littleEndian: true,
    vlen: false,
    shape: withRows(grows ? 0 : shape[0]),
    maxshape: withRows(shape[0]),
    chunks: grows ? withRows(chunkRows ?? Math.ceil(2 ** 16 / rowBytes(leaf))) : null,
    compression: 0,
    compression_opts: [],
    track_order: false,
  };
  withHeap(library, first.length, (pointer) => {
    library.HEAPU8.set(first, pointer);
    library.create_dataset(parent.file_id, `${parent.path}/${name}`, BigInt(pointer), metadata as never);
  });
  const dataset = parent.get(name) as h5.Dataset;
  // The library cannot write the enum that h5py uses for bool.
  if (dtype === 'bool') guarded(() => dataset.create_attribute('dtype', 'bool'));
  if (!grows) return;
  guarded(() => dataset.resize([...shape]));
  if (leaf.isZeros) return;
  const rows = new RawRows(library, dataset, shape, rowBytes(leaf));
  let row = 0;
  for await (const block of blocksOf(leaf)) {
    rows.write(row, block);
    row += block.length / rowBytes(leaf);
  }
}

/** A string of HDF5 holds neither U+0000 nor half of a surrogate pair. */
const isText = (value: unknown): boolean => typeof value === 'string' && !/[\0\p{Cs}]/u.test(value);

/** Rows per chunk of a column of texts. One that is no longer is written at once. */
const TEXT_CHUNK = 4096;

/** Text is stored as strings, and any other value as its JSON, with the attribute `dtype = "json"`. */
function writeValues(
  library: Hdf5,
  parent: h5.Group,
  key: Key,
  leaf: SharedLeaf | ValuesLeaf,
  batchSize: readonly number[],
): void {
  const [name, shape] = [key[key.length - 1], leaf.kind === 'shared' ? [] : [...batchSize]];
  const rows: ValuesLeaf = leaf.kind === 'shared' ? { kind: 'values', values: [leaf.value] } : leaf;
  const isJson = !everyValue(rows, shape.length, isText);
  const textsOf = (block: readonly unknown[]): string[] =>
    block.flat(shape.length - 1).map((value) => (isJson ? jsonOf(value, key) : (value as string)));
  let dataset: h5.Dataset;
  if (sizeOf(shape) <= TEXT_CHUNK)
    dataset = parent.create_dataset({ name, data: textsOf(rows.values), shape, dtype: 'S' });
  else {
    const inner = shape.slice(1);
    const chunks = [Math.ceil(TEXT_CHUNK / sizeOf(inner)), ...inner];
    dataset = parent.create_dataset({ name, data: [], shape: [0, ...inner], maxshape: shape, chunks, dtype: 'S' });
    dataset.resize(shape);
    let row = 0;
    for (const block of valueBlocks(rows)) {
      writeStrings(library, dataset, shape, row, textsOf(block));
      row += block.length;
    }
  }
  if (isJson) dataset.create_attribute('dtype', 'json');
}

export async function writeGroup(
  library: Hdf5,
  target: h5.Group,
  level: Group,
  key: Key,
  chunkRows: number | undefined,
): Promise<void> {
  for (const [name, node] of level.entries) {
    const childKey = [...key, name];
    if (/[/\0]|^\.?$/.test(name)) throw new DataError(`HDF5 cannot hold the key ${showKey(childKey)}. Rename it.`);
    if (node.kind === 'group')
      await writeGroup(
        library,
        guarded(() => target.create_group(name, true)),
        node,
        childKey,
        chunkRows,
      );
    else if (node.kind === 'array') await writeArray(library, target, name, widened(node), chunkRows);
    else if (node.kind === 'shared' || node.kind === 'values')
      guarded(() => writeValues(library, target, childKey, node, level.batchSize ?? []));
  }
}
