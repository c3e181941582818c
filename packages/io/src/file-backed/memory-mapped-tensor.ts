import { resolve } from 'node:path';
import { byteLengthOf, bytesOf, hostArrayOf, isHostDType, isShape, type HostDType } from '@tensorweave/host';
import { sizeOf } from '@tensorweave/host/internal';
import { LeafStorage, type StoredArray } from '@tensorweave/tensordict';
import { FileError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { rowBytes } from '../stored/arrays.js';
import type { ArrayLeaf } from '../stored/tree.js';
import { MappedFile } from './mapped-file.js';

/** Where an array lies in a file. It is plain data, so it can be sent to a worker or to another process. */
export interface MappedArray {
  readonly path: string;
  readonly dtype: HostDType;
  readonly shape: readonly number[];
  /** The position of its first byte; 0 by default. */
  readonly offset?: number;
  /** `false` refuses writes. */
  readonly writable?: boolean;
}

/**
 * A row-major, little-endian array in a file. Put it in a tensordict as you would a tensor: indexing reads only the
 * rows that it picks, and assignment writes those rows in place. Its type is kept exactly, int64 and float16 too.
 */
export class MemoryMappedTensor extends LeafStorage {
  readonly path: string;
  readonly offset: number;
  readonly shape: readonly number[];
  readonly storedType: HostDType;
  readonly writable: boolean;
  #file: MappedFile | undefined;

  /** Checks the file's size, and reads nothing. */
  constructor({ path, dtype, shape, offset = 0, writable = true }: MappedArray) {
    super();
    if (!isHostDType(dtype) || !isShape(shape) || !isShape([offset]))
      throw new FileError(path, "give a dtype such as 'float32', a shape, and an offset of 0 or more bytes.");
    [this.path, this.offset, this.shape] = [resolve(path), offset, [...shape]];
    [this.storedType, this.writable] = [dtype, writable];
    if (sizeOf(shape) > 0) this.#file = new MappedFile(this.path, offset + byteLengthOf(dtype, shape));
  }

  /** What the constructor needs to open the same array elsewhere. */
  toJSON(): Required<MappedArray> {
    const { path, storedType: dtype, shape, offset, writable } = this;
    return { path, dtype, shape, offset, writable };
  }

  override get version(): number {
    return super.version + (this.#file?.version ?? 0);
  }

  readRows(rows: Int32Array, rowSize: number): StoredArray {
    const size = byteLengthOf(this.storedType, [rows.length, rowSize]);
    if (size > LIMITS.memoryBytes) {
      const problem = `reading ${size} bytes at once is over the limit of ${LIMITS.memoryBytes}.`;
      throw new FileError(this.path, `${problem} Index it with at or minibatches.`);
    }
    const { data } = hostArrayOf(this.storedType, [rows.length, rowSize], new Uint8Array(size));
    this.readRowsInto(rows, rowSize, data);
    return data;
  }

  override readRowsInto(rows: Int32Array, rowSize: number, out: StoredArray): void {
    const [width, bytes] = [this.#rowBytes(rows, rowSize, out), bytesOf(out)];
    if (bytes.length > 0) this.#file?.gather(bytes, this.offset, rows, width);
    if (this.storedType === 'bool') for (let i = 0; i < bytes.length; i++) if (bytes[i] > 1) bytes[i] = 1;
  }

  writeRows(rows: Int32Array, rowSize: number, values: StoredArray): void {
    if (!this.writable) this.assertWritable();
    this.#file?.scatter(bytesOf(values), this.offset, rows, this.#rowBytes(rows, rowSize, values));
  }

  override assertWritable(): void {
    if (!this.writable) throw new FileError(this.path, 'it is open for reading only. Open it with writable: true.');
    this.#file?.assertWritable();
  }

  override share(shape: readonly number[] = this.shape): MemoryMappedTensor {
    if (shape === this.shape) return this;
    // Made without elements, so that it takes this file and does not open its own.
    const reshaped = Object.assign(new MemoryMappedTensor({ ...this.toJSON(), shape: [0] }), { shape });
    reshaped.#file = this.#file;
    return reshaped;
  }

  override release(): void {
    this.#file?.release();
  }

  /** @internal The array for a writer, which reads it a block at a time. */
  toLeaf(): ArrayLeaf {
    const [dtype, shape] = [this.storedType, this.shape];
    const width = rowBytes({ dtype, shape });
    const read = (start: number, stop: number): Uint8Array =>
      this.#file?.read(this.offset + start * width, (stop - start) * width) ?? new Uint8Array();
    return { kind: 'array', dtype, shape, read };
  }

  /** The bytes in a row, once the rows are known to exist and to fill `values`. */
  #rowBytes(rows: Int32Array, rowSize: number, values: StoredArray): number {
    const size = sizeOf(this.shape);
    for (let i = 0; i < rows.length; i++) {
      if (rows[i] < 0 || (rows[i] + 1) * rowSize > size) throw new FileError(this.path, `it has no row ${rows[i]}.`);
    }
    const width = byteLengthOf(this.storedType, [rowSize]);
    if (values.byteLength === rows.length * width) return width;
    throw new FileError(this.path, `the rows take ${rows.length * width} bytes, but got ${values.byteLength}.`);
  }
}
