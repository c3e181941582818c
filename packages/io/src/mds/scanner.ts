import { dirname } from 'node:path';
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { isShape } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { checkRange, viewOf, type ByteSource } from '../core/bytes.js';
import { inPart, quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { unpackZstd } from '../core/zstd.js';
import { closedFile } from '../fs/file-source.js';
import { pathInside } from '../fs/inside.js';
import { replacementCheck } from '../fs/identity.js';
import { parseJsonObject, toPlain } from '../json/values.js';
import { staysInFolder } from '../memmap-format/names.js';
import type { ScannedBatch, ScanOptions, TableScanner } from '../stored/batches.js';
import { neededColumns } from '../stored/select.js';
import { group } from '../stored/tree.js';
import { ValueType } from '../stored/value-type.js';
import { encodingOf, type Encoding } from './encodings.js';

interface ShardFile {
  basename: string;
  bytes: number;
}

export interface Shard {
  format: string;
  column_names: string[];
  column_encodings: string[];
  column_sizes: (number | null)[];
  compression: string | null;
  samples: number;
  raw_data: ShardFile;
  zip_data: ShardFile | null;
}

export interface MdsIndex {
  version: number;
  shards: Shard[];
  /** Ours: the uint8 columns that hold booleans. */
  tensorweave?: { version: number; booleans: string[] };
}

const BATCH_BYTES = 2 ** 22;

function readIndex(source: ByteSource): MdsIndex {
  checkLimit('jsonBytes', source.size, `index.json has ${source.size} bytes`);
  const index = toPlain(parseJsonObject(source.read(0, source.size), 'index.json')) as MdsIndex;
  if (index.version !== 2 || !Array.isArray(index.shards))
    throw new DataError('index.json is not that of MDS version 2.');
  if ((index.tensorweave?.version ?? 1) !== 1)
    throw new DataError('index.json was written by a later release. Upgrade tensorweave.');
  const columnsOf = (shard: Shard): string => JSON.stringify([shard.column_names, shard.column_encodings]);
  for (const shard of index.shards) {
    const lists = [shard?.column_names, shard?.column_encodings, shard?.column_sizes];
    const isSound =
      lists.every((list) => Array.isArray(list) && list.length === shard.column_names.length) && shard.format === 'mds';
    if (!isSound || !isShape([shard.samples, shard.raw_data?.bytes, ...shard.column_sizes.map((size) => size ?? 0)])) {
      throw new DataError('index.json is damaged: a shard lacks its columns or sizes.');
    }
    const texts = [shard.compression ?? '', shard.raw_data.basename, (shard.zip_data ?? shard.raw_data).basename];
    if (texts.some((text) => typeof text !== 'string'))
      throw new DataError('index.json is damaged: a shard lacks its file name or compression.');
    if (columnsOf(shard) !== columnsOf(index.shards[0]))
      throw new DataError(`${shard.raw_data.basename} has other columns than the first shard.`);
  }
  return index;
}

function readShard(folder: string, { compression, raw_data: raw }: Shard, file: ShardFile): Uint8Array {
  if (!staysInFolder(file.basename)) throw new DataError('it is outside the folder.');
  const source = closedFile(pathInside(folder, file.basename));
  if (source.size !== file.bytes)
    throw new DataError(`it has ${source.size} bytes, but index.json says ${file.bytes}.`);
  checkLimit('memoryBytes', raw.bytes, `it holds ${raw.bytes} bytes`);
  const bytes = source.read(0, source.size);
  if (!compression) return bytes;
  const [codec] = compression.split(':');
  if (!['zstd', 'gz', 'br'].includes(codec))
    throw new DataError(`its compression ${quote(compression)} is not supported. Use zstd, gz or br.`);
  const unpacked =
    codec === 'zstd'
      ? unpackZstd(bytes, raw.bytes)
      : (codec === 'gz' ? gunzipSync : brotliDecompressSync)(bytes, { maxOutputLength: raw.bytes });
  if (unpacked.length !== raw.bytes)
    throw new DataError(`it unpacks to ${unpacked.length} bytes, but index.json says ${raw.bytes}.`);
  return unpacked;
}

/** The bytes of each value of a sample. */
function splitSample(bytes: Uint8Array, sample: number, sizes: Shard['column_sizes']): Uint8Array[] {
  const view = viewOf(bytes);
  checkRange(bytes.length, 4 + 4 * sample, 8);
  const [start, end] = [view.getUint32(4 + 4 * sample, true), view.getUint32(8 + 4 * sample, true)];
  let [header, position] = [start - 4, start + 4 * sizes.filter((size) => size === null).length];
  if (position > end || end > bytes.length) throw new DataError(`sample ${sample} is damaged.`);
  const values = sizes.map((size) =>
    bytes.subarray(position, (position += size ?? view.getUint32((header += 4), true))),
  );
  if (position !== end) throw new DataError(`the values of sample ${sample} do not fill it.`);
  return values;
}

/** Reads an MDS folder, whose source is its `index.json`. */
export class MdsScanner implements TableScanner {
  private readonly columns = new Map<string, { encoding: Encoding; type: ValueType }>();

  constructor(private readonly options: ScanOptions) {}

  async *read(
    source: ByteSource,
    [start, stop]: readonly [number, number] = [0, Infinity],
  ): AsyncGenerator<ScannedBatch> {
    const checkSameFolder = replacementCheck(dirname(source.name));
    const index = readIndex(source);
    const total = index.shards.reduce((count, { samples }) => count + samples, 0);
    const batchOf = (samples: Uint8Array[][], firstRow: number): Promise<ScannedBatch> =>
      this.convert(index, samples, firstRow, total);
    let [offset, given] = [0, false];
    for (const shard of index.shards) {
      const [from, to] = [Math.max(start - offset, 0), Math.min(stop - offset, shard.samples)];
      const file = (shard.compression && shard.zip_data) || shard.raw_data;
      const inShard = <T>(work: () => T | Promise<T>): Promise<T> => inPart(String(file.basename), work);
      if (from < to) {
        const bytes = await inShard(() => readShard(dirname(source.name), shard, file)).finally(checkSameFolder);
        if (bytes.length < 8 + 4 * shard.samples || viewOf(bytes).getUint32(0, true) !== shard.samples) {
          throw new DataError(`${file.basename} does not hold the ${shard.samples} samples that index.json says.`);
        }
        const step = Math.ceil((BATCH_BYTES * shard.samples) / (bytes.length + 100 * shard.samples));
        for (let row = from; row < to; row += step, given = true) {
          const length = Math.min(step, to - row);
          yield await inShard(() =>
            batchOf(
              Array.from({ length }, (_, i) => splitSample(bytes, row + i, shard.column_sizes)),
              offset + row,
            ),
          );
        }
      }
      offset += shard.samples;
    }
    if (!given) yield await batchOf([], 0);
  }

  private async convert(
    index: MdsIndex,
    samples: Uint8Array[][],
    firstRow: number,
    total: number,
  ): Promise<ScannedBatch> {
    const { column_names: names = [], column_encodings: encodings = [] } = index.shards[0] ?? {};
    const root = group();
    for (const [name, place] of neededColumns(
      names.map((column, i) => [String(column), i]),
      this.options,
    )) {
      const node = await inPart(`the column ${quote(name)}`, () => {
        let column = this.columns.get(name);
        if (!column) {
          const encoding = encodingOf(String(encodings[place]), index.tensorweave?.booleans.includes(name) ?? false);
          this.columns.set(
            name,
            (column = { encoding, type: ValueType.declared(encoding.field(samples[0]?.[place])) }),
          );
        }
        const values = samples.map((sample) => column.encoding.decode(sample[place]));
        return encodings[place] === 'json' ? column.type.readValues(values) : column.type.read(values);
      });
      root.entries.set(name, node);
    }
    const types = [...this.columns.values()].map(({ type }) => type.signature()).join();
    return {
      root,
      numRows: samples.length,
      firstRow,
      progress: total === 0 ? 1 : (firstRow + samples.length) / total,
      types,
    };
  }
}
