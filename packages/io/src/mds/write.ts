import { join } from 'node:path';
import { bytesOf } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { concatBytes, encodeUtf8 } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { writeContent } from '../fs/content.js';
import { jsonOf } from '../memmap-format/write-layout.js';
import { rowBytes, withoutBfloat } from '../stored/arrays.js';
import { tableRows } from '../stored/batch-size.js';
import { flatLeaves, refuseEmptyGroups } from '../stored/keys.js';
import { everyValue, readValues } from '../stored/lazy-values.js';
import type { Group, Leaf } from '../stored/tree.js';
import type { MdsIndex, Shard } from './scanner.js';

const SHARD_BYTES = 2 ** 26;

interface ColumnWriter {
  readonly encoding: string;
  /** The bytes of every value, or null if they vary. */
  readonly size: number | null;
  values(start: number, stop: number): Promise<Uint8Array[]>;
}

function columnWriter(name: string, leaf: Leaf): ColumnWriter {
  if (leaf.kind === 'array') {
    const array = withoutBfloat(leaf);
    const [size, dtype] = [rowBytes(array), array.dtype === 'bool' ? 'uint8' : array.dtype];
    if (size === 0) throw new DataError(`MDS cannot hold ${quote(name)}, whose rows have no elements. Exclude it.`);
    const values = async (start: number, stop: number): Promise<Uint8Array[]> => {
      const bytes = await array.read(start, stop);
      return Array.from({ length: stop - start }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
    };
    return {
      encoding: array.shape.length === 1 ? dtype : `ndarray:${dtype}:${array.shape.slice(1).join()}`,
      size,
      values,
    };
  }
  const isString = (value: unknown): boolean => typeof value === 'string';
  const shared = leaf.kind === 'shared' ? leaf.value : null;
  const isText = leaf.kind === 'values' ? everyValue(leaf, 1, isString) : isString(shared);
  const encode = (value: unknown): Uint8Array => encodeUtf8(isText ? (value as string) : jsonOf(value, [name]));
  const values = async (start: number, stop: number): Promise<Uint8Array[]> =>
    Array.from(leaf.kind === 'values' ? readValues(leaf, start, stop) : new Array(stop - start).fill(shared), encode);
  return { encoding: isText ? 'str' : 'json', size: null, values };
}

async function* samplesOf(columns: readonly ColumnWriter[], numRows: number): AsyncGenerator<Uint8Array[]> {
  const step = Math.ceil(2 ** 22 / columns.reduce((bytes, { size }) => bytes + (size ?? 0) + 100, 1));
  for (let start = 0; start < numRows; start += step) {
    const stop = Math.min(start + step, numRows);
    const values: Uint8Array[][] = [];
    for (const column of columns) values.push(await column.values(start, stop));
    yield Array.from({ length: stop - start }, (_, i) => {
      const lengths = values.flatMap((column, c) => (columns[c].size === null ? column[i].length : []));
      return concatBytes([bytesOf(Uint32Array.from(lengths)), ...values.map((column) => column[i])]);
    });
  }
}

/** Writes uncompressed shards of at most 64 MB, and their index. */
export async function writeMdsFolder(root: Group, folder: string): Promise<void> {
  const numRows = tableRows(root);
  refuseEmptyGroups(root);
  const leaves = [...flatLeaves(root, '.')].sort(([a], [b]) => (a < b ? -1 : 1));
  const columns = leaves.map(([name, leaf]) => columnWriter(name, leaf));
  const settings = {
    column_encodings: columns.map(({ encoding }) => encoding),
    column_names: leaves.map(([name]) => name),
    column_sizes: columns.map(({ size }) => size),
    compression: null,
    format: 'mds',
    hashes: [],
    size_limit: SHARD_BYTES,
    version: 2,
  };
  const settingsBytes = encodeUtf8(JSON.stringify(settings));
  const shards: Shard[] = [];
  let samples: Uint8Array[] = [];
  let size = 8 + settingsBytes.length;
  const finishShard = async (): Promise<void> => {
    const head = new Uint32Array(samples.length + 2);
    head.set([samples.length, head.byteLength + settingsBytes.length]);
    samples.forEach((sample, i) => (head[i + 2] = head[i + 1] + sample.length));
    const raw = { basename: `shard.${String(shards.length).padStart(5, '0')}.mds`, bytes: size, hashes: {} };
    await writeContent(join(folder, raw.basename), concatBytes([bytesOf(head), settingsBytes, ...samples]));
    shards.push({ ...settings, samples: samples.length, raw_data: raw, zip_data: null });
    [samples, size] = [[], 8 + settingsBytes.length];
  };
  for await (const block of samplesOf(columns, numRows)) {
    for (const sample of block) {
      // The count is capped too, because each sample is an object in memory until its shard is written.
      if (samples.length > 0 && (size + 4 + sample.length > SHARD_BYTES || samples.length === 2 ** 18))
        await finishShard();
      samples.push(sample);
      size += 4 + sample.length;
    }
  }
  await finishShard();
  const booleans = leaves.flatMap(([name, leaf]) => (leaf.kind === 'array' && leaf.dtype === 'bool' ? name : []));
  const index: MdsIndex = {
    shards,
    version: 2,
    tensorweave: booleans.length > 0 ? { version: 1, booleans } : undefined,
  };
  await writeContent(join(folder, 'index.json'), JSON.stringify(index));
}
