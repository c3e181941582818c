import { InputRangeError } from '@tensorweave/host/internal';
import { MAX_PAGES } from '../emit/assemble.js';
import { canShareMemory } from './features.js';

const PAGE = 65536;
const CACHE_LINE = 64;
/** The addon refuses addresses this near the end, so that one check covers the accesses that follow an address. */
const MARGIN = 8192;

/**
 * The memory that all kernels and threads work in. Addresses count bytes, and 0 is never handed out.
 * A view is good only until the next `allocate`, which may grow the memory.
 */
export class Heap {
  /** The most that can be allocated at once, in all. */
  static readonly CAPACITY = MAX_PAGES * PAGE - CACHE_LINE - MARGIN;

  readonly shared = canShareMemory();
  readonly memory = new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared: this.shared });
  f32 = new Float32Array(this.memory.buffer);
  f64 = new Float64Array(this.memory.buffer);
  i32 = new Int32Array(this.memory.buffer);
  /** The bytes that are allocated now. */
  used = 0;

  private readonly sizes = new Map<number, number>();
  /** Free stretches in order of address; the last reaches to the end of the address space. */
  private readonly gaps = [{ start: CACHE_LINE, end: MAX_PAGES * PAGE - MARGIN }];
  /** Memory from here on is still zero, and costs nothing until it is written. */
  private untouched = CACHE_LINE;

  /** The address of `bytes` zeroed bytes, which starts a cache line. The caller must `free` it. */
  allocate(bytes: number): number {
    const size = Math.max(1, Math.ceil(bytes / CACHE_LINE)) * CACHE_LINE;
    const position = this.gaps.findIndex(({ start, end }) => end - start >= size);
    const gap = this.gaps[position];
    if (!gap || !this.reach(gap.start + size + MARGIN)) {
      throw new InputRangeError(
        `Cannot allocate ${megabytes(bytes)} with ${megabytes(this.used)} in use: WebAssembly memory ends at 4 GiB. ` +
          'Dispose of models that are no longer needed, or use a smaller one.',
      );
    }
    const address = gap.start;
    gap.start += size;
    if (gap.start === gap.end) this.gaps.splice(position, 1);
    this.i32.fill(0, address / 4, Math.min(address + size, this.untouched) / 4);
    this.untouched = Math.max(this.untouched, address + size);
    this.sizes.set(address, size);
    this.used += size;
    return address;
  }

  free(address: number): void {
    const size = this.sizes.get(address);
    if (size === undefined)
      throw new InputRangeError(`Address ${address} is not allocated. Free each allocation once.`);
    this.sizes.delete(address);
    this.used -= size;
    const { gaps } = this;
    const before = gaps.findLastIndex(({ start }) => start < address);
    const freed = { start: address, end: address + size };
    if (gaps[before + 1]?.start === freed.end) freed.end = gaps.splice(before + 1, 1)[0].end;
    if (gaps[before]?.end === address) gaps[before].end = freed.end;
    else gaps.splice(before + 1, 0, freed);
  }

  /** A view of `count` floats. */
  floats(address: number, count: number): Float32Array {
    return this.f32.subarray(address / 4, address / 4 + count);
  }

  private reach(end: number): boolean {
    const pages = this.f32.byteLength / PAGE;
    if (end <= pages * PAGE) return true;
    try {
      this.memory.grow(Math.min(MAX_PAGES, Math.ceil((1.25 * end) / PAGE)) - pages);
    } catch {
      return false;
    }
    const { buffer } = this.memory;
    [this.f32, this.f64, this.i32] = [new Float32Array(buffer), new Float64Array(buffer), new Int32Array(buffer)];
    return true;
  }
}

const megabytes = (bytes: number): string => `${Math.ceil(bytes / 1e6).toLocaleString('en')} MB`;

let instance: Heap | undefined;

/** The one heap of this process, made on first use. It reuses what is freed, but never shrinks. */
export function getHeap(): Heap {
  return (instance ??= new Heap());
}

/** Gives `work()`, during which `getHeap` gives `heap`. */
export function withHeap<T>(heap: Heap, work: () => T): T {
  const outer = instance;
  instance = heap;
  try {
    return work();
  } finally {
    instance = outer;
  }
}
