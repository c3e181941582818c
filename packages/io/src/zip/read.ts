// fflate tells no member's place in the file, which mapping and reading in parts need, and it skips the checksums.
import { crc32, inflateRawSync } from 'node:zlib';
import { DataError } from '@tensorweave/host/internal';
import { checkRange, viewOf, type ByteSource } from '../core/bytes.js';
import { partError, quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';

export const SIGNATURES = {
  local: 0x04034b50,
  central: 0x02014b50,
  end: 0x06054b50,
  end64: 0x06064b50,
  locator: 0x07064b50,
  descriptor: 0x08074b50,
};
const [STORED, DEFLATED] = [0, 8];

export interface ZipEntry {
  readonly name: string;
  readonly method: number;
  readonly flags: number;
  readonly crc: number;
  readonly size: number;
  readonly packedSize: number;
  /** The positions of its two headers. */
  readonly local: number;
  readonly central: number;
}

const damaged = (why: string): Error => new DataError(`the zip is cut off or damaged: ${why}.`);
const uint64 = (view: DataView, at: number): number => Number(view.getBigUint64(at, true));

function findDirectory(source: ByteSource): { start: number; size: number; count: number } {
  const from = Math.max(source.size - 65_600, 0);
  const tail = viewOf(source.read(from, source.size - from));
  let at = tail.byteLength - 22;
  while (at >= 0 && tail.getUint32(at, true) !== SIGNATURES.end) at--;
  if (at < 0 || at + 22 + tail.getUint16(at + 20, true) > tail.byteLength)
    throw damaged('its list of members is missing');
  if (at < 20 || tail.getUint32(at - 20, true) !== SIGNATURES.locator) {
    return {
      count: tail.getUint16(at + 10, true),
      size: tail.getUint32(at + 12, true),
      start: tail.getUint32(at + 16, true),
    };
  }
  const end = viewOf(source.read(uint64(tail, at - 12), 56));
  return { count: uint64(end, 32), size: uint64(end, 40), start: uint64(end, 48) };
}

/** The files of a zip, by name. A name that leads out of the folder is refused. */
export function readZip(source: ByteSource): Map<string, ZipEntry> {
  const { start, size, count } = findDirectory(source);
  checkLimit('entries', count, `the zip has ${count} members`);
  const bytes = source.read(start, size);
  const view = viewOf(bytes);
  const entries = new Map<string, ZipEntry>();
  let [at, unpacked] = [0, 0];
  for (let i = 0; i < count; i++) {
    if (at + 46 > size || view.getUint32(at, true) !== SIGNATURES.central)
      throw damaged('its list of members is broken');
    const extra = at + 46 + view.getUint16(at + 28, true);
    const comment = extra + view.getUint16(at + 30, true);
    if (comment > size) throw damaged('its list of members is broken');
    const name = new TextDecoder().decode(bytes.subarray(at + 46, extra));
    if (/^([\\/]|[a-z]:[\\/])|(^|[\\/])\.\.([\\/]|$)|\0/i.test(name))
      throw new DataError(`the member ${quote(name)} leads outside its folder.`);
    // A field that overflows is 0xffffffff, and the zip64 block lists the true values in this order.
    const fields = [24, 20, 42].map((offset) => view.getUint32(at + offset, true));
    for (let block = extra; block + 4 <= comment; block += 4 + view.getUint16(block + 2, true)) {
      if (view.getUint16(block, true) !== 1) continue;
      let next = block - 4;
      for (const [n, field] of fields.entries())
        if (field === 0xffffffff && (next += 8) + 8 <= comment) fields[n] = uint64(view, next);
    }
    const [method, flags] = [view.getUint16(at + 10, true), view.getUint16(at + 8, true)];
    const entry = {
      name,
      method,
      flags,
      crc: view.getUint32(at + 16, true),
      size: fields[0],
      packedSize: fields[1],
      local: fields[2],
      central: start + at,
    };
    if (entries.has(name)) throw damaged(`it has ${quote(name)} twice`);
    if (!name.endsWith('/') && !name.startsWith('__MACOSX/')) entries.set(name, entry);
    if (method !== STORED)
      checkLimit('unpackedBytes', (unpacked += entry.size), `with ${quote(name)} the zip unpacks to ${unpacked} bytes`);
    at = comment + view.getUint16(at + 32, true);
  }
  if (at !== size) throw damaged('its list of members is broken');
  return entries;
}

/** The content of a member. Its checksum is verified whenever it is read from start to end. */
export function openMember(source: ByteSource, entry: ZipEntry): ByteSource {
  const { name, size, packedSize, method } = entry;
  if (entry.flags & 1) throw new DataError(`${quote(name)} is encrypted. Unzip the file first.`);
  if (method !== STORED && method !== DEFLATED)
    throw new DataError(`${quote(name)} uses compression method ${method}. Use deflate or none.`);
  const header = viewOf(source.read(entry.local, 30));
  const offset = entry.local + 30 + header.getUint16(26, true) + header.getUint16(28, true);
  const isSound = header.getUint32(0, true) === SIGNATURES.local && offset + packedSize <= source.size;
  if (!isSound || (method === STORED && size !== packedSize)) throw damaged(`${quote(name)} is not whole`);
  const check = (crc: number): void => {
    if (crc === entry.crc) return;
    throw new DataError(
      `the checksum of ${quote(name)} is wrong. If it was changed in place on purpose, call refreshArchiveChecksums.`,
    );
  };

  let [checked, crc] = [0, 0];
  const readStored = (start: number, length: number): Uint8Array => {
    const bytes = source.read(offset + start, length);
    if (start === 0) [checked, crc] = [0, 0];
    if (start === checked && length > 0) {
      crc = crc32(bytes, crc);
      if ((checked += length) === size) check(crc);
    }
    return bytes;
  };
  let whole: Uint8Array | undefined;
  const readDeflated = (start: number, length: number): Uint8Array => {
    if (!whole) {
      checkLimit('memoryBytes', size, `${quote(name)} unpacks to ${size} bytes`);
      let unpacked: Uint8Array;
      try {
        unpacked = new Uint8Array(inflateRawSync(source.read(offset, packedSize), { maxOutputLength: size || 1 }));
      } catch (cause) {
        throw partError(`${quote(name)} does not unpack to its ${size} bytes`, cause);
      }
      if (unpacked.length !== size) throw damaged(`${quote(name)} is not whole`);
      check(size === 0 ? 0 : crc32(unpacked));
      whole = unpacked;
    }
    return whole.subarray(start, start + length);
  };
  const read = (start: number, length: number): Uint8Array => {
    checkRange(size, start, length);
    return (method === STORED ? readStored : readDeflated)(start, length);
  };
  return method === STORED ? { name, size, read, path: source.path, offset } : { name, size, read };
}
