import { DataError, isList } from '@tensorweave/host/internal';
import { decodeUtf8 } from '../core/bytes.js';
import { messageOf } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { JsonParser, type Json } from './parser.js';

/** Parses a format's metadata. `what` names it in errors. */
export function parseJsonBytes(bytes: Uint8Array, what: string): Json {
  try {
    const parser = new JsonParser([decodeUtf8(bytes)].values());
    const value = parser.value();
    if (parser.peek() !== '') throw parser.unexpected('the end');
    return value;
  } catch (cause) {
    throw new DataError(`${what} is damaged: ${messageOf(cause)}`, { cause });
  }
}

export function parseJsonObject(bytes: Uint8Array, what: string): Map<string, Json> {
  return asObject(parseJsonBytes(bytes, what), what);
}

export function asObject(value: Json | undefined, what: string): Map<string, Json> {
  if (value instanceof Map) return value;
  throw new DataError(`${what} is damaged: an object is missing from it.`);
}

/** Plain objects and arrays, as users expect of non-tensor data. Only integers beyond 2^53 stay bigints. */
export function toPlain(value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (isList(value)) return Array.from(value, toPlain);
  const fields: [string, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(fields.map(([name, field]) => [name, toPlain(field)]));
}

/** Strict JSON, with bigints as digits, Maps as objects and `null` for NaN. Throws on what it would have to drop. */
export function stringifyJson(value: unknown, levelsLeft = 2 * LIMITS.depth): string {
  if (levelsLeft < 0) throw new DataError('JSON cannot hold a value that is nested this deep, or holds itself.');
  if (typeof value === 'bigint') return String(value);
  // Too large for any float, so that every parser reads it back as infinity.
  if (value === Infinity || value === -Infinity) return value > 0 ? '1e999' : '-1e999';
  if (typeof value === 'function' || typeof value === 'symbol')
    throw new DataError(`JSON cannot hold a ${typeof value}.`);
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return JSON.stringify(value ?? null);
  if (isList(value)) {
    return `[${Array.from(value as unknown[], (item) => stringifyJson(item, levelsLeft - 1)).join()}]`;
  }
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (tag !== 'Map' && tag !== 'Object') throw new DataError(`JSON cannot hold a ${tag}.`);
  const fields = tag === 'Map' ? [...(value as Map<unknown, unknown>)] : Object.entries(value);
  return `{${fields.map(([name, field]) => `${JSON.stringify(String(name))}:${stringifyJson(field, levelsLeft - 1)}`).join()}}`;
}
