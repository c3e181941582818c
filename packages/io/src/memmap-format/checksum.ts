// A consolidated file's checksum is the last field of its JSON, and covers every byte before that field. Python skips
// a field named `size`. The line break marks it as ours: a JSON library that copies the field does not keep that.
import { fsyncSync, fstatSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { DataError } from '@tensorweave/host/internal';
import { blocksOfSource, encodeUtf8, type ByteSource } from '../core/bytes.js';
import { writeFully } from '../fs/content.js';
import { readFully } from '../fs/file-source.js';

const FIELD = /^,\n"size":"tensorweave 1 crc32 (.{8})"$/s;

export const checksumField = (sum: number): Uint8Array =>
  encodeUtf8(`,\n"size":"tensorweave 1 crc32 ${sum.toString(16).padStart(8, '0')}"`);

const BLANK = checksumField(0).fill(0x20);

/** The closing brace and the JSON's length follow the field. */
const startOfField = (size: number): number => size - 9 - BLANK.length;

function storedChecksum({ size, read }: Pick<ByteSource, 'size' | 'read'>): string | undefined {
  if (startOfField(size) < 0) return undefined;
  return FIELD.exec(String.fromCharCode(...read(startOfField(size), BLANK.length)))?.[1];
}

/** Reads the whole file, if it has a checksum. */
export function verifyChecksum(source: ByteSource): void {
  const stored = storedChecksum(source);
  if (stored === undefined) return;
  let sum = 0;
  for (const block of blocksOfSource(source, 0, startOfField(source.size))) sum = crc32(block, sum);
  // Another process may have started to write in place meanwhile.
  if (Number(`0x${stored}`) === sum || storedChecksum(source) === undefined) return;
  throw new DataError(
    'it is damaged: its content does not match its checksum. Restore it, or open it with fromConsolidated and verify: false.',
  );
}

/** Takes away the checksum, if there is one, of bytes that are about to change. */
export function dropChecksumOfBytes(bytes: Uint8Array): void {
  const read = (start: number, length: number): Uint8Array => bytes.subarray(start, start + length);
  if (storedChecksum({ size: bytes.length, read }) !== undefined) bytes.set(BLANK, startOfField(bytes.length));
}

export function dropChecksumOfFile(fd: number): void {
  const { size } = fstatSync(fd);
  const read = (start: number, length: number): Uint8Array => readFully(fd, new Uint8Array(length), start);
  if (storedChecksum({ size, read }) === undefined) return;
  writeFully(fd, BLANK, startOfField(size));
  fsyncSync(fd);
}
