// Finds the messages of an Arrow file or stream. The library takes damage for the end of the data, or never returns.
import { DataError } from '@tensorweave/host/internal';
import { Message, type Schema } from 'apache-arrow';
import { Footer } from 'apache-arrow/ipc/metadata/file';
import { checkRange, hasMagic, viewOf, type ByteSource } from '../core/bytes.js';
import { asDamage, partError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { checkFooter, checkMessage, type SchemaFacts } from './metadata.js';
import { decodeSchema } from './stand-ins.js';

const MAGIC = 'ARROW1';
const CONTINUATION = '\xff\xff\xff\xff';

export interface Frame {
  readonly kind: number;
  readonly header: Uint8Array;
  readonly schema?: SchemaFacts;
  /** The range of its body. */
  readonly start: number;
  readonly end: number;
}

export interface Contents {
  readonly schema: Schema;
  readonly isBigEndian: boolean;
  /** Dictionaries and record batches, in the order in which they apply. */
  readonly frames: readonly Frame[];
}

const int32At = (source: ByteSource, at: number): number => viewOf(source.read(at, 4)).getInt32(0, true);

function checked<T>(source: ByteSource, at: number, length: number, check: (bytes: Uint8Array) => T): [Uint8Array, T] {
  checkLimit('jsonBytes', length, `its metadata at byte ${at} has ${length} bytes`);
  try {
    const bytes = source.read(at, length);
    return [bytes, check(bytes)];
  } catch (cause) {
    throw asDamage(cause, `its metadata at byte ${at}`);
  }
}

/** Before Arrow 0.15 a message had no marker. */
function frameAt(source: ByteSource, at: number): Frame {
  const first = at + (hasMagic(source, CONTINUATION, at) ? 8 : 4);
  const length = int32At(source, first - 4);
  const [header, { kind, bodyBytes, schema }] = checked(source, first, length, checkMessage);
  const start = first + length;
  checkRange(source.size, start, bodyBytes);
  return { kind, header, schema, start, end: start + bodyBytes };
}

/** The messages of a stream up to the byte `end`. */
export function streamContents(stream: ByteSource, end: number): Contents {
  const marker = hasMagic(stream, CONTINUATION) ? CONTINUATION : '';
  const all: Frame[] = [];
  for (let at = 0; at !== end || at === 0; at = all[all.length - 1].end) {
    const frame = hasMagic(stream, marker, at) && int32At(stream, at + marker.length) > 0 && frameAt(stream, at);
    if (!frame || (at === 0) !== (frame.schema !== undefined))
      throw new DataError(`the Arrow stream is damaged at byte ${at}, or a second one follows there.`);
    all.push(frame);
  }
  const [{ header, schema }, ...frames] = all;
  const facts = schema as SchemaFacts;
  const decode = (bytes: Uint8Array): Schema => Message.decode(bytes).header() as Schema;
  return { schema: decodeSchema(header, facts, decode), isBigEndian: facts.isBigEndian, frames };
}

function fileContents(file: ByteSource): Contents {
  const footerEnd = file.size - MAGIC.length - 4;
  const length = int32At(file, footerEnd);
  const [footer, { schema, blocks }] = checked(file, footerEnd - length, length, checkFooter);
  const frames = blocks.map(({ offset, kind, name }) => {
    try {
      const frame = frameAt(file, offset);
      if (frame.kind !== kind) throw new DataError('it is another kind of message.');
      return frame;
    } catch (cause) {
      throw partError(`${name} is damaged`, cause);
    }
  });
  const decode = (bytes: Uint8Array): Schema => Footer.decode(bytes).schema;
  return { schema: decodeSchema(footer, schema, decode), isBigEndian: schema.isBigEndian, frames };
}

export function contentsOf(source: ByteSource): Contents {
  const isFile = hasMagic(source, MAGIC);
  const end = isFile ? MAGIC : `${hasMagic(source, CONTINUATION) ? CONTINUATION : ''}\0\0\0\0`;
  if (source.size <= 2 * end.length || !hasMagic(source, end, source.size - end.length))
    throw new DataError('the end of the Arrow data is missing, so it is cut off.');
  return isFile ? fileContents(source) : streamContents(source, source.size - end.length);
}
