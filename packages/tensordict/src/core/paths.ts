import { startsWith } from '@tensorweave/host/internal';
import { describe, KeyError } from './errors.js';

/** A key of one level, or the keys that lead to a nested entry. */
export type NestedKey = string | readonly string[];

/** A nested key whose parts may be arrays themselves. */
export type RavelledKey = string | readonly RavelledKey[];

export type Path = readonly string[];

/** What `flattenKeys` and `stateDict` put between the parts of a nested key. */
export const KEY_SEPARATOR = '.';

/** The deepest nesting of levels, and of arrays, that is accepted. */
export const MAX_DEPTH = 100;

function collectParts(key: unknown, parts: string[], depth: number): boolean {
  if (typeof key === 'string') return parts.push(key) <= MAX_DEPTH;
  if (!Array.isArray(key) || key.length === 0 || depth > MAX_DEPTH) return false;
  for (const part of key) if (!collectParts(part, parts, depth + 1)) return false;
  return true;
}

/** Whether the value is a string, or an array of one or more such keys. */
export function isNestedKey(key: unknown): key is NestedKey {
  return collectParts(key, [], 0);
}

/** The parts of a key, as one flat array. */
export function unravelKeyToTuple(key: RavelledKey): string[] {
  return toPath(key);
}

export function toPath(key: unknown): string[] {
  const parts: string[] = [];
  if (collectParts(key, parts, 0)) return parts;
  throw new KeyError(`A key is a string, or an array of 1 to ${MAX_DEPTH} strings; got ${describe(key)}.`);
}

export function toKey(path: Path): string | string[] {
  return path.length === 1 ? path[0] : (path as string[]);
}

/** The plainest spelling of a key: `['a']` is `'a'`, and `['a', ['b']]` is `['a', 'b']`. */
export function unravelKey(key: RavelledKey): string | string[] {
  return toKey(toPath(key));
}

/** `unravelKey` of each key. */
export function unravelKeyList(keys: readonly RavelledKey[]): (string | string[])[] {
  return keys.map(unravelKey);
}

export function isPrefix(prefix: Path, path: Path): boolean {
  return startsWith(path, prefix);
}

/** Paths by their first part: `true` takes the whole entry, and a list the paths below it. */
export function groupPaths(paths: readonly Path[]): Map<string, true | Path[]> {
  const groups = new Map<string, true | Path[]>();
  for (const [head, ...rest] of paths) {
    const group = groups.get(head) ?? [];
    if (group !== true) group.push(rest);
    groups.set(head, rest.length === 0 || group);
  }
  return groups;
}
