// Walks the messages of an Arrow file or stream before the library does, which takes damage for the end of the data,
// or never returns from it.
import { checkRange, hasMagic, viewOf, type ByteSource } from '../core/bytes.js';
import { asDamage, partError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { checkFooter, checkMessage } from './metadata.js';

const MAGIC = 'ARROW1';
const CONTINUATION = '\xff\xff\xff\xff';
const END = `${CONTINUATION}\0\0\0\0`;

const int32At = (source: ByteSource, at: number): number => viewOf(source.read(at, 4)).getInt32(0, true);

function checked<T>(source: ByteSource, at: number, length: number, check: (bytes: Uint8Array) => T): T {
  checkLimit('jsonBytes', length, `its metadata at byte ${at} has ${length} bytes`);
  try {
    return check(source.read(at, length));
  } catch (cause) {
    throw asDamage(cause, `its metadata at byte ${at}`);
  }
}

/** The kind of the message at `at`, and where it ends. Before Arrow 0.15 a message had no marker. */
function messageAt(source: ByteSource, at: number): { kind: number; end: number } {
  const start = at + (hasMagic(source, CONTINUATION, at) ? 8 : 4);
  const length = int32At(source, start - 4);
  const { kind, bodyBytes } = checked(source, start, length, checkMessage);
  checkRange(source.size, start + length, bodyBytes);
  return { kind, end: start + length + bodyBytes };
}

/** Checks the messages of a stream up to the byte `end`. */
export function checkStream(stream: ByteSource, end: number): void {
  for (let at = 0; at !== end; at = messageAt(stream, at).end) {
    if (hasMagic(stream, CONTINUATION, at) && int32At(stream, at + 4) > 0) continue;
    throw new Error(`the Arrow stream is damaged at byte ${at}, or a second one follows there.`);
  }
}

function checkFile(file: ByteSource): void {
  const footerEnd = file.size - MAGIC.length - 4;
  const length = int32At(file, footerEnd);
  for (const { offset, kind, name } of checked(file, footerEnd - length, length, checkFooter)) {
    try {
      if (messageAt(file, offset).kind !== kind) throw new Error('it is another kind of message.');
    } catch (cause) {
      throw partError(`${name} is damaged`, cause);
    }
  }
}

export function checkFraming(source: ByteSource): void {
  const isFile = hasMagic(source, MAGIC);
  const isWhole = isFile
    ? source.size > 2 * MAGIC.length && hasMagic(source, MAGIC, source.size - MAGIC.length)
    : hasMagic(source, END, source.size - END.length);
  if (!isWhole) throw new Error('the end of the Arrow data is missing, so it is cut off.');
  if (isFile) checkFile(source);
  else checkStream(source, source.size - END.length);
}
