import { getBOMEncoding } from '@exodus/bytes/encoding-browser.js';
import { DataError } from '@tensorweave/host/internal';
import { encodeUtf8, hasMagic, type ByteSource } from './bytes.js';
import { FileError, quote } from './errors.js';
import type { TextOptions } from './options.js';

/** Small enough that a chunk and its cell positions stay in the processor's cache. */
export const CHUNK_BYTES = 2 ** 18;

export interface TextEncoding {
  /** As the WHATWG Encoding Standard names it. */
  readonly name: string;
  /** The length of the byte-order mark. */
  readonly start: number;
  /** Set for a guess other than UTF-8. */
  readonly notice?: string;
}

export interface TextChunk {
  /** UTF-8. */
  readonly bytes: Uint8Array;
  /** The share of the file that has been read with this chunk: 1 for the last. */
  readonly progress: number;
}

const REMEDY = 'set the option "encoding", for example to windows-1250, shift_jis or utf-16le.';

/** What a byte-order mark or the option says. Otherwise UTF-8, or windows-1252 for a file that is not. */
export function encodingOf(source: ByteSource, { encoding }: TextOptions): TextEncoding {
  if (hasMagic(source, '\xff\xfe\0\0') || hasMagic(source, '\0\0\xfe\xff')) {
    throw new DataError('it is UTF-32 text. Save it as UTF-8.');
  }
  const head = source.read(0, Math.min(source.size, 4096));
  const marked = getBOMEncoding(head);
  const name = marked ?? standardName(encoding ?? 'utf-8');
  if (!marked && !encoding && head.includes(0)) throw new DataError(`it has zero bytes. If it is text, ${REMEDY}`);
  const stated = { name, start: marked ? (marked === 'utf-8' ? 3 : 2) : 0 };
  if (isValid(source, stated)) return stated;
  const line = firstBadLine(source, stated);
  if (marked || encoding) {
    throw new FileError(source.name, `a byte here is not ${name}. Retype it, or name another encoding.`, { line });
  }
  const notice = `${source.name}, line ${line}: this is not UTF-8, so the file is read as windows-1252. If letters look wrong, ${REMEDY}`;
  return { name: 'windows-1252', start: 0, notice };
}

function standardName(label: string): string {
  try {
    // Python's spellings, too.
    return new TextDecoder(label.replace(/^latin[-_]/i, 'latin').replace(/^(utf[-_]?8)[-_]sig$/i, '$1')).encoding;
  } catch {
    throw new DataError(`there is no encoding ${quote(String(label))}. Give a name such as utf-8 or windows-1250.`);
  }
}

function isValid(source: ByteSource, encoding: TextEncoding): boolean {
  // Node's check is quicker, since it makes no string.
  const isUtf8 = encoding.name === 'utf-8' && globalThis.process?.getBuiltinModule?.('node:buffer')?.isUtf8;
  try {
    if (!isUtf8) for (const pieces = textPieces(source, encoding); !pieces.next().done;);
    else for (const { bytes } of rawChunks(source, encoding.start)) if (!isUtf8(bytes)) return false;
    return true;
  } catch (error) {
    if ((error as Error).name !== 'TypeError') throw error;
    return false;
  }
}

function firstBadLine(source: ByteSource, encoding: TextEncoding): number {
  let line = 1;
  for (const { text } of textPieces(source, encoding, false)) {
    const [good, ...rest] = text.split('\ufffd', 2);
    line += good.split(good.includes('\n') ? '\n' : '\r').length - 1;
    if (rest.length > 0) break;
  }
  return line;
}

/** The text in pieces. An empty file gives one empty piece. */
export function* textPieces(
  source: ByteSource,
  { name, start }: TextEncoding,
  fatal = true,
): Generator<{ text: string; progress: number }> {
  const decoder = new TextDecoder(name, { fatal, ignoreBOM: true });
  // Node decodes UTF-8 several times as fast without `stream`, but Node 20 then takes windows-1252 for Latin-1.
  const stream = name !== 'utf-8';
  for (const { bytes, progress } of rawChunks(source, start)) {
    yield { text: decoder.decode(bytes, { stream }) + (progress === 1 ? decoder.decode() : ''), progress };
  }
}

/** The text in pieces of UTF-8, each of whole characters. */
export function* utf8Chunks(source: ByteSource, encoding: TextEncoding): Generator<TextChunk> {
  if (encoding.name === 'utf-8') return yield* rawChunks(source, encoding.start);
  for (const { text, progress } of textPieces(source, encoding)) yield { bytes: encodeUtf8(text), progress };
}

/** Cuts where no character of UTF-8 is cut. */
function* rawChunks(source: ByteSource, start: number): Generator<TextChunk> {
  do {
    let bytes = source.read(start, Math.min(CHUNK_BYTES, source.size - start));
    const last = start + bytes.length === source.size;
    if (!last) {
      let end = bytes.length - 1;
      while (end > bytes.length - 4 && (bytes[end] & 0xc0) === 0x80) end--;
      bytes = bytes.subarray(0, end);
    }
    start += bytes.length;
    yield { bytes, progress: last ? 1 : start / source.size };
  } while (start < source.size);
}
