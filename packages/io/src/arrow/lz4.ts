import { DataError } from '@tensorweave/host/internal';
import { viewOf } from '../core/bytes.js';
import { checkLimit } from '../core/limits.js';

const MAGIC = 0x184d2204;
const damaged = (): Error => new DataError('an LZ4 buffer is damaged.');

/** Unpacks an LZ4 frame, the default of Feather files. Its blocks refer back to earlier ones, which block decoders cannot follow. */
export function unpackLz4Frame(frame: Uint8Array): Uint8Array {
  const view = viewOf(frame);
  if (frame.length < 11 || view.getUint32(0, true) !== MAGIC) throw damaged();
  const flags = frame[4];
  let at = 7 + (flags & 8 ? 8 : 0) + (flags & 1 ? 4 : 0);
  let out = new Uint8Array(2 * frame.length);
  let size = 0;
  const reserve = (count: number): void => {
    if (size + count <= out.length) return;
    checkLimit('memoryBytes', size + count, `an LZ4 buffer unpacks to ${size + count} bytes or more`);
    const old = out;
    (out = new Uint8Array(Math.max(2 * old.length, size + count))).set(old);
  };
  const copyLiterals = (count: number, end: number): void => {
    if (at + count > end) throw damaged();
    reserve(count);
    out.set(frame.subarray(at, (at += count)), size);
    size += count;
  };
  /** A length of 15 goes on in the bytes that follow. */
  const lengthFrom = (nibble: number): number => {
    for (let more = nibble === 15; more; more = frame[at++] === 255) nibble += frame[at] ?? 0;
    return nibble;
  };

  for (;;) {
    if (at + 4 > frame.length) throw damaged();
    const header = view.getUint32(at, true);
    if (header === 0) return out.subarray(0, size);
    const end = (at += 4) + (header & 0x7fffffff);
    if (end > frame.length) throw damaged();
    if (header >>> 31) copyLiterals(end - at, end);
    while (at < end) {
      const token = frame[at++];
      copyLiterals(lengthFrom(token >> 4), end);
      if (at === end) break;
      const distance = frame[at++] | (frame[at++] << 8);
      const count = lengthFrom(token & 15) + 4;
      if (distance === 0 || distance > size || at > end) throw damaged();
      reserve(count);
      for (const stop = size + count; size < stop; size++) out[size] = out[size - distance];
    }
    if (flags & 16) at += 4; // the block's checksum
  }
}
