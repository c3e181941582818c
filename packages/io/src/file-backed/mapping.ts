// Node has no mmap, so the C library's is called through koffi. Rows are copied out with memcpy: V8 would count an
// ArrayBuffer over the mapping, the size of the whole file, as memory that it must collect.
import { createRequire } from 'node:module';
import { isMainThread } from 'node:worker_threads';
import { InputRangeError, runsOf } from '@tensorweave/host/internal';
import { withDescriptor } from '../fs/file-source.js';
import { CopyThread, MEMCPY, type Memcpy } from './copy-thread.js';

interface CLibrary {
  mmap(address: 0, length: number, protection: number, flags: number, fd: number, offset: 0): number;
  munmap(address: number, length: number): number;
  memcpy: Memcpy;
  /** Where koffi is. */
  path: string;
  addressOf(bytes: Uint8Array): number;
}

interface Koffi {
  load(path: null): { func<F>(prototype: string): F };
  address(bytes: Uint8Array): bigint;
}

const [PROT_READ, MAP_SHARED, MAP_FAILED] = [1, 1, -1];
let library: CLibrary | null | undefined;

function loadLibrary(): CLibrary | null {
  const isKnown = ['linux', 'darwin'].includes(process.platform) && process.arch.endsWith('64');
  if (!isKnown || process.env.TENSORWEAVE_MMAP === '0') return null;
  try {
    const require = createRequire(import.meta.url);
    const koffi = require('koffi') as Koffi;
    const c = koffi.load(null);
    return {
      mmap: c.func('intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)'),
      munmap: c.func('int munmap(intptr_t, size_t)'),
      memcpy: c.func(MEMCPY),
      path: require.resolve('koffi'),
      addressOf: (bytes) => Number(koffi.address(bytes)),
    };
  } catch {
    return null; // koffi is optional
  }
}

/** Batches of at least this many scattered rows share a second thread, once enough of them have come to pay for it. */
const [SHARED_ROWS, ROWS_BEFORE_THREAD] = [64, 100_000];
let scatteredRows = 0;
let thread: CopyThread | undefined;

const unreachable = new FinalizationRegistry<[number, number]>((range) => library?.munmap(...range));

/** The first `size` bytes of a file, mapped for reading. */
export class Mapping {
  private constructor(
    private readonly c: CLibrary,
    private readonly address: number,
    private size: number,
  ) {
    unreachable.register(this, [address, size], this);
  }

  /** Undefined where files cannot be mapped. */
  static of(path: string, size: number): Mapping | undefined {
    if (library === undefined) library = loadLibrary();
    const c = library;
    if (!c) return undefined;
    const address = withDescriptor(path, 'r', (fd) => c.mmap(0, size, PROT_READ, MAP_SHARED, fd, 0));
    return address === MAP_FAILED ? undefined : new Mapping(c, address, size);
  }

  /** Fills `into` with rows of `width` bytes, counted from `offset`. */
  gather(into: Uint8Array, offset: number, rows: Int32Array, width: number): void {
    // Asking for the buffer moves a small array off V8's heap, where it could change its address.
    if (into.buffer.byteLength - into.byteOffset < rows.length * width)
      throw new InputRangeError('the rows do not fit.');
    for (let i = 0; i < rows.length; i++) {
      if (rows[i] < 0 || offset + (rows[i] + 1) * width > this.size)
        throw new InputRangeError(`row ${rows[i]} is outside the file.`);
    }
    const { memcpy, path } = this.c;
    const [to, from] = [this.c.addressOf(into), this.address + offset];
    const isScattered = rows.length >= SHARED_ROWS && rows[rows.length - 1] - rows[0] !== rows.length - 1;
    // A worker can be ended in the middle of a copy, and then its memory is gone.
    if (isScattered && isMainThread && (scatteredRows += rows.length) > ROWS_BEFORE_THREAD)
      return (thread ??= new CopyThread(path, memcpy)).gather(to, from, rows, width);
    for (const [at, row, count] of runsOf(rows)) memcpy(to + at * width, from + row * width, count * width);
  }

  close(): void {
    if (unreachable.unregister(this)) this.c.munmap(this.address, this.size);
    this.size = 0;
  }
}
