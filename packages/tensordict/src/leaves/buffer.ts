import type { HostArray, HostDType } from '@tensorweave/host';
import { Lease } from '../core/ownership.js';
import { type Shape, sizeOf } from '../core/shapes.js';
import { type StoredArray, zerosOf } from './memory.js';
import { ArrayStorage, type LeafStorage } from './storage.js';

/**
 * A typed array that the library made, and that behaves as a value, as a tensor does. Each holder has its own handle
 * on the elements, and one that writes while others hold them copies them first.
 */
export class BufferStorage extends ArrayStorage {
  readonly lease: Lease;

  constructor(
    data: StoredArray,
    shape: Shape,
    storedType: HostDType,
    private readonly common = { holders: 0, version: 0 },
  ) {
    super(data, shape, storedType);
    common.holders++;
    this.lease = new Lease(() => common.holders--);
  }

  /** Takes over the array's data. */
  static over({ data, shape, dtype }: HostArray): BufferStorage {
    return new BufferStorage(data, shape, dtype);
  }

  static zeros(shape: Shape, storedType: HostDType): BufferStorage {
    return new BufferStorage(zerosOf(storedType, sizeOf(shape)), shape, storedType);
  }

  get holders(): number {
    return this.common.holders;
  }

  override get version(): number {
    return this.common.version;
  }

  override markChanged(): void {
    this.common.version++;
  }

  override share(shape: Shape = this.shape): LeafStorage {
    return new BufferStorage(this.data, shape, this.storedType, this.common);
  }

  override release(): void {
    this.lease.dispose();
  }
}
