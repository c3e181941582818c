// The chain of codecs between a chunk's elements and its file.
import { byteLengthOf } from '@tensorweave/host';
import { DataError, sizeOf } from '@tensorweave/host/internal';
import { checkRange, decodeUtf8, memorySource, swapBytes, viewOf, type ByteSource } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { parseJsonBytes, toPlain } from '../json/values.js';
import { coordinatesIn, copyChunk, gather, repeated, stridesOf, type Cells } from './cells.js';
import { COMPRESSORS } from './compressors.js';
import { ANY_TEXT, numberType, showJson } from './elements.js';
import { FILTERS } from './filters.js';
import { chunkShapeOf, codecsOf, type ChunkSpec, type Named } from './layout.js';
import type { Settings } from './metadata.js';
import type { Codec, Step } from './step.js';

function whole<T extends Cells>(cells: T, { shape, type }: ChunkSpec): T {
  if (Array.isArray(cells) !== (type === ANY_TEXT)) throw new DataError('its codecs do not suit its dtype');
  const count = Array.isArray(cells) ? cells.length : cells.length / type.bytes;
  if (count === sizeOf(shape)) return cells;
  throw new DataError(`it has ${count} elements, but the metadata says ${sizeOf(shape)}`);
}

const bytes: Codec = ({ endian }, spec) => {
  if (endian && endian !== 'little' && endian !== 'big') throw new DataError(`${showJson(endian)} is no byte order.`);
  const ordered = (cells: Uint8Array): Uint8Array =>
    endian === 'big' ? swapBytes(cells, byteLengthOf(spec.type.dtype, [])) : cells;
  return { decode: (stored) => ordered(whole(stored, spec)), encode: ordered };
};

const transpose: Codec = ({ order: given }, spec) => {
  const dims = [...spec.shape.keys()];
  const order = (given === 'C' ? dims : given === 'F' ? dims.toReversed() : given) as number[];
  if (!Array.isArray(order) || order.length !== dims.length || !dims.every((dim) => order.includes(dim)))
    throw new DataError(`${showJson(given)} is no order of its dimensions.`);
  const shape = order.map((dim) => spec.shape[dim]);
  const there = order.map((dim) => stridesOf(spec.shape)[dim]);
  const back = dims.map((dim) => stridesOf(shape)[order.indexOf(dim)]);
  return {
    decode: (stored) => gather(whole(stored, spec), spec.shape, back),
    encode: (cells) => gather(cells, shape, there),
    next: { shape },
  };
};

/** A count, then each text after its length. */
const texts: Codec = () => ({
  decode(stored) {
    const view = viewOf(stored);
    const values: string[] = [];
    for (let at = 4; values.length < view.getUint32(0, true);) {
      const length = view.getUint32(at, true);
      checkRange(stored.length, (at += 4), length);
      values.push(decodeUtf8(stored.subarray(at, (at += length))));
    }
    return values;
  },
});

/** Nested lists, then the dtype and the shape. */
const json: Codec = (_, { shape }) => ({
  decode: (stored) => (toPlain(parseJsonBytes(stored, 'its JSON')) as unknown[]).slice(0, -2).flat(shape.length - 1),
});

/** The chunks in a shard, which an index at one of its ends locates. */
export class Shards {
  readonly chunk: ChunkSpec;
  readonly grid: number[];
  private readonly chain: Chain;
  private readonly indexChain: Chain;
  private readonly indexBytes: number;
  private readonly isIndexFirst: boolean;

  constructor(settings: Settings, spec: ChunkSpec) {
    this.chunk = { ...spec, shape: chunkShapeOf(settings.chunk_shape, spec.shape) };
    this.grid = spec.shape.map((size, dim) => size / this.chunk.shape[dim]);
    if (!this.grid.every(Number.isInteger)) throw new DataError('its chunks do not divide its shards.');
    this.chain = new Chain(codecsOf(settings.codecs), this.chunk);
    const indexCodecs = codecsOf(settings.index_codecs ?? ['bytes', 'crc32c']);
    this.indexChain = new Chain(indexCodecs, { shape: [...this.grid, 2], type: numberType('uint64') });
    this.indexBytes = 16 * sizeOf(this.grid) + 4 * indexCodecs.filter(([name]) => name.includes('crc32')).length;
    const { index_location: location = 'end' } = settings;
    if (location !== 'start' && location !== 'end')
      throw new DataError(`${showJson(location)} is no place for an index.`);
    this.isIndexFirst = location === 'start';
  }

  async index(shard: ByteSource): Promise<DataView> {
    const stored = shard.read(this.isIndexFirst ? 0 : shard.size - this.indexBytes, this.indexBytes);
    return viewOf((await this.indexChain.decode(stored)) as Uint8Array);
  }

  /** The chunk at these coordinates within the shard, unless it is absent. */
  async read(shard: ByteSource, index: DataView, coordinates: readonly number[]): Promise<Cells | undefined> {
    const at = 16 * coordinates.reduce((place, coordinate, dim) => place * this.grid[dim] + coordinate, 0);
    const [start, length] = [index.getBigInt64(at, true), index.getBigInt64(at + 8, true)].map(Number);
    return start === -1 && length === -1 ? undefined : this.chain.decode(shard.read(start, length));
  }
}

const sharding: Codec = (settings, spec) => {
  const shards = new Shards(settings, spec);
  const { shape } = shards.chunk;
  return {
    async decode(stored) {
      const shard = memorySource(stored, 'the shard');
      const index = await shards.index(shard);
      const block = { ...spec, cells: repeated(spec.fill ?? new Uint8Array(spec.type.bytes), sizeOf(spec.shape)) };
      for (const coordinates of coordinatesIn(shards.grid)) {
        const cells = await shards.read(shard, index, coordinates);
        const origin = coordinates.map((coordinate, dim) => coordinate * shape[dim]);
        if (cells) copyChunk(block, { cells, shape }, origin, 'in');
        else if (!spec.fill) throw new DataError('a chunk is absent from a shard that follows a filter');
      }
      return block.cells;
    },
  };
};

export const SHARDING = 'sharding_indexed';

const CODECS = new Map<string, Codec>(
  Object.entries({
    ...COMPRESSORS,
    ...FILTERS,
    bytes,
    transpose,
    'vlen-utf8': texts,
    'vlen-bytes': texts,
    json2: json,
    [SHARDING]: sharding,
  }),
);

export class Chain {
  private readonly steps: [name: string, step: Step][] = [];

  constructor(
    codecs: readonly Named[],
    private readonly spec: ChunkSpec,
  ) {
    for (const [fullName, settings] of codecs) {
      const name = fullName.replace(/^numcodecs\./, '');
      const step = (CODECS.get(fullName) ?? CODECS.get(name))?.(settings, spec);
      if (!step)
        throw new DataError(`its codec ${quote(name)} is not supported. Save it again with zstd, blosc or gzip.`);
      this.steps.push([name, step]);
      spec = { ...spec, ...step.next };
    }
  }

  async decode(stored: Uint8Array): Promise<Cells> {
    const size = sizeOf(this.spec.shape) * this.spec.type.bytes;
    checkLimit('memoryBytes', size, `it has ${size} bytes`);
    let cells: Cells = stored;
    for (const [, step] of this.steps.toReversed()) cells = await step.decode(cells as Uint8Array);
    return whole(cells, this.spec);
  }

  async encode(cells: Cells): Promise<Uint8Array> {
    for (const [name, step] of this.steps) {
      if (!step.encode) throw new DataError(`its codec ${quote(name)} can only be read. Save it again without that.`);
      cells = await step.encode(cells);
    }
    return cells as Uint8Array;
  }
}
