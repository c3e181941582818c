// No library serves: lz4js reads damaged frames without a word, and lz4-napi is native and has no bound on its output.
import { DataError } from '@tensorweave/host/internal';
import { viewOf } from '../core/bytes.js';

const MAGIC = 0x184d2204;
/** From this length on, a call copies faster than a loop. */
const LONG = 48;
const damaged = (): Error => new DataError('an LZ4 buffer is damaged.');

/** Unpacks an LZ4 frame of at most `limit` bytes. It is the default of Feather files. */
export function unpackLz4Frame(frame: Uint8Array, limit: number): Uint8Array {
  const view = viewOf(frame);
  if (frame.length < 11 || view.getUint32(0, true) !== MAGIC) throw damaged();
  const flags = frame[4];
  const out = new Uint8Array(limit);
  let size = 0;
  for (let at = 7 + (flags & 8 ? 8 : 0) + (flags & 1 ? 4 : 0); at + 4 <= frame.length;) {
    const header = view.getUint32(at, true);
    if (header === 0) return out.subarray(0, size);
    const [start, end] = [at + 4, at + 4 + (header & 0x7fffffff)];
    if (end > frame.length) break;
    size = (header >>> 31 ? copy : unpackBlock)(frame, start, end, out, size);
    at = end + (flags & 16 ? 4 : 0); // the block's checksum
  }
  throw damaged();
}

/** Both add a range of `frame` to the `size` bytes in `out`, and give the new size. */
function copy(frame: Uint8Array, at: number, end: number, out: Uint8Array, size: number): number {
  if (size + end - at > out.length) throw damaged();
  if (end - at >= LONG) out.set(frame.subarray(at, end), size);
  else for (let i = at, to = size; i < end;) out[to++] = frame[i++];
  return size + end - at;
}

function unpackBlock(frame: Uint8Array, at: number, end: number, out: Uint8Array, size: number): number {
  while (at < end) {
    const token = frame[at++];
    // A length of 15 goes on in the bytes that follow.
    let count = token >> 4;
    for (let more = count === 15; more && at < end; more = frame[at++] === 255) count += frame[at];
    if (at + count > end) throw damaged();
    size = copy(frame, at, (at += count), out, size);
    if (at === end) break;
    const distance = frame[at++] | (frame[at++] << 8);
    count = (token & 15) + 4;
    for (let more = count === 19; more; more = frame[at++] === 255) count += frame[at] ?? 0;
    if (distance === 0 || distance > size || at > end || size + count > out.length) throw damaged();
    const from = size - distance;
    const stop = size + count;
    if (count < LONG) for (let i = from; size < stop;) out[size++] = out[i++];
    // A match may overlap itself, and then repeats what it has copied.
    for (; size < stop; size += count) {
      count = Math.min(size - from, stop - size);
      out.copyWithin(size, from, from + count);
    }
  }
  return size;
}
