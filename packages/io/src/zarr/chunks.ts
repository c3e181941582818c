import { existsSync } from 'node:fs';
import { DataError, sizeOf } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { messageOf } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { replaceFile } from '../fs/atomic.js';
import { writeContent } from '../fs/content.js';
import { closedFile } from '../fs/file-source.js';
import { pathInside } from '../fs/inside.js';
import { rowCount } from '../stored/arrays.js';
import { coordinatesIn, copyChunk, repeated, type Block, type Cells } from './cells.js';
import { Chain, SHARDING, Shards } from './codecs.js';
import type { Layout } from './layout.js';

/** The files of an array, by bands. A band is the rows that one row of chunks covers. */
export class Chunks {
  /** The shape of what is unpacked at once. */
  readonly shape: readonly number[];
  private readonly chain: Chain;
  /** Set if the chunks of a shard can be read without the rest of it. */
  private readonly shards: Shards | undefined;

  constructor(
    private readonly folder: string,
    private readonly layout: Layout,
  ) {
    const { codecs, chunk } = layout;
    this.chain = new Chain(codecs, chunk);
    this.shards = codecs.length === 1 && codecs[0][0] === SHARDING ? new Shards(codecs[0][1], chunk) : undefined;
    this.shape = (this.shards?.chunk ?? chunk).shape;
  }

  /** The file that holds a chunk. By default, the first of the band. */
  pathOf(band: number, coordinates = this.shape.map((_, dim) => (dim === 0 ? band : 0))): string {
    const inFiles = coordinates.map((coordinate, dim) => Math.floor(coordinate / (this.shards?.grid[dim] ?? 1)));
    return pathInside(this.folder, this.layout.fileOf(inFiles));
  }

  async read(band: number): Promise<Cells> {
    const { shape, parts } = this.plan(band);
    const indexes = new Map<string, DataView>();
    let block: Block | undefined;
    for (const { coordinates, origin } of parts) {
      const path = this.pathOf(band, coordinates);
      if (!existsSync(path)) continue;
      const cells = await this.unpack(closedFile(path), coordinates, indexes).catch((cause: unknown) => {
        if (Object.hasOwn(Object(cause), 'syscall')) throw cause;
        const problem = messageOf(cause).replace(/\.$/, '');
        throw new DataError(`chunk ${coordinates.join('.') || 0} is damaged (${problem}).`, { cause });
      });
      if (!cells) continue;
      if (String(shape) === String(this.shape)) return cells;
      copyChunk((block ??= this.filled(shape)), { cells, shape: this.shape }, origin, 'in');
    }
    return (block ?? this.filled(shape)).cells;
  }

  async write(band: number, cells: Cells): Promise<void> {
    const { shape, parts } = this.plan(band);
    const files = new Map<string, Uint8Array>();
    for (const { coordinates, origin } of parts) {
      const chunk = this.filled(this.shape);
      copyChunk({ cells, shape }, chunk, origin, 'out');
      files.set(this.pathOf(band, coordinates), await this.chain.encode(chunk.cells));
    }
    for (const [path, bytes] of files) await replaceFile(path, (staged) => writeContent(staged, bytes));
  }

  private filled(shape: readonly number[]): Block {
    return { shape, cells: repeated(this.layout.chunk.fill, sizeOf(shape)) };
  }

  /** The shape of a band, and where each of its chunks lies in the grid and in the band. */
  private plan(band: number): { shape: number[]; parts: { coordinates: number[]; origin: number[] }[] } {
    const height = rowCount(this);
    const shape = this.layout.shape.map((size, dim) => (dim === 0 ? Math.min(height, size - band * height) : size));
    const size = Math.max(sizeOf(shape), sizeOf(this.shape)) * this.layout.chunk.type.bytes;
    checkLimit('memoryBytes', size, `a row of its chunks has ${size} bytes`);
    const grid = shape.map((size, dim) => Math.ceil(size / this.shape[dim]));
    checkLimit('entries', sizeOf(grid), `a row of its chunks has ${sizeOf(grid)} chunks`);
    const parts = coordinatesIn(grid).map((inBand) => ({
      coordinates: inBand.map((coordinate, dim) => (dim === 0 ? band : coordinate)),
      origin: inBand.map((coordinate, dim) => coordinate * this.shape[dim]),
    }));
    return { shape, parts };
  }

  private async unpack(
    file: ByteSource,
    coordinates: readonly number[],
    indexes: Map<string, DataView>,
  ): Promise<Cells | undefined> {
    const { shards } = this;
    if (!shards) return this.chain.decode(file.read(0, file.size));
    const index = indexes.get(file.name) ?? (await shards.index(file));
    indexes.set(file.name, index);
    const inShard = coordinates.map((coordinate, dim) => coordinate % shards.grid[dim]);
    return shards.read(file, index, inShard);
  }
}
