import { DataError, InputRangeError, messageOf, sizeOf } from '@tensorweave/host/internal';
import * as h5 from 'h5wasm/node';

export type Hdf5 = Awaited<typeof h5.ready>;

/** HDF5's classes of types. */
export const TypeClass = { integer: 0, float: 1, string: 3, compound: 6, enum: 8 } as const;

/** What is used of Emscripten's file system. */
interface FileSystem {
  streams: ({ path?: string } | null)[];
  open(path: string, flags: number, mode: number): unknown;
  close(stream: object): void;
  ErrnoError: new (code: number) => Error;
}

const fileSystem = (): FileSystem => h5.FS as unknown as FileSystem;

/** Emscripten's EACCES and O_EXCL. */
const [NO_ACCESS, MUST_BE_NEW] = [2, 128];
/** Filters from this number on are plugins, which the library lacks. */
const FIRST_PLUGIN = 256;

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
    // The library writes its report to a temporary file, and throws before it has closed that.
    for (const stream of fileSystem().streams)
      if (stream?.path?.startsWith('/tmp/tmpfile_')) fileSystem().close(stream);
    const text = messageOf(cause);
    const innermost = [...text.matchAll(/#\d+: .*?\(\): (.*)/g)].at(-1)?.[1];
    if (innermost === undefined) throw cause;
    const code = text.includes('No space left') ? 'ENOSPC' : text.includes('File too large') ? 'EFBIG' : 'TW_DATA';
    throw Object.assign(new DataError(`HDF5 reports: ${innermost.slice(0, 200)}.`, { cause }), { code });
  }
}

/** Lends `size` bytes of the library's heap to `work`. */
export function withHeap<T>(library: Hdf5, size: number, work: (pointer: number) => T): T {
  const pointer = library._malloc(size || 1) >>> 0;
  if (pointer === 0) throw new InputRangeError(`HDF5 cannot allocate ${size} bytes.`);
  try {
    return guarded(() => work(pointer));
  } finally {
    library._free(pointer);
  }
}

/** A dataset may name any other file as its storage. That shows only when the library goes to open it. */
function withinFile(work: () => void): void {
  const files = fileSystem();
  const { open } = files;
  let hasLeft = false;
  files.open = (path, flags, mode) => {
    if (flags & MUST_BE_NEW) return open.call(files, path, flags, mode); // the report of a failure
    hasLeft = true;
    throw new files.ErrnoError(NO_ACCESS);
  };
  try {
    work();
  } catch (cause) {
    throw hasLeft ? new DataError('its data is stored in another file. Copy it into this one.') : cause;
  } finally {
    files.open = open;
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

/** Writes rows of strings of any length, which h5wasm 0.10 can only do for a whole dataset. None may hold U+0000. */
export function writeStrings(
  library: Hdf5,
  dataset: h5.Dataset,
  shape: readonly number[],
  start: number,
  texts: readonly string[],
): void {
  const bytes = Buffer.from(`${texts.join('\0')}\0`);
  withHeap(library, 4 * texts.length + bytes.length, (pointer) => {
    const first = pointer + 4 * texts.length;
    const pointers = new Uint32Array(library.HEAPU8.buffer, pointer, texts.length);
    for (let i = 0, at = 0; i < texts.length; i++, at = bytes.indexOf(0, at) + 1) pointers[i] = first + at;
    library.HEAPU8.set(bytes, first);
    const selection = slab(shape, start, texts.length / sizeOf(shape.slice(1)));
    library.set_dataset_data(dataset.file_id, dataset.path, ...selection, BigInt(pointer));
  });
}

/** The bytes of a dataset's rows. They pass through the library's heap a block at a time, because it never shrinks. */
export class RawRows {
  private readonly plugin: h5.Filter | undefined;

  constructor(
    private readonly library: Hdf5,
    private readonly dataset: h5.Dataset,
    private readonly shape: readonly number[],
    private readonly width: number,
  ) {
    this.plugin = dataset.filters.find(({ id }) => id >= FIRST_PLUGIN);
  }

  read(start: number, stop: number): Uint8Array {
    const bytes = new Uint8Array((stop - start) * this.width);
    this.eachBlock(start, bytes, (block, pointer, selection) => {
      // The library may leave rows that were never written as they are.
      this.library.HEAPU8.fill(0, pointer, pointer + block.length);
      this.library.get_dataset_data(this.dataset.file_id, this.dataset.path, ...selection, BigInt(pointer));
      block.set(this.library.HEAPU8.subarray(pointer, pointer + block.length));
    });
    return bytes;
  }

  /** Strings of any length. h5wasm 0.10 would take UTF-8 that is marked as ASCII for Latin-1, and drop a leading U+FEFF. */
  readStrings<T>(start: number, stop: number, decode: (bytes: Uint8Array) => T): T[] {
    const pointers = new Uint32Array(this.read(start, stop).buffer);
    const heap = this.library.HEAPU8;
    try {
      return Array.from(pointers, (at) => decode(heap.subarray(at, at && heap.indexOf(0, at))));
    } finally {
      for (const pointer of pointers) this.library._free(pointer);
    }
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
    const { library, plugin, width } = this;
    if (plugin)
      throw new DataError(`its compression (${plugin.name || plugin.id}) is not supported. Save it with gzip.`);
    const step = Math.ceil(2 ** 24 / width) * width;
    for (let at = 0; at < bytes.length; at += step) {
      const block = bytes.subarray(at, at + step);
      withHeap(library, block.length, (pointer) =>
        withinFile(() => work(block, pointer, slab(this.shape, start + at / width, block.length / width))),
      );
    }
  }
}
