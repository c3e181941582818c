// Entries as values that the caller owns.
import { type Entry, isNumeric, numbersOf, shareEntry } from './entries.js';
import { wrapperOf } from './wrapper.js';
import { DictNode } from './node.js';
import { isTensor } from './ownership.js';
import type { Path } from './paths.js';
import type { NonTensorDataBase } from '../leaves/non-tensor.js';
import { tensorOf } from '../leaves/numeric.js';

/** An entry as a value that is the caller's. Call it inside `scoped`, and pass its result through `toValue`. */
export function detachedEntry(entry: Entry, path: Path): Entry {
  const numbers = numbersOf(entry);
  if (!numbers) return shareEntry(entry);
  return isTensor(numbers) ? shareEntry(numbers) : tensorOf(numbers, path);
}

export function toValue(entry: Entry): unknown {
  if (entry instanceof DictNode) return wrapperOf(entry);
  return isNumeric(entry) ? entry : (entry as NonTensorDataBase).toList();
}
