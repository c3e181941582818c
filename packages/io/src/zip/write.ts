import { closeSync, openSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { DataError } from '@tensorweave/host/internal';
import { concatBytes, encodeUtf8, viewOf } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { type Content, piecesOf, writeFully } from '../fs/content.js';
import { SIGNATURES } from './read.js';

/** Little-endian integers, each given as its width in bytes and its value. */
export function record(...fields: (readonly [width: 2 | 4 | 8, value: number])[]): Uint8Array {
  const bytes = new Uint8Array(fields.reduce((size, [width]) => size + width, 0));
  const view = viewOf(bytes);
  let at = 0;
  for (const [width, value] of fields) {
    if (width === 8) view.setBigUint64(at, BigInt(value), true);
    else if (width === 4) view.setUint32(at, value, true);
    else view.setUint16(at, value, true);
    at += width;
  }
  return bytes;
}

const [ZIP64_VERSION, UTF8_NAMES, JANUARY_1980, IN_ZIP64_BLOCK] = [45, 0x800, 0x21, 0xffffffff];
/** Python's tensordict pads with this block, so that it can map the tensors. */
const [PADDING_BLOCK, ALIGNMENT] = [0x6474, 64];

/** What a member's two headers share. */
const description = (crc: number, name: Uint8Array, extraSize: number): Uint8Array =>
  record(
    [2, ZIP64_VERSION],
    [2, UTF8_NAMES],
    [2, 0],
    [2, 0],
    [2, JANUARY_1980],
    [4, crc],
    [4, IN_ZIP64_BLOCK],
    [4, IN_ZIP64_BLOCK],
    [2, name.length],
    [2, extraSize],
  );

/** Writes a zip64 file of uncompressed members, each of which starts at a multiple of 64 bytes. */
export async function writeZip(
  path: string,
  members: Iterable<readonly [name: string, content: Content]>,
): Promise<void> {
  const fd = openSync(path, 'w');
  try {
    const directory: Uint8Array[] = [];
    let position = 0;
    for (const [text, content] of members) {
      const name = encodeUtf8(text);
      if (name.length > 0xffff) throw new DataError(`the name ${quote(text)} is too long for a zip. Rename the key.`);
      const local = position;
      const unpadded = local + 30 + name.length + 24;
      const start = (position = Math.ceil(unpadded / ALIGNMENT) * ALIGNMENT);
      let crc = 0;
      for await (const bytes of piecesOf(content)) {
        writeFully(fd, bytes, position);
        position += bytes.length;
        if (bytes.length > 0) crc = crc32(bytes, crc);
      }
      const [size, padding] = [position - start, start - unpadded];
      const extra = record([2, 1], [2, 16], [8, size], [8, size], [2, PADDING_BLOCK], [2, padding]);
      writeFully(
        fd,
        concatBytes([record([4, SIGNATURES.local]), description(crc, name, 24 + padding), name, extra]),
        local,
      );
      directory.push(
        concatBytes([
          record([4, SIGNATURES.central], [2, ZIP64_VERSION]),
          description(crc, name, 28),
          record([2, 0], [2, 0], [2, 0], [4, 0], [4, IN_ZIP64_BLOCK]),
          name,
          record([2, 1], [2, 24], [8, size], [8, size], [8, local]),
        ]),
      );
    }
    const [list, count] = [concatBytes(directory), directory.length];
    const short = Math.min(count, 0xffff);
    const end64 = [
      record(
        [4, SIGNATURES.end64],
        [8, 44],
        [2, ZIP64_VERSION],
        [2, ZIP64_VERSION],
        [8, 0],
        [8, count],
        [8, count],
        [8, list.length],
        [8, position],
      ),
      record([4, SIGNATURES.locator], [4, 0], [8, position + list.length], [4, 1]),
    ];
    const end = record(
      [4, SIGNATURES.end],
      [4, 0],
      [2, short],
      [2, short],
      [4, list.length],
      [4, Math.min(position, IN_ZIP64_BLOCK)],
      [2, 0],
    );
    writeFully(fd, concatBytes([list, ...(count > 0 ? end64 : []), end]), position);
  } finally {
    closeSync(fd);
  }
}
