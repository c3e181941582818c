// Turns what a user passes into entries with handles of their own.
import type { tf } from '@tensorweave/backend';
import { castArray, type HostArray, type HostDType } from '@tensorweave/host';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { BufferStorage } from '../leaves/buffer.js';
import { type StoredArray, tensorOver } from '../leaves/memory.js';
import { leadingShape, unnest } from '../leaves/nested-lists.js';
import { NonTensorData, NonTensorDataBase, NonTensorStack } from '../leaves/non-tensor.js';
import { leafOver, valuesOf } from '../leaves/numeric.js';
import { LeafStorage, storedTypeOf } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { isPlainObject } from './arguments.js';
import { DenseNode } from './dense-node.js';
import { type Entry, isFreed, isNumeric, type Leaf, shareEntry } from './entries.js';
import { describe, disposed, KeyError, ShapeError, showKey } from './errors.js';
import { isWrapper, NODE } from './wrapper.js';
import { type Batch, fitEntry, resize, writeNames } from './fit.js';
import { DictNode } from './node.js';
import { isTensor } from './ownership.js';
import { MAX_DEPTH, type Path, toPath } from './paths.js';
import type { Shape } from './shapes.js';

export const NO_BATCH: Batch = { batchSize: [], names: [] };

export interface Conversion {
  /** The level that is being written, which cannot be put inside itself. */
  target?: DictNode;
  /** Keep numbers as float64, because they are about to be cast to the type of an existing leaf. */
  exact?: boolean;
  /** The objects that are being converted, outermost first. */
  enclosing?: unknown[];
}

export function isTypedArray(value: unknown): value is StoredArray {
  return ArrayBuffer.isView(value) && 'length' in value;
}

export function isSource(value: unknown): value is Record<string, unknown> | Map<unknown, unknown> {
  return isPlainObject(value) || value instanceof Map;
}

function cycle(path: Path): Error {
  return new InputTypeError(`Cannot set ${showKey(path)}: the value contains itself, which is a cycle. Store a clone.`);
}

/** float32, as by `tf.tensor`; but an id or a timestamp that this would round keeps its digits in float64. */
function numbersToLeaf(data: Float64Array, shape: Shape, exact = false): Leaf {
  const loses = (value: number): boolean => Math.fround(value) !== value && Number.isSafeInteger(value);
  if (exact || data.some(loses)) return new BufferStorage(data, shape, 'float64');
  return tensorOver(new Float32Array(data), shape, 'float32');
}

/** The kinds of item in nested arrays: what `typeof` gives, `tensor` or `gap`. */
function kindsIn(list: unknown, path: Path, depth = 0, seen = new Set<string>()): Set<string> {
  if (depth > MAX_DEPTH) throw new ShapeError(`${showKey(path)} has a cycle, or over ${MAX_DEPTH} levels of arrays.`);
  if (Array.isArray(list) || isTypedArray(list)) for (const item of list) kindsIn(item, path, depth + 1, seen);
  else if (isTensor(list) || isWrapper(list)) seen.add('tensor');
  else seen.add(list === null || list === undefined ? 'gap' : typeof list);
  return seen;
}

function arrayToLeaf(list: readonly unknown[], path: Path, exact: boolean): Leaf {
  const kinds = kindsIn(list, path);
  if (kinds.has('tensor')) {
    throw new InputTypeError(`Cannot set ${showKey(path)} to an array of tensors or tensordicts. Stack them first.`);
  }
  const hasGaps = kinds.delete('gap');
  const isNumeric = [...kinds].every((kind) => kind === 'number' || kind === 'boolean' || kind === 'bigint');
  if (!isNumeric || (hasGaps && kinds.size === 0)) return new NonTensorStack(list);
  if (hasGaps) {
    throw new InputTypeError(`${showKey(path)} has null or undefined among its numbers. Use NaN for a missing value.`);
  }
  const shape = leadingShape(list);
  const items = unnest(list, shape);
  if (!items || items.some((item) => typeof item === 'object')) {
    throw new ShapeError(
      `${showKey(path)} has rows of different lengths. Pad them, use lazyStack, or wrap them in NonTensorStack.`,
    );
  }
  return scalarsToLeaf(items as (number | boolean | bigint)[], shape, kinds, path, exact);
}

function scalarsToLeaf(
  items: readonly (number | boolean | bigint)[],
  shape: Shape,
  kinds: ReadonlySet<string>,
  path: Path,
  exact: boolean,
): Leaf {
  if (kinds.has('bigint')) {
    const misfit = items.find((item) => Number(item) % 1 !== 0 || BigInt.asIntN(64, BigInt(item)) !== BigInt(item));
    if (misfit !== undefined)
      throw new InputRangeError(`${showKey(path)} has bigints, but int64 cannot hold ${misfit}.`);
    return new BufferStorage(BigInt64Array.from(items, BigInt), shape, 'int64');
  }
  const data = new Float64Array(items as number[]);
  if (kinds.has('number') || kinds.size === 0) return numbersToLeaf(data, shape, exact);
  const flags = castArray({ dtype: 'float64', shape, data }, 'bool');
  return exact ? BufferStorage.over(flags) : leafOver(flags);
}

/** A copy of an array's data, as a tensor if one can hold it exactly. */
export function hostArrayToLeaf({ dtype, shape, data }: HostArray): Leaf {
  // Not data.slice(): a Node Buffer would share its memory.
  const copy = Uint8Array.prototype.slice.call(data) as StoredArray;
  return leafOver({ dtype, shape, data: dtype === 'bool' ? (copy as Uint8Array).map(Math.sign) : copy } as HostArray);
}

function stringsToLeaf(strings: tf.Tensor): Leaf {
  const list: unknown = strings.arraySync();
  return Array.isArray(list) ? new NonTensorStack(list) : new NonTensorData(list);
}

/** An entry for any value but a plain object or a Map. */
function convertValue(value: unknown, path: Path, { target, exact = false }: Conversion): Entry {
  const held = isWrapper(value) ? value[NODE] : value;
  if (
    isTensor(held) ||
    held instanceof DictNode ||
    held instanceof LeafStorage ||
    held instanceof UnbatchedTensor ||
    held instanceof NonTensorDataBase
  ) {
    if (isFreed(held)) throw disposed(path);
    if (held instanceof DictNode && target) {
      held.visitNodes((node) => {
        if (node === target) throw cycle(path);
      });
    }
    return isTensor(held) && held.dtype === 'string' ? stringsToLeaf(held) : shareEntry(held);
  }
  if (typeof value === 'number' || typeof value === 'boolean' || typeof value === 'bigint') {
    return scalarsToLeaf([value], [], new Set([typeof value]), path, exact);
  }
  if (Array.isArray(value)) return arrayToLeaf(value, path, exact);
  if (isTypedArray(value)) {
    return hostArrayToLeaf({ dtype: storedTypeOf(value), shape: [value.length], data: value } as HostArray);
  }
  if (value === undefined) throw new InputTypeError(`Cannot set ${showKey(path)} to undefined. Use delete, or null.`);
  return new NonTensorData(value);
}

/** A new entry for `key` of a level with the given batch. `path` leads to that level. */
export function toEntry(value: unknown, holder: Batch, path: Path, key: string, how: Conversion = {}): Entry {
  if (isTensor(value) && !value.isDisposed && value.dtype !== 'string') {
    return fitEntry(shareEntry(value), holder, path, key);
  }
  if (isSource(value)) return buildLevel(value, holder, [...path, key], how);
  return fitEntry(convertValue(value, [...path, key], how), holder, path, key);
}

/** Numbers, arrays of them or a tensor as a leaf of the given type. An integer type must hold them exactly. */
export function toTypedLeaf(value: unknown, type: HostDType, key: string): Entry {
  const entry = convertValue(value, [key], { exact: true });
  if (!isNumeric(entry)) return entry;
  const values = valuesOf(entry, [key]);
  try {
    const cast = castArray(values, type);
    const odd = type === 'bool' ? values.data.findIndex((item, i) => Number(item) !== cast.data[i]) : -1;
    if (odd >= 0) throw new InputRangeError(`bool cannot hold ${values.data[odd]}`);
    return leafOver(cast);
  } catch (cause) {
    throw new InputRangeError(`In ${showKey([key])}, ${(cause as Error).message}. Declare another dtype.`, { cause });
  }
}

/** Puts a value into a node that is being built, making the levels on the way. */
export function insertValue(root: DenseNode, rootPath: Path, path: Path, value: unknown, how: Conversion = {}): void {
  let level = root;
  const above = [...rootPath];
  for (const key of path.slice(0, -1)) {
    above.push(key);
    const next = level.peek(key) ?? level.add(key, new DenseNode(level.batchSize, level.names)).peek(key);
    if (!(next instanceof DenseNode)) throw notALevel([...rootPath, ...path], above);
    level = next;
  }
  const key = path[path.length - 1];
  if (level.peek(key)) {
    throw new KeyError(`Two entries would have the key ${showKey([...rootPath, ...path])}. Rename one of them.`);
  }
  level.add(key, toEntry(value, level, above, key, how));
}

export function notALevel(path: Path, obstacle: Path): Error {
  return new KeyError(`Cannot set ${showKey(path)}: ${showKey(obstacle)} is not a tensordict. Delete or rename it.`);
}

function buildLevel(source: object, batch: Batch, path: Path, how: Conversion): DenseNode {
  const enclosing = (how.enclosing ??= []);
  if (enclosing.includes(source)) throw cycle(path);
  if (path.length >= MAX_DEPTH) throw new KeyError(`${showKey(path.slice(0, 1))} nests over ${MAX_DEPTH} levels deep.`);
  enclosing.push(source);
  const node = new DenseNode(batch.batchSize, batch.names);
  if (source instanceof Map) {
    for (const [key, value] of source) if (value !== undefined) insertValue(node, path, toPath(key), value, how);
  } else {
    for (const key of Object.keys(source)) {
      const value = (source as Record<string, unknown>)[key];
      if (value !== undefined) node.add(key, toEntry(value, node, path, key, how));
    }
  }
  enclosing.pop();
  return node;
}

/** A new node from a plain object, a Map or a tensordict. A tensordict keeps its own batch unless one is given. */
export function toNode(source: unknown, batch?: Batch, how: Conversion = {}): DictNode {
  if (isSource(source)) return buildLevel(source, batch ?? NO_BATCH, [], how);
  if (!isWrapper(source))
    throw new InputTypeError(`Expected a plain object, a Map or a tensordict; got ${describe(source)}.`);
  if (source[NODE].isDisposed) throw disposed([], source[NODE].batchSize);
  const node = source[NODE].copy();
  if (batch) {
    resize(node, batch.batchSize, []);
    if (batch.names.some((name) => name !== null)) writeNames(node, batch.names);
  }
  return node;
}
