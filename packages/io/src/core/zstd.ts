import { InputRangeError } from '@tensorweave/host/internal';
import { Decompress } from 'fzstd';
import { concatBytes } from './bytes.js';
import { LIMITS } from './limits.js';

/** Unpacks zstd, and stops as soon as it gives more than `limit` bytes. */
export function unpackZstd(bytes: Uint8Array, limit: number = LIMITS.memoryBytes): Uint8Array {
  const parts: Uint8Array[] = [];
  let size = 0;
  new Decompress((part) => {
    if ((size += part.length) > limit) throw new InputRangeError(`it unpacks to more than ${limit} bytes.`);
    parts.push(part);
  }).push(bytes, true);
  return concatBytes(parts);
}
