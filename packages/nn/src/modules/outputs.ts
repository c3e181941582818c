// Pairs what a function returned with the out keys, and writes it.
import { tree } from '@tensorweave/backend';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { ShapeError } from '@tensorweave/tensordict';
import type { NestedKey, TensorDict } from '@tensorweave/tensordict';
import { keysPresent, showKey, showKeys } from '../core/keys.js';

interface Writer {
  readonly label: string;
}

function lookUp(source: unknown, key: NestedKey): unknown {
  const step = (level: unknown, part: string): unknown =>
    tree.isPlainObject(level) && Object.hasOwn(level, part) ? level[part] : undefined;
  return [key].flat().reduce(step, source);
}

/** A list is matched by position, and a plain object by name, unless it is the one value for a single key. */
export function valuesFor(keys: readonly NestedKey[], result: unknown, td: TensorDict, writer: Writer): unknown[] {
  if (Array.isArray(result) && result.length === keys.length && !result.includes(undefined)) return result;
  const refuse = (problem: string): never => {
    throw new InputError(
      `${writer.label} ${problem}. ${keysPresent(td)} Return one value for each out key; "_" drops one.`,
    );
  };
  if (typeof (result as PromiseLike<unknown> | undefined)?.then === 'function') {
    throw new InputTypeError(
      `${writer.label} returned a promise, which a module cannot wait for. Await before forward.`,
    );
  }
  const isNamed = tree.isPlainObject(result) && (keys.length !== 1 || lookUp(result, keys[0]) !== undefined);
  const listed = Array.isArray(result) ? result : result === undefined ? [] : [result];
  const values = isNamed ? keys.map((key) => lookUp(result, key)) : listed;
  if (isNamed) {
    const extra = Object.keys(result).filter((name) => !keys.some((key) => [key].flat()[0] === name));
    if (extra.length > 0) refuse(`returned ${showKeys(extra)}, which outKeys lacks`);
  }
  const lacking = keys.find((_, i) => values[i] === undefined);
  const count = (): string =>
    `returned ${values.length} ${values.length === 1 ? 'value' : 'values'} for the out keys ${showKeys(keys)}`;
  if (lacking)
    refuse(`${values.length < keys.length ? `${count()}, so it has` : 'returned'} none for ${showKey(lacking)}`);
  if (values.length > keys.length) refuse(count());
  return values;
}

/** Writes all the entries, or none. */
export function writeEntries(td: TensorDict, entries: readonly [NestedKey, unknown][], writer: Writer): TensorDict {
  try {
    if (entries.length === 1) td.set(...entries[0]);
    else td.update(new Map(entries));
    return td;
  } catch (error) {
    throw error instanceof ShapeError ? new ShapeError(`${writer.label}: ${error.message}`) : error;
  }
}
