// Finding entries by path, and reading them as a user sees them.
import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { NonTensorDataBase } from '../leaves/non-tensor.js';
import { isExact, type NumericLeaf, stampsOf, tensorOf, valuesOf } from '../leaves/numeric.js';
import { ArrayStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { describeEntry, type Entry, isNumeric, numbersOf } from './entries.js';
import { missingKey, showKey } from './errors.js';
import { wrapperOf, type RawEntry, toRaw } from './wrapper.js';
import { denseLevels, LazyNode } from './lazy-node.js';
import { DictNode } from './node.js';
import { isTensor, scoped, transient } from './ownership.js';
import { KEY_SEPARATOR, type Path } from './paths.js';
import type { Shape } from './shapes.js';

/** The deepest level that exists on the way to the last key of a path, and how many keys led there. */
export function descend(root: DictNode, path: Path): [level: DictNode, depth: number] {
  let [level, depth] = [root, 0];
  for (; depth < path.length - 1; depth++) {
    const next = level.peek(path[depth]);
    if (!(next instanceof DictNode)) break;
    level = next;
  }
  return [level, depth];
}

/** The level that holds the entry, or undefined if there is no such entry. */
export function findHolder(root: DictNode, path: Path): DictNode | undefined {
  let level: Entry | undefined = root;
  for (let depth = 0; depth < path.length - 1 && level instanceof DictNode; depth++) level = level.peek(path[depth]);
  return level instanceof DictNode && level.peek(path[path.length - 1]) !== undefined ? level : undefined;
}

export function requireHolder(root: DictNode, path: Path): DictNode {
  const holder = findHolder(root, path);
  if (holder) return holder;
  const [level, depth] = descend(root, path);
  throw missingKey(path, level.keys(), depth);
}

export function requireEntry(root: DictNode, path: Path): Entry {
  return requireHolder(root, path).entry(path[path.length - 1])!;
}

export function wrongKind(path: Path, entry: Entry, wanted: string): Error {
  return new InputTypeError(`${showKey(path)} is ${describeEntry(entry)}, but ${wanted} is needed.`);
}

export function requireNumbers(root: DictNode, path: Path): NumericLeaf {
  const entry = requireEntry(root, path);
  const numbers = numbersOf(entry);
  if (!numbers) throw wrongKind(path, entry, 'a tensor');
  return numbers;
}

/** What `get` gives: a lent tensor or tensordict, or non-tensor values. */
export function lendValue(holder: DictNode, key: string): unknown {
  const sample = holder.peek(key);
  if (isNumeric(sample) && (holder.isLazy || !isTensor(sample))) {
    return lendMade(holder, key, key, () => holder.entry(key) as NumericLeaf);
  }
  const entry = holder.entry(key);
  if (entry === undefined || isTensor(entry)) return entry;
  if (entry instanceof DictNode) return wrapperOf(entry);
  return entry instanceof UnbatchedTensor ? entry.data : (entry as NonTensorDataBase).toList();
}

/** Lends, under `name`, the tensor of a leaf that is made from the stored leaves of `key`. */
export function lendMade(holder: DictNode, key: string, name: string, make: () => NumericLeaf): tf.Tensor {
  const stored = denseLevels(holder).map((level) => level.entry(key) as NumericLeaf);
  return holder.lend(name, stampsOf(stored), () => scoped(() => tensorOf(make(), [key])));
}

/** The entry as it is stored. A lazy stack lends a tensor, or gives a copy of what no tensor can hold exactly. */
export function lendRaw(holder: DictNode, key: string): RawEntry {
  if (!holder.isLazy || !isNumeric(holder.peek(key))) return toRaw(holder.entry(key)!);
  if (!denseLevels(holder).some((level) => isExact(level.peek(key) as NumericLeaf)))
    return lendValue(holder, key) as tf.Tensor;
  const { data, shape, dtype } = transient(() => valuesOf(holder.entry(key) as NumericLeaf, [key]));
  return new ArrayStorage(data, shape, dtype);
}

/** An entry and where it is. `sample` is what `peek` gives. */
export interface Place {
  holder: DictNode;
  key: string;
  path: Path;
  sample: Entry;
}

/** Every entry at every depth, each level before those below it. */
export function placesIn(root: DictNode, prefix: Path = [], found: Place[] = []): Place[] {
  for (const key of root.keys()) {
    const place = { holder: root, key, path: [...prefix, key], sample: root.peek(key)! };
    found.push(place);
    if (place.sample instanceof DictNode) placesIn(place.sample, place.path, found);
  }
  return found;
}

/** Sorts by the keys as `flattenKeys` would spell them. */
export function sortByPath<T extends { path: Path }>(items: readonly T[]): T[] {
  const text = ({ path }: T): string => path.join(KEY_SEPARATOR);
  return items.toSorted((a, b) => Number(text(a) > text(b)) - Number(text(a) < text(b)));
}

/** The batched tensors at every depth, stacked if the level is lazy. */
export function numericLeaves(root: DictNode): { path: Path; leaf: NumericLeaf }[] {
  return placesIn(root)
    .filter(({ sample }) => isNumeric(sample))
    .map(({ holder, key, path }) => ({ path, leaf: holder.entry(key) as NumericLeaf }));
}

/** Every tensor and storage that is held, as it is held: a lazy stack gives those of each member. */
export function heldLeaves(root: DictNode): NumericLeaf[] {
  return denseLevels(root).flatMap((level) =>
    level.keys().flatMap((key) => {
      const entry = level.entry(key);
      return entry instanceof DictNode ? heldLeaves(entry) : (numbersOf(entry) ?? []);
    }),
  );
}

/** The shape of an entry without reading it. A dim that differs between the members of a stack is -1. */
export function shapeAt(holder: DictNode, key: string): Shape {
  const sample = holder.peek(key)!;
  if (sample instanceof NonTensorDataBase) return holder.batchSize;
  if (sample instanceof UnbatchedTensor) return sample.shape;
  if (!(holder instanceof LazyNode)) return sample instanceof DictNode ? sample.batchSize : sample.shape;
  const shapes = holder.members.map((member) => shapeAt(member, key));
  const longest = shapes.reduce((a, b) => (b.length > a.length ? b : a));
  return longest
    .map((size, dim) => (shapes.every((shape) => shape[dim] === size) ? size : -1))
    .toSpliced(holder.stackDim, 0, shapes.length);
}

/** Whether there is no tensor and no non-tensor data at any depth. */
export function isEmptyNode(node: DictNode): boolean {
  return placesIn(node).every(({ sample }) => sample instanceof DictNode);
}
