import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { byteLengthOf, bytesOf, hostArrayOf, type HostDType } from '@tensorweave/host';
import { runsOf, sizeOf } from '@tensorweave/host/internal';
import * as zarrita from 'zarrita';
import { concatBytes } from '../core/bytes.js';
import { inPart } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { writeFully } from '../fs/content.js';
import { closedFile, withDescriptor } from '../fs/file-source.js';
import { checkTextSize, textLeaf } from '../numpy/dtypes.js';
import { rowBytes, rowCount } from '../stored/arrays.js';
import { rowMajorPlaces, toRowMajor } from '../stored/strides.js';
import type { ArrayLeaf, Leaf } from '../stored/tree.js';
import { openChunks, rowSelection, type ChunkedArray } from './chunks.js';
import { chunkName, dtypeOf, isSharded, isUncompressed, shapeOf, type ZarrNode } from './metadata.js';

/** An array of a store. Numbers stay on disk, and text is read. `part` names it in errors. */
export async function openArray(node: ZarrNode, part: string, writable: boolean): Promise<Leaf> {
  const [dtype, shape] = [dtypeOf(node), shapeOf(node)];
  if (dtype === 'text') return readTexts(node, shape);
  if (sizeOf(shape) === 0) return { kind: 'array', dtype, shape, read: () => new Uint8Array(), write() {} };
  const bands = new Bands(node, await openChunks(node, byteLengthOf(dtype, [])), dtype);
  const write: ArrayLeaf['write'] = (rows, bytes) => inPart(part, () => bands.write(rows, bytes));
  return {
    kind: 'array',
    dtype,
    shape,
    read: (start, stop) => inPart(part, () => bands.read(start, stop)),
    write: writable && !isSharded(node) ? write : undefined,
  };
}

async function readTexts(node: ZarrNode, shape: number[]): Promise<Leaf> {
  checkTextSize(shape);
  if (sizeOf(shape) === 0) return textLeaf([], shape);
  const array = await openChunks(node, 32);
  const { data, stride } = await (shape.length === 0 ? array.getChunk([]) : zarrita.get(array));
  const texts = Array.from(data as Iterable<string | null>);
  return textLeaf(
    rowMajorPlaces(shape, stride).map((i) => texts[i] ?? null),
    shape,
  );
}

/** Reads and writes rows of an array a band at a time. A band is the rows that one row of chunks covers. */
class Bands {
  private readonly width: number;
  private readonly height: number;
  /** Whether a band is one uncompressed file, in which rows can be reached without touching the others. */
  private readonly isDirect: boolean;
  /** The last band that was unpacked. Reads that go on to later rows of it use it, unless its first chunk has changed. */
  private cached: { stamp: string; bytes: Promise<Uint8Array> } | undefined;
  private lastStop = 0;

  constructor(
    private readonly node: ZarrNode,
    private readonly array: ChunkedArray,
    private readonly dtype: HostDType,
  ) {
    const { shape, chunks } = array;
    this.width = rowBytes({ dtype, shape });
    this.height = rowCount({ shape: chunks });
    this.isDirect = isUncompressed(node) && chunks.every((size, dim) => dim === 0 || size === shape[dim]);
  }

  async read(start: number, stop: number): Promise<Uint8Array> {
    const { width, height } = this;
    const parts: Uint8Array[] = [];
    if (start < this.lastStop) this.cached = undefined;
    this.lastStop = stop;
    for (let band = Math.floor(start / height); band * height < stop; band++) {
      const [from, to] = [Math.max(start - band * height, 0) * width, Math.min(stop - band * height, height) * width];
      const file = this.directFile(band);
      parts.push(file ? closedFile(file).read(from, to - from) : (await this.unpack(band)).slice(from, to));
    }
    return parts.length === 1 ? parts[0] : concatBytes(parts);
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
      this.cached = undefined;
      if (file) {
        withDescriptor(file, 'r+', (fd) => pieces.forEach(([piece, position]) => writeFully(fd, piece, position)));
      } else {
        const whole = await this.fetch(band);
        for (const [piece, position] of pieces) whole.set(piece, position);
        await this.pack(band, whole);
      }
    }
  }

  private firstChunk(band: number): string {
    const coordinates = this.array.shape.map((_, dim) => (dim === 0 ? band : 0));
    return chunkName(this.node, coordinates);
  }

  private directFile(band: number): string | undefined {
    if (!this.isDirect) return undefined;
    const name = this.firstChunk(band);
    const path = join(this.node.folder, name);
    if (!existsSync(path)) return undefined;
    const [size, expected] = [closedFile(path).size, this.height * this.width];
    if (size !== expected) throw new Error(`the chunk ${name} has ${size} bytes, but the metadata says ${expected}.`);
    return path;
  }

  private rangeOf(band: number): [number, number] {
    return [band * this.height, Math.min((band + 1) * this.height, rowCount(this.array))];
  }

  private unpack(band: number): Promise<Uint8Array> {
    const file = statSync(join(this.node.folder, this.firstChunk(band)), { throwIfNoEntry: false });
    const stamp = String([band, file?.ino, file?.size, file?.ctimeMs]);
    if (this.cached?.stamp !== stamp) this.cached = { stamp, bytes: this.fetch(band) };
    return this.cached.bytes;
  }

  private async fetch(band: number): Promise<Uint8Array> {
    const { array } = this;
    const [start, stop] = this.rangeOf(band);
    checkLimit(
      'memoryBytes',
      (stop - start) * this.width,
      `a row of its chunks has ${(stop - start) * this.width} bytes`,
    );
    const count = sizeOf(array.shape.slice(1).map((size, dim) => Math.ceil(size / array.chunks[dim + 1])));
    checkLimit('entries', count, `a row of its chunks has ${count} chunks`);
    const chunk = await (array.shape.length === 0
      ? array.getChunk([])
      : zarrita.get(array, rowSelection(array, start, stop)));
    const { data, shape, stride } = chunk as zarrita.Chunk<zarrita.NumberDataType>;
    return toRowMajor(bytesOf(data), byteLengthOf(this.dtype, []), shape, stride);
  }

  private async pack(band: number, bytes: Uint8Array): Promise<void> {
    const [start, stop] = this.rangeOf(band);
    const shape = [stop - start, ...this.array.shape.slice(1)];
    const chunk = {
      data: hostArrayOf(this.dtype, shape, bytes).data,
      shape,
      stride: shape.map((_, dim) => sizeOf(shape.slice(dim + 1))),
    };
    await zarrita.set(this.array, rowSelection(this.array, start, stop), chunk);
    this.cached = undefined;
  }
}
