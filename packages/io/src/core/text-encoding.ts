import { decodeUtf8, encodeUtf8, hasMagic, type ByteSource } from './bytes.js';

/** Small enough that a chunk and its cell positions stay in the processor's cache. */
const CHUNK_BYTES = 2 ** 18;

export interface TextEncoding {
  readonly name: 'utf-8' | 'utf-16le' | 'utf-16be' | 'windows-1252';
  /** The length of the byte-order mark. */
  readonly start: number;
}

export interface TextChunk {
  /** UTF-8, in whole characters. */
  readonly bytes: Uint8Array;
  /** The share of the file that has been read with this chunk: 1 for the last. */
  readonly progress: number;
}

/** By byte-order mark, else UTF-8 if the whole file is valid, else windows-1252. */
export function detectEncoding(source: ByteSource): TextEncoding {
  if (hasMagic(source, '\xff\xfe\0\0') || hasMagic(source, '\0\0\xfe\xff')) {
    throw new Error('it is UTF-32 text. Save it as UTF-8.');
  }
  if (hasMagic(source, '\xff\xfe')) return { name: 'utf-16le', start: 2 };
  if (hasMagic(source, '\xfe\xff')) return { name: 'utf-16be', start: 2 };
  if (source.read(0, Math.min(source.size, 4096)).includes(0)) {
    throw new Error('it has zero bytes, so it is binary, or UTF-16 without a byte-order mark. Save it as UTF-8 text.');
  }
  const utf8: TextEncoding = { name: 'utf-8', start: hasMagic(source, '\xef\xbb\xbf') ? 3 : 0 };
  for (const { bytes } of utf8Chunks(source, utf8)) {
    try {
      decodeUtf8(bytes);
    } catch {
      if (utf8.start > 0) throw new Error('it is marked as UTF-8, but some of its bytes are not. Save it again.');
      return { name: 'windows-1252', start: 0 };
    }
  }
  return utf8;
}

/** The text in pieces. An empty file gives one empty piece. */
export function* utf8Chunks(source: ByteSource, { name, start }: TextEncoding): Generator<TextChunk> {
  const decoder = name === 'utf-8' ? undefined : new TextDecoder(name, { fatal: true, ignoreBOM: true });
  do {
    let bytes = source.read(start, Math.min(CHUNK_BYTES, source.size - start));
    const last = start + bytes.length === source.size;
    if (!decoder && !last) {
      let end = bytes.length - 1;
      while (end > bytes.length - 4 && (bytes[end] & 0xc0) === 0x80) end--;
      bytes = bytes.subarray(0, end);
    }
    start += bytes.length;
    // Without `stream`, Node 20 decodes windows-1252 as Latin-1.
    if (decoder) bytes = encodeUtf8(decoder.decode(bytes, { stream: true }) + (last ? decoder.decode() : ''));
    yield { bytes, progress: last ? 1 : start / source.size };
  } while (start < source.size);
}
