import * as h5 from 'h5wasm/node';

export type Hdf5 = Awaited<typeof h5.ready>;

/** HDF5's classes of types. */
export const TypeClass = { integer: 0, float: 1, string: 3, compound: 6, enum: 8 } as const;

/** By default the library prints a failure and goes on with garbage. */
export async function loadLibrary(): Promise<Hdf5> {
  const library = await h5.ready;
  library.activate_throwing_error_handler();
  return library;
}

/** Runs library calls, and cuts the stack of messages that a failure gives down to its innermost. */
export function guarded<T>(work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const text = String((cause as Error).message ?? cause);
    const innermost = [...text.matchAll(/#\d+: .*?\(\): (.*)/g)].at(-1)?.[1];
    if (innermost === undefined) throw cause;
    const code = text.includes('No space left') ? 'ENOSPC' : text.includes('File too large') ? 'EFBIG' : undefined;
    throw Object.assign(new Error(`HDF5 reports: ${innermost.slice(0, 200)}.`, { cause }), { code });
  }
}

/** Lends `size` bytes of the library's heap to `work`. */
export function withHeap<T>(library: Hdf5, size: number, work: (pointer: number) => T): T {
  const pointer = library._malloc(size || 1) >>> 0;
  if (pointer === 0) throw new RangeError(`HDF5 cannot allocate ${size} bytes.`);
  try {
    return guarded(() => work(pointer));
  } finally {
    library._free(pointer);
  }
}

/** The count, offset and strides that select a range of the first dimension. */
function slab(
  shape: readonly number[],
  start: number,
  rows: number,
): [bigint[] | null, bigint[] | null, bigint[] | null] {
  if (shape.length === 0) return [null, null, null];
  return [
    [rows, ...shape.slice(1)].map(BigInt),
    shape.map((_, dim) => BigInt(dim === 0 ? start : 0)),
    shape.map(() => 1n),
  ];
}

/** The bytes of a dataset's rows. They pass through the library's heap a block at a time, because it never shrinks. */
export class RawRows {
  constructor(
    private readonly library: Hdf5,
    private readonly dataset: h5.Dataset,
    private readonly shape: readonly number[],
    private readonly width: number,
  ) {}

  read(start: number, stop: number): Uint8Array {
    const bytes = new Uint8Array((stop - start) * this.width);
    this.eachBlock(start, bytes, (block, pointer, selection) => {
      this.library.get_dataset_data(this.dataset.file_id, this.dataset.path, ...selection, BigInt(pointer));
      block.set(this.library.HEAPU8.subarray(pointer, pointer + block.length));
    });
    return bytes;
  }

  write(start: number, bytes: Uint8Array): void {
    this.eachBlock(start, bytes, (block, pointer, selection) => {
      this.library.HEAPU8.set(block, pointer);
      this.library.set_dataset_data(this.dataset.file_id, this.dataset.path, ...selection, BigInt(pointer));
    });
  }

  private eachBlock(
    start: number,
    bytes: Uint8Array,
    work: (block: Uint8Array, pointer: number, selection: ReturnType<typeof slab>) => void,
  ): void {
    const { width } = this;
    const step = Math.ceil(2 ** 24 / width) * width;
    for (let at = 0; at < bytes.length; at += step) {
      const block = bytes.subarray(at, at + step);
      withHeap(this.library, block.length, (pointer) =>
        work(block, pointer, slab(this.shape, start + at / width, block.length / width)),
      );
    }
  }
}
