import { DamageError } from '../core/errors.js';

/**
 * Unpacks `count` levels or dictionary indices of `width` bits from Parquet's mix of repeats and packed bits.
 * hyparquet 1.35 follows a damaged run for as long as it claims to be.
 */
export function unpackRuns(bytes: Uint8Array, width: number, count: number): Int32Array {
  if (!(width <= 31)) throw new DamageError(`its values have ${width} bits`);
  const out = new Int32Array(count);
  const mask = 2 ** width - 1;
  for (let at = 0, done = 0; done < count && width > 0;) {
    let header = 0;
    for (let scale = 1, more = true; more; scale *= 128) {
      header += (bytes[at] & 127) * scale;
      more = bytes[at++] > 127;
    }
    const [isPacked, length] = [header % 2 === 1, Math.floor(header / 2)];
    const end = Math.min(done + (isPacked ? 8 * length : length), count);
    // Writers may leave out the unused end of the last packed run.
    const needed = Math.ceil(((isPacked ? end - done : 1) * width) / 8);
    if (!(at + needed <= bytes.length)) throw new DamageError('a run is longer than its page');
    for (let bit = 0, stop = isPacked ? end : done + 1, i = done; i < stop; i++, bit += width) {
      let value = bytes[at + (bit >>> 3)] >>> (bit & 7);
      for (let have = 8 - (bit & 7); have < width; have += 8) value |= bytes[at + ((bit + have) >>> 3)] << have;
      out[i] = isPacked ? value & mask : value;
    }
    if (!isPacked) out.fill(out[done], done, end);
    at += isPacked ? length * width : needed;
    done = end;
  }
  return out;
}
