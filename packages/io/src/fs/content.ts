// Writes bytes and text to files, in place.
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { encodeUtf8 } from '../core/bytes.js';

/** What a file is made of: one piece, or pieces in order. */
export type Content = string | Uint8Array | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

export async function* piecesOf(content: Content): AsyncGenerator<Uint8Array> {
  for await (const piece of typeof content === 'string' || ArrayBuffer.isView(content) ? [content] : content) {
    yield typeof piece === 'string' ? encodeUtf8(piece) : piece;
  }
}

export function writeFully(fd: number, bytes: Uint8Array, position: number | null = null): void {
  for (let done = 0; done < bytes.length;) {
    done += fs.writeSync(
      fd,
      bytes,
      done,
      Math.min(bytes.length - done, 2 ** 30),
      position === null ? null : position + done,
    );
  }
}

/** Writes a file in place, making its folder. For use inside what `replaceFile` and `replaceFolder` stage. */
export async function writeContent(path: string, content: Content, flags = 'w'): Promise<void> {
  fs.mkdirSync(dirname(path), { recursive: true });
  const fd = fs.openSync(path, flags);
  try {
    for await (const bytes of piecesOf(content)) writeFully(fd, bytes);
  } finally {
    fs.closeSync(fd);
  }
}
