import { closeSync, fstatSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { checkRange, hasMagic, memorySource, type ByteSource } from '../core/bytes.js';
import { checkLimit, LIMITS } from '../core/limits.js';

export interface FileSource extends ByteSource {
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

function readRange(fd: number, size: number, start: number, length: number): Uint8Array {
  checkRange(size, start, length);
  checkLimit('memoryBytes', length, `a part of it has ${length} bytes`);
  return readFully(fd, new Uint8Array(Buffer.allocUnsafeSlow(length).buffer), start);
}

/** Runs `work` on an open file, and closes it. */
export function withDescriptor<T>(path: string, flags: string, work: (fd: number) => T): T {
  const fd = openSync(path, flags);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

/** A file that is opened anew for each read, for folders with more files than may be open at once. */
export function closedFile(path: string): ByteSource {
  const { size } = statSync(path);
  return {
    name: path,
    path,
    size,
    read: (start, length) => withDescriptor(path, 'r', (fd) => readRange(fd, size, start, length)),
  };
}

/** Opens a file for reading at any position. A pipe or a `.gz` file can only be read in order, so it is held in memory. */
export function openFile(path: string): FileSource {
  if (!statSync(path).isFile() || /\.gz$/i.test(path)) {
    const raw = memorySource(readFileSync(path), path);
    const unpack = (): Uint8Array => gunzipSync(raw.read(0, raw.size), { maxOutputLength: LIMITS.memoryBytes });
    return { ...(hasMagic(raw, '\x1f\x8b') ? memorySource(unpack(), path) : raw), close() {} };
  }
  const fd = openSync(path, 'r');
  const { size } = fstatSync(fd);
  return {
    name: path,
    path,
    size,
    read: (start, length) => readRange(fd, size, start, length),
    close: () => closeSync(fd),
  };
}
