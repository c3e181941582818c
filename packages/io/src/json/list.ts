// A column as one JSON list, which is how Python's tensordict stores it, written and read a part at a time.
import { DataError } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { messageOf, partError, showKey } from '../core/errors.js';
import { checkLimit, LIMITS } from '../core/limits.js';
import { fits } from '../stored/batch-size.js';
import { valueBlocks, type ValueSource } from '../stored/lazy-values.js';
import type { Key, ValuesLeaf } from '../stored/tree.js';
import { JsonParser } from './parser.js';
import { stringifyJson, toPlain } from './values.js';

/** A list of up to this many bytes is read on opening. */
export const SMALL_LIST_BYTES = 2 ** 16;
const PIECE_BYTES = 2 ** 16;

function itemText(value: unknown): string {
  const text = stringifyJson(value, LIMITS.depth - 2);
  checkLimit('jsonBytes', text.length, `as JSON a value has ${text.length} bytes`);
  return text;
}

const isShortText = (value: unknown): boolean => value === null || (typeof value === 'string' && value.length < 4096);

/** What stands between the brackets, in pieces. */
export function* listItems(leaf: ValuesLeaf, key: Key): Generator<string> {
  let comma = '';
  for (const block of valueBlocks(leaf)) {
    let text: string;
    try {
      text = block.every(isShortText) ? JSON.stringify(block).slice(1, -1) : Array.from(block, itemText).join();
    } catch (cause) {
      throw partError(showKey(key), cause);
    }
    yield comma + text;
    comma = ',';
  }
}

/** Every byte is read, and in order, since that is when an archive checks its checksum. */
function* textOf(source: ByteSource, start: number, stop: number): Generator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  for (let at = 0; at < source.size; at += PIECE_BYTES) {
    const bytes = source.read(at, Math.min(PIECE_BYTES, source.size - at));
    yield decoder.decode(bytes.subarray(Math.max(start - at, 0), Math.max(stop - at, 0)), { stream: true });
  }
  yield decoder.decode();
}

/** The rows of the list that takes the bytes in `range`, which must have `shape`. `what` names it in errors. */
export function listSource(
  source: ByteSource,
  range: readonly [number, number],
  shape: readonly number[],
  what: string,
  toRow = (value: unknown): unknown => value,
): ValueSource {
  const inner = shape.slice(1);
  let parser: JsonParser;
  let row = Infinity;

  function next(): unknown {
    const value = toRow(toPlain(parser.value()));
    const isLast = ++row === shape[0];
    if (parser.continues(']') === isLast || !fits(value, inner))
      throw new DataError(`its values do not fit the batch size [${shape.join(', ')}].`);
    if (isLast && parser.peek() !== '') throw parser.unexpected('the end');
    return value;
  }

  function read(start: number, stop: number): unknown[] {
    try {
      if (start < row) {
        [parser, row] = [new JsonParser(textOf(source, ...range)), 0];
        if (!parser.accept('[')) throw parser.unexpected('a list');
      }
      while (row < start) next();
      return Array.from({ length: stop - start }, next);
    } catch (cause) {
      row = Infinity;
      throw new DataError(`${what} cannot be read: ${messageOf(cause)}`, { cause });
    }
  }
  return { shape, read };
}
