import { InputRangeError } from '@tensorweave/host/internal';

/** Bytes that can be read at any position: a file, a part of one, or memory. */
export interface ByteSource {
  /** What errors call it. */
  readonly name: string;
  readonly size: number;
  /** Set when the bytes lie as they are in this file, from `offset` on. */
  readonly path?: string;
  readonly offset?: number;
  /** Exactly `length` bytes, or an error. They may be shared, so do not write to them. */
  read(start: number, length: number): Uint8Array;
}

export function checkRange(size: number, start: number, length: number): void {
  if (start >= 0 && length >= 0 && start + length <= size) return;
  throw new InputRangeError(
    `it is cut off or damaged: it has ${size} bytes, but bytes ${start} to ${start + length} are needed.`,
  );
}

export function memorySource(bytes: Uint8Array, name: string): ByteSource {
  return {
    name,
    size: bytes.length,
    read(start, length) {
      checkRange(bytes.length, start, length);
      return bytes.subarray(start, start + length);
    },
  };
}

/** `size` bytes of a source from `start` on, a few megabytes at a time. */
export function* blocksOfSource(source: ByteSource, start = 0, size = source.size): Generator<Uint8Array> {
  for (let at = 0; at < size; at += 2 ** 23) yield source.read(start + at, Math.min(2 ** 23, size - at));
}

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** A little-endian integer of any width. */
export function uintAt(bytes: Uint8Array, at: number, width: number): number {
  checkRange(bytes.length, at, width);
  return bytes.subarray(at, at + width).reduceRight((high, byte) => 256 * high + byte, 0);
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let position = 0;
  for (const part of parts) {
    whole.set(part, position);
    position += part.length;
  }
  return whole;
}

/** A copy in the other byte order, for numbers whose `width` is a power of two. */
export function swapBytes(bytes: Uint8Array, width: number): Uint8Array {
  const out = new Uint8Array(bytes.length);
  for (let i = 0; i < out.length; i++) out[i] = bytes[i ^ (width - 1)];
  return out;
}

/** Whether the bytes at `start` are the codes of the characters of `magic`. */
export function hasMagic(source: ByteSource, magic: string, start = 0): boolean {
  if (start < 0 || start + magic.length > source.size) return false;
  return source.read(start, magic.length).every((byte, i) => byte === magic.charCodeAt(i));
}

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export const encodeUtf8 = (text: string): Uint8Array => encoder.encode(text);

/** Throws on bytes that are not UTF-8. */
export const decodeUtf8 = (bytes: Uint8Array): string => decoder.decode(bytes);
