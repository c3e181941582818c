// The `meta.json` of a non-tensor column. Its list comes last, so it can be read in parts and grow in place.
import { statSync } from 'node:fs';
import { concatBytes, encodeUtf8, hasMagic, type ByteSource } from '../core/bytes.js';
import { replacementCheck } from '../fs/identity.js';
import { listItems } from '../json/list.js';
import type { Key, ValuesLeaf } from '../stored/tree.js';
import { CLASSES } from './names.js';

/** An append writes over this, and nothing before it. */
export const LIST_END = ']}';

/** As Python writes it too, with or without spaces. */
const HEAD = /^\{"_type": ?"[^"]*\.NonTensorStack'>", ?"stack_dim": ?0, ?"device": ?(?:null|"\w+"), ?"data": ?(?=\[)/;

export function* listFilePieces(leaf: ValuesLeaf, key: Key): Generator<string> {
  yield `{"_type":"${CLASSES.values}","stack_dim":0,"device":null,"data":[`;
  yield* listItems(leaf, key);
  yield LIST_END;
}

/** The bytes that its list takes, if it is such a file. */
export function listRange(file: ByteSource): [number, number] | undefined {
  const head = HEAD.exec(String.fromCharCode(...file.read(0, Math.min(file.size, 200))));
  return head && hasMagic(file, LIST_END, file.size - LIST_END.length) ? [head[0].length, file.size - 1] : undefined;
}

/** Differs once the file has changed. */
export function stampOf(path: string): string {
  const { dev, ino, size, ctimeNs } = statSync(path, { bigint: true });
  return String([dev, ino, size, ctimeNs]);
}

/** A file as it is now, or as it was at `oldSize`, whatever is appended later. */
export function pinned(file: ByteSource, oldSize?: number): ByteSource {
  const check = replacementCheck(file.name);
  const size = oldSize ?? file.size;
  const body = size - LIST_END.length;
  const end = oldSize === undefined ? file.read(body, LIST_END.length) : encodeUtf8(LIST_END);
  function read(start: number, length: number): Uint8Array {
    try {
      if (start + length <= body) return file.read(start, length);
      const rest = end.subarray(Math.max(start - body, 0), start + length - body);
      return concatBytes([file.read(Math.min(start, body), length - rest.length), rest]);
    } finally {
      check();
    }
  }
  return { name: file.name, size, read };
}
