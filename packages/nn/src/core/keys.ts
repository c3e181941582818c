import { InputTypeError } from '@tensorweave/host/internal';
import { isNestedKey, isTensorCollection, KeyError, unravelKey, unravelKeyToTuple } from '@tensorweave/tensordict';
import type { NestedKey, TensorDict } from '@tensorweave/tensordict';
import { showKey as showPath, startsWith } from '@tensorweave/tensordict/internal';
import { describe } from './describe.js';

/** Keys in order, or the key to read for each named argument. */
export type InKeys = readonly NestedKey[] | Readonly<Record<string, NestedKey>>;

/** The out key that drops a value. */
export const IGNORED = '_';

const KEYS_SHOWN = 20;

export const showKey = (key: NestedKey): string => showPath([key].flat());

export function showKeys(keys: readonly NestedKey[]): string {
  const more = keys.length > KEYS_SHOWN ? ` and ${keys.length - KEYS_SHOWN} more` : '';
  return `[${keys.slice(0, KEYS_SHOWN).map(showKey).join(', ')}]${more}`;
}

/** The keys of all entries that are not levels. */
export function leafKeys(td: TensorDict): NestedKey[] {
  return td.keys({ includeNested: true, leavesOnly: true, isLeaf: (entry) => !isTensorCollection(entry) });
}

export const keysPresent = (td: TensorDict): string => `The keys present are ${showKeys(leafKeys(td))}.`;

export function missingKey(reader: string, key: NestedKey, td: TensorDict): KeyError {
  return new KeyError(
    `${reader} needs the key ${showKey(key)}, which is missing. ${keysPresent(td)} Set it first, or correct the key.`,
  );
}

/** A checked list in the plainest spelling. */
export function keyList(label: string, keys: unknown): NestedKey[] {
  if (Array.isArray(keys) && keys.every(isNestedKey)) return keys.map(unravelKey);
  throw new InputTypeError(`${label} must be a list of keys, such as ['x', ['next', 'x']], but got ${describe(keys)}.`);
}

/** The keys, and their names if they have any. */
export function readInKeys(label: string, inKeys: InKeys): { keys: NestedKey[]; names?: string[] } {
  if (typeof inKeys !== 'object' || inKeys === null || Array.isArray(inKeys)) return { keys: keyList(label, inKeys) };
  return { keys: keyList(label, Object.values(inKeys)), names: Object.keys(inKeys) };
}

/** Whether `inner` is `outer`, or lies below it. */
export function contains(outer: NestedKey, inner: NestedKey): boolean {
  return startsWith(unravelKeyToTuple(inner), unravelKeyToTuple(outer));
}

/** Whether writing one of the keys can change what is read at the other. */
export const overlap = (a: NestedKey, b: NestedKey): boolean => contains(a, b) || contains(b, a);

export function uniqueKeys(keys: readonly NestedKey[]): NestedKey[] {
  return [...new Map(keys.map((key) => [showKey(key), key])).values()];
}

export const lastPart = (key: NestedKey): string => (typeof key === 'string' ? key : key[key.length - 1]);

/** The key beside `key` whose name ends with `suffix`. */
export function suffixed(key: NestedKey, suffix: string): NestedKey {
  return typeof key === 'string' ? key + suffix : key.with(-1, lastPart(key) + suffix);
}
