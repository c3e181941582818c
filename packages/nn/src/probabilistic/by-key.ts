import { tree } from '@tensorweave/backend';
import { unravelKey } from '@tensorweave/tensordict';
import type { NestedKey } from '@tensorweave/tensordict';
import { showKey } from '../core/keys.js';

/** Values by key: nested objects, or a Map from nested keys. */
export type ByKey<Value> = { readonly [key: string]: Value | ByKey<Value> } | ReadonlyMap<NestedKey, Value>;

export function entriesOf<Value>(source: ByKey<Value>, above: string[] = []): [NestedKey, Value][] {
  if (source instanceof Map) return Array.from(source, ([key, value]) => [unravelKey([...above, key]), value]);
  return Object.entries(source).flatMap(([name, value]): [NestedKey, Value][] =>
    tree.isPlainObject(value)
      ? entriesOf(value as ByKey<Value>, [...above, name])
      : [[unravelKey([...above, name]), value as Value]],
  );
}

export function lookUp<Value>(source: object | undefined, key: NestedKey): Value | undefined {
  if (source instanceof Map) return entriesOf<Value>(source).find(([own]) => showKey(own) === showKey(key))?.[1];
  return [key].flat().reduce((level: unknown, part) => (level as Record<string, unknown>)?.[part], source) as Value;
}
