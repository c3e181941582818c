// Node has no mmap, so the C library's is called through koffi. Rows are copied out with memcpy: an ArrayBuffer over
// the mapping is no faster, and V8 would count the whole file as memory that it must collect.
import { createRequire } from 'node:module';
import { withDescriptor } from '../fs/file-source.js';

interface CLibrary {
  mmap(address: 0, length: number, protection: number, flags: number, fd: number, offset: 0): number;
  munmap(address: number, length: number): number;
  memcpy(to: number, from: number, length: number): void;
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
    const koffi = createRequire(import.meta.url)('koffi') as Koffi;
    const c = koffi.load(null);
    return {
      mmap: c.func('intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)'),
      munmap: c.func('int munmap(intptr_t, size_t)'),
      memcpy: c.func('void memcpy(intptr_t, intptr_t, size_t)'),
      addressOf: (bytes) => Number(koffi.address(bytes)),
    };
  } catch {
    return null; // koffi is optional
  }
}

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
    if (into.buffer.byteLength - into.byteOffset < rows.length * width) throw new RangeError('the rows do not fit.');
    const { memcpy } = this.c;
    const to = this.c.addressOf(into);
    for (let i = 0, end = 1; i < rows.length; i = end++) {
      while (end < rows.length && rows[end] === rows[end - 1] + 1) end++;
      const start = offset + rows[i] * width;
      const length = (end - i) * width;
      if (!(start >= 0 && start + length <= this.size)) throw new RangeError(`row ${rows[i]} is outside the file.`);
      memcpy(to + i * width, this.address + start, length);
    }
  }

  close(): void {
    if (unreachable.unregister(this)) this.c.munmap(this.address, this.size);
    this.size = 0;
  }
}
