import type { HostDType } from '@tensorweave/host';
import { sizeOf } from '@tensorweave/host/internal';
import { LeafStorage, type StoredArray } from '@tensorweave/tensordict';

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** A range of one dim of another storage, which reads and writes reach. */
export class WindowStorage extends LeafStorage {
  readonly shape: readonly number[];
  readonly storedType: HostDType;
  /** The window has `width` elements out of each `stride` of the base, from `offset`. */
  private readonly run: { offset: number; width: number; stride: number };

  constructor(
    private readonly base: LeafStorage,
    dim: number,
    start: number,
    stop: number,
  ) {
    super();
    const inner = sizeOf(base.shape, dim + 1);
    this.shape = base.shape.with(dim, stop - start);
    this.storedType = base.storedType;
    this.run = { offset: start * inner, width: (stop - start) * inner, stride: base.shape[dim] * inner };
  }

  readRows(rows: Int32Array, rowSize: number): StoredArray {
    return this.base.readRows(...this.inBase(rows, rowSize));
  }

  writeRows(rows: Int32Array, rowSize: number, values: StoredArray): void {
    this.base.writeRows(...this.inBase(rows, rowSize), values);
  }

  override assertWritable(): void {
    this.base.assertWritable();
  }

  override release(): void {
    this.base.release();
  }

  /** The same elements as rows of the base, of the largest size that never straddles an edge of the window. */
  private inBase(rows: Int32Array, rowSize: number): [rows: Int32Array, rowSize: number] {
    const { offset, width, stride } = this.run;
    const unit = [offset, width, stride].reduce(gcd, rowSize) || 1;
    const pieces = rowSize / unit;
    const places = new Int32Array(rows.length * pieces).map((_, i) => {
      const element = rows[Math.floor(i / pieces)] * rowSize + (i % pieces) * unit;
      return (Math.floor(element / width) * stride + offset + (element % width)) / unit;
    });
    return [places, unit];
  }
}
