import type { HostArray, HostDType } from '@tensorweave/host';
import { ShapeError, showShape } from '../core/errors.js';
import { checkShape, type Shape, sizeOf } from '../core/shapes.js';
import { gatherRows, scatterRows } from './copy-rows.js';
import { type StoredArray, type TensorDType, zerosOf } from './memory.js';

/** The rows that address a whole leaf, seen as one row. */
export const ONE_ROW: Int32Array = Int32Array.of(0);

/**
 * A leaf that lives outside tfjs and is read and written by rows: a typed array, a file, shared memory. Put one in a
 * tensordict as you would a tensor. Indexing reads only the rows that it needs, and assignment writes only those.
 *
 * Like a `tf.Variable`, it stays itself in every tensordict that holds it, so that all of them see a write.
 */
export abstract class LeafStorage {
  abstract readonly shape: readonly number[];

  /** The exact element type, which may be one that tensors cannot have. */
  abstract readonly storedType: HostDType;

  #changes = 0;

  /**
   * Sees the elements as rows of `rowSize`, and gives the listed rows in a new array. The rows are in range, but may be
   * unsorted or repeated, and `rowSize` differs from call to call.
   */
  abstract readRows(rows: Int32Array, rowSize: number): StoredArray;

  /** `readRows` into the memory of a new tensor, which saves a copy. It must make no tensor itself. */
  readRowsInto?(rows: Int32Array, rowSize: number, out: StoredArray): void;

  /** Writes the listed rows in order. `values` is only lent for the call. */
  abstract writeRows(rows: Int32Array, rowSize: number, values: StoredArray): void;

  /** The dtype of the tensors that are read from it. */
  get dtype(): TensorDType {
    return this.storedType === 'bool' ? 'bool' : this.storedType.includes('float') ? 'float32' : 'int32';
  }

  /** Differs after every change, so that a tensordict knows when to read again. */
  get version(): number {
    return this.#changes;
  }

  /** Reports a change that did not come through a tensordict. */
  markChanged(): void {
    this.#changes++;
  }

  /** Throws if `writeRows` would be refused. It runs before any entry is changed. */
  assertWritable(): void {}

  /** Runs when a holder lets go. Free what can be opened again: other tensordicts may still hold this storage. */
  release(): void {}

  /** The storage as a new holder gets it, with the same elements in the given shape. */
  share(shape: readonly number[] = this.shape): LeafStorage {
    return shape === this.shape ? this : new ReshapedStorage(this, shape);
  }

  /** A copy of every element, in the exact type. */
  readAll(): HostArray {
    const size = sizeOf(this.shape);
    const data = size > 0 ? this.readRows(ONE_ROW, size) : zerosOf(this.storedType, 0);
    return { dtype: this.storedType, shape: this.shape, data } as HostArray;
  }
}

/** Rows are addressed by size and number, so another shape needs nothing but a label. */
class ReshapedStorage extends LeafStorage {
  readonly storedType: HostDType;

  constructor(
    private readonly base: LeafStorage,
    readonly shape: Shape,
  ) {
    super();
    this.storedType = base.storedType;
  }

  readRows(rows: Int32Array, rowSize: number): StoredArray {
    return this.base.readRows(rows, rowSize);
  }

  writeRows(rows: Int32Array, rowSize: number, values: StoredArray): void {
    this.base.writeRows(rows, rowSize, values);
  }

  override get version(): number {
    return this.base.version;
  }

  override markChanged(): void {
    this.base.markChanged();
  }

  override assertWritable(): void {
    this.base.assertWritable();
  }

  override release(): void {
    this.base.release();
  }
}

/** The element type that a typed array's class names. */
export function storedTypeOf(data: StoredArray): HostDType {
  return data[Symbol.toStringTag].replace(/^Big|Clamped|Array$/g, '').toLowerCase() as HostDType;
}

/** A leaf over the caller's typed array, which is not copied, and which may lie in a `SharedArrayBuffer`. */
export class ArrayStorage extends LeafStorage {
  readonly shape: readonly number[];
  readonly storedType: HostDType;
  // Private, because tf.tidy visits every element of a typed array that it can reach.
  readonly #data: StoredArray;

  /** `storedType` is needed for `bool` and the 16-bit floats, which have no typed array of their own. */
  constructor(data: StoredArray, shape: readonly number[] = [data.length], storedType = storedTypeOf(data)) {
    super();
    this.shape = checkShape(shape, 'A shape');
    this.storedType = storedType;
    this.#data = data;
    if (sizeOf(shape) !== data.length) {
      throw new ShapeError(`The shape ${showShape(shape)} has ${sizeOf(shape)} elements, but got ${data.length}.`);
    }
  }

  /** The live elements. Call `markChanged` after writing to them. */
  get data(): StoredArray {
    return this.#data;
  }

  readRows(rows: Int32Array, rowSize: number): StoredArray {
    const data = zerosOf(this.storedType, rows.length * rowSize);
    gatherRows({ data, start: 0 }, { data: this.#data, start: 0 }, rows, rowSize);
    return data;
  }

  writeRows(rows: Int32Array, rowSize: number, values: StoredArray): void {
    scatterRows({ data: this.#data, start: 0 }, { data: values, start: 0 }, rows, rowSize);
  }
}
