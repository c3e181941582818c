// MPI's collectives on bytes and typed arrays. They assume that all the ranks make the same call.
import { byteLengthOf, hostArrayOf, type HostArray } from '@tensorweave/host';
import { GroupError } from './errors.js';
import { BYTE, DATATYPES, IN_PLACE, MOST_BYTES, OPERATIONS, WORLD } from './library.js';
import type { Argument, FunctionName } from './library.js';
import type { Poller } from './poller.js';

/** A reduction goes in pieces of this size, which are packed, reduced and unpacked while they are in the cache. */
const SEGMENT_BYTES = 2 ** 20;

type Numbers = HostArray['data'];

/** Numbers that are reduced without ever lying in one array. */
export interface NumberStream {
  readonly dtype: keyof typeof DATATYPES;
  readonly length: number;
  /** Writes the next numbers to `segment`. */
  fill(segment: Numbers): void;
  /** Takes the next results. */
  drain(segment: Numbers): void;
}

export function checkMessageSize(bytes: number): void {
  if (bytes > MOST_BYTES)
    throw new GroupError(`A message holds at most 2 GiB, but has ${bytes} bytes. Send it in parts.`);
}

/** Room for parts of these sizes, end to end. */
function roomFor(sizes: Int32Array): { bytes: Uint8Array; starts: Int32Array; parts: Uint8Array[] } {
  let total = 0;
  const starts = sizes.map((size) => (total += size) - size);
  const bytes = new Uint8Array(total);
  return { bytes, starts, parts: Array.from(sizes, (size, i) => bytes.subarray(starts[i], starts[i] + size)) };
}

export class Collectives {
  /** One is packed or unpacked while the other is on its way. */
  private readonly segments = [new Uint8Array(SEGMENT_BYTES), new Uint8Array(SEGMENT_BYTES)];

  constructor(
    readonly poller: Poller,
    readonly rank: number,
    readonly size: number,
  ) {}

  async broadcast(own: Uint8Array | undefined, root: number): Promise<Uint8Array> {
    const length = Int32Array.of(own?.length ?? 0);
    await this.run('Ibcast', length, 1, DATATYPES.int32, root, WORLD);
    const bytes = own ?? new Uint8Array(length[0]);
    await this.run('Ibcast', bytes, bytes.length, BYTE, root, WORLD);
    return bytes;
  }

  async scatter(messages: readonly Uint8Array[] | undefined, root: number): Promise<Uint8Array> {
    const sizes = Int32Array.from({ length: this.size }, (_, rank) => messages?.[rank].length ?? 0);
    await this.run('Ibcast', sizes, sizes.length, DATATYPES.int32, root, WORLD);
    const all = messages && roomFor(sizes);
    all?.parts.forEach((part, rank) => part.set(messages![rank]));
    const own = new Uint8Array(sizes[this.rank]);
    await this.run(
      'Iscatterv',
      all?.bytes ?? null,
      sizes,
      all?.starts ?? null,
      BYTE,
      own,
      own.length,
      BYTE,
      root,
      WORLD,
    );
    return own;
  }

  /** Every rank's message, on `root` or, without one, on all. */
  async gather(own: Uint8Array, root?: number): Promise<Uint8Array[] | undefined> {
    const sizes = new Int32Array(this.size);
    await this.run('Iallgather', Int32Array.of(own.length), 1, DATATYPES.int32, sizes, 1, DATATYPES.int32, WORLD);
    checkMessageSize(sizes.reduce((sum, size) => sum + size, 0));
    const all = (root ?? this.rank) === this.rank ? roomFor(sizes) : undefined;
    const args = [own, own.length, BYTE, all?.bytes ?? null, sizes, all?.starts ?? null, BYTE];
    await (root === undefined ? this.run('Iallgatherv', ...args, WORLD) : this.run('Igatherv', ...args, root, WORLD));
    return all?.parts;
  }

  /** The results are drained on `root` or, without one, on all. */
  async reduce(stream: NumberStream, operation: keyof typeof OPERATIONS, root?: number): Promise<void> {
    const { dtype, length } = stream;
    const width = byteLengthOf(dtype, []);
    const receives = (root ?? this.rank) === this.rank;
    let finishLast: (() => Promise<void>) | undefined;
    for (let start = 0, turn = 0; start < length; start += SEGMENT_BYTES / width, turn ^= 1) {
      const count = Math.min(SEGMENT_BYTES / width, length - start);
      const { data } = hostArrayOf(dtype, [count], this.segments[turn].subarray(0, count * width));
      stream.fill(data);
      const args = [...(receives ? [IN_PLACE, data] : [data, null]), count, DATATYPES[dtype], OPERATIONS[operation]];
      const isDone =
        root === undefined
          ? this.poller.start('Iallreduce', ...args, WORLD)
          : this.poller.start('Ireduce', ...args, root, WORLD);
      await finishLast?.();
      finishLast = async () => {
        await this.finish(isDone);
        if (receives) stream.drain(data);
      };
    }
    await finishLast?.();
  }

  private run(name: FunctionName, ...args: Argument[]): Promise<void> {
    return this.finish(this.poller.start(name, ...args));
  }

  private finish(isDone: () => boolean): Promise<void> {
    return this.poller.until(isDone, { what: 'the data of a collective call', isTransfer: true });
  }
}
