import { existsSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { DataError, runsOf, sizeOf } from '@tensorweave/host/internal';
import { concatBytes } from '../core/bytes.js';
import { writeFully } from '../fs/content.js';
import { closedFile, withDescriptor } from '../fs/file-source.js';
import { rowCount } from '../stored/arrays.js';
import type { Cells } from './cells.js';
import { Chunks } from './chunks.js';
import type { Layout } from './layout.js';

/** Reads and writes any rows of an array, a band at a time. */
export class Bands {
  private readonly chunks: Chunks;
  /** The cells of a row. */
  private readonly width: number;
  private readonly height: number;
  /** Whether a band is one uncompressed file, in which rows can be reached without touching the others. */
  private readonly isDirect: boolean;
  /** The last band that was unpacked. Reads that go on to later rows of it use it, unless its first chunk has changed. */
  private cached: { stamp: string; cells: Promise<Cells> } | undefined;
  private lastStop = 0;

  constructor(
    private readonly folder: string,
    layout: Layout,
  ) {
    const { shape, chunk, codecs } = layout;
    this.chunks = new Chunks(folder, layout);
    this.width = sizeOf(shape.slice(1)) * chunk.fill.length;
    this.height = rowCount(this.chunks);
    this.isDirect =
      codecs.length === 1 &&
      codecs[0][0] === 'bytes' &&
      codecs[0][1].endian !== 'big' &&
      !Array.isArray(chunk.fill) &&
      chunk.shape.every((size, dim) => dim === 0 || size === shape[dim]);
  }

  async read(start: number, stop: number): Promise<Cells> {
    const { width, height } = this;
    const parts: Cells[] = [];
    if (start < this.lastStop) this.cached = undefined;
    this.lastStop = stop;
    for (let band = Math.floor(start / height); band * height < stop; band++) {
      const [from, to] = [Math.max(start - band * height, 0) * width, Math.min(stop - band * height, height) * width];
      const file = this.directFile(band);
      parts.push(file ? closedFile(file).read(from, to - from) : (await this.unpack(band)).slice(from, to));
    }
    if (parts.length === 1) return parts[0];
    return Array.isArray(parts[0]) ? parts.flat() : concatBytes(parts as Uint8Array[]);
  }

  async write(rows: Int32Array, bytes: Uint8Array): Promise<void> {
    const { width, height } = this;
    for (let first = 0, end = 0; first < rows.length; first = end) {
      const band = Math.floor(rows[first] / height);
      while (end < rows.length && rows[end] < (band + 1) * height) end++;
      const pieces = [...runsOf(rows.subarray(first, end))].map(
        ([at, row, count]) =>
          [bytes.subarray((first + at) * width, (first + at + count) * width), (row - band * height) * width] as const,
      );
      const file = this.directFile(band);
      if (file) {
        withDescriptor(file, 'r+', (fd) => pieces.forEach(([piece, position]) => writeFully(fd, piece, position)));
      } else {
        const whole = (await this.chunks.read(band)) as Uint8Array;
        for (const [piece, position] of pieces) whole.set(piece, position);
        await this.chunks.write(band, whole);
      }
      this.cached = undefined;
    }
  }

  private directFile(band: number): string | undefined {
    const path = this.isDirect && this.chunks.pathOf(band);
    if (!path || !existsSync(path)) return undefined;
    const [size, expected] = [closedFile(path).size, this.height * this.width];
    if (size === expected) return path;
    throw new DataError(
      `the chunk ${relative(this.folder, path)} has ${size} bytes, but the metadata says ${expected}.`,
    );
  }

  private unpack(band: number): Promise<Cells> {
    const file = statSync(this.chunks.pathOf(band), { throwIfNoEntry: false });
    const stamp = String([band, file?.ino, file?.size, file?.ctimeMs]);
    if (this.cached?.stamp !== stamp) this.cached = { stamp, cells: this.chunks.read(band) };
    return this.cached.cells;
  }
}
