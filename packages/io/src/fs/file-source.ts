import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { checkRange, hasMagic, memorySource, type ByteSource } from '../core/bytes.js';
import { checkLimit, LIMITS } from '../core/limits.js';

export interface FileSource extends ByteSource {
  /** Set when positions in the source are positions in this file. */
  readonly path?: string;
  close(): void;
}

/** Fills `into` from a position of a file, which must reach that far. */
export function readFully(fd: number, into: Uint8Array, position: number): Uint8Array {
  for (let done = 0; done < into.length;) {
    const count = readSync(fd, into, done, Math.min(into.length - done, 2 ** 30), position + done);
    if (count === 0) checkRange(position + done, position, into.length);
    done += count;
  }
  return into;
}

/** Opens a file for reading at any position. A pipe or a `.gz` file can only be read in order, so it is held in memory. */
export function openFile(path: string): FileSource {
  const fd = openSync(path, 'r');
  let kept = false;
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) return { ...memorySource(readFileSync(fd), path), close() {} };
    const source: FileSource = {
      name: path,
      path,
      size: stats.size,
      read(start, length) {
        checkRange(stats.size, start, length);
        checkLimit('memoryBytes', length, `a part of it has ${length} bytes`);
        return readFully(fd, new Uint8Array(Buffer.allocUnsafeSlow(length).buffer), start);
      },
      close: () => closeSync(fd),
    };
    if (/\.gz$/i.test(path) && hasMagic(source, '\x1f\x8b')) {
      const bytes = gunzipSync(source.read(0, source.size), { maxOutputLength: LIMITS.memoryBytes });
      return { ...memorySource(bytes, path), close() {} };
    }
    kept = true;
    return source;
  } finally {
    if (!kept) closeSync(fd);
  }
}
