// Tensordicts from other data. Each is the caller's to dispose; tensors that went in stay the caller's too.
import type { tf } from '@tensorweave/backend';
import { type HostArray, type HostDType, isHostDType, isShape, Table } from '@tensorweave/host';
import { checkInteger, checkOptions, InputTypeError, isList } from '@tensorweave/host/internal';
import { isPlainObject } from '../core/arguments.js';
import { hostArrayToLeaf, isSource, isTypedArray, toNode } from '../core/convert.js';
import { describe, KeyError, ShapeError, showKey, showShape } from '../core/errors.js';
import { isWrapper, produce } from '../core/wrapper.js';
import { inferBatchSizes, writeNames } from '../core/fit.js';
import type { DictNode } from '../core/node.js';
import { isTensor } from '../core/ownership.js';
import { MAX_DEPTH, type NestedKey, type Path } from '../core/paths.js';
import { checkNames, checkShape, type Names, sizeOf } from '../core/shapes.js';
import { joinNodes } from '../layout/join-nodes.js';
import { BufferStorage } from '../leaves/buffer.js';
import type { StoredArray } from '../leaves/memory.js';
import { storedTypeOf } from '../leaves/storage.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Schema, Source } from '../types/schema.js';
import { isLeafNonTensor } from './guards.js';
import { fromRecords } from './records.js';

export interface TensorDictOptions {
  /** The leading dims that every entry has; `[]` by default. */
  batchSize?: readonly number[];
  /** A name or `null` for each batch dim. */
  names?: Names;
}

export interface CreateOptions extends TensorDictOptions {
  /** Give each level the longest batch size that its entries share. */
  autoBatchSize?: boolean;
  /** The most dims that `autoBatchSize` takes. */
  batchDims?: number;
}

export const CREATE_OPTIONS = ['batchSize', 'names', 'autoBatchSize', 'batchDims'];

export function createNode(source: unknown, options: CreateOptions = {}): DictNode {
  if (!isPlainObject(options)) {
    throw new InputTypeError(`The options are an object such as {batchSize: [32]}, but got ${describe(options)}.`);
  }
  checkOptions('TensorDict', options, CREATE_OPTIONS);
  const { batchSize, names, batchDims, autoBatchSize = batchDims !== undefined } = options as CreateOptions;
  if (batchSize !== undefined) {
    if (autoBatchSize) throw new InputTypeError('Give either batchSize or autoBatchSize.');
    return toNode(source, { batchSize: checkShape(batchSize), names: checkNames(names, batchSize) });
  }
  const node = toNode(source);
  if (autoBatchSize)
    inferBatchSizes(node, batchDims === undefined ? Infinity : checkInteger('batchDims', batchDims, 0));
  if (names) writeNames(node, checkNames(names, node.batchSize));
  return node;
}

/** Like the constructor, and it can also infer the batch size. */
export function fromDict<Src extends Source>(source: Src, options?: CreateOptions): TensorDict<Schema<Src>> {
  return produce(() => createNode(source, options));
}

/** The items of an array under the keys `'0'`, `'1'` and so on. */
export function fromTuple(items: readonly unknown[], options?: CreateOptions): TensorDict {
  return fromDict(new Map(items.map((item, i) => [String(i), item])), options);
}

/** The same value, 0 by default, under every key. */
export function fromKeys(keys: readonly NestedKey[], value: unknown = 0): TensorDict {
  return fromDict(new Map(keys.map((key) => [key, value])));
}

/** Rebuilds nested containers as Maps. `itemsOf` gives the keys and values of a container, and undefined for a leaf. */
function toSource(
  value: unknown,
  itemsOf: (value: unknown, path: Path) => Iterable<[unknown, unknown]> | undefined,
  convertLeaf: (value: unknown, path: Path) => unknown = (leaf) => leaf,
  path: Path = [],
): unknown {
  const items = itemsOf(value, path);
  if (!items) return convertLeaf(value, path);
  if (path.length >= MAX_DEPTH) {
    throw new KeyError(`${showKey(path.slice(0, 1))} has a cycle, or nests over ${MAX_DEPTH} levels deep.`);
  }
  return new Map([...items].map(([key, item]) => [key, toSource(item, itemsOf, convertLeaf, [...path, String(key)])]));
}

function sourceItems(value: unknown): Iterable<[unknown, unknown]> | undefined {
  return isSource(value) ? (value instanceof Map ? value : Object.entries(value)) : undefined;
}

/** Arrays are containers too, unless they hold nothing but numbers, booleans, strings and arrays of those. */
function treeItems(value: unknown, path: Path): Iterable<[unknown, unknown]> | undefined {
  const isData = (item: unknown, depth = 0): boolean =>
    Array.isArray(item) && depth < MAX_DEPTH
      ? item.every((inner) => isData(inner, depth + 1))
      : typeof item !== 'object' || item === null;
  return Array.isArray(value) && (path.length === 0 || !isData(value)) ? Object.entries(value) : sourceItems(value);
}

/** From nested arrays, plain objects and Maps of tensors. Arrays get the keys `'0'`, `'1'`, which `toTree` undoes. */
export function fromTree(tree: object, options?: CreateOptions): TensorDict {
  return produce(() => createNode(toSource(tree, treeItems), options));
}

/** From a tensordict, a Table, an array of records, a tree, or any class instances with tensors in their fields. */
export function fromAny(value: object, options?: CreateOptions): TensorDict {
  const isRecord = (item: unknown): boolean => isPlainObject(item) && !Object.values(item).some(isTensor);
  if (value instanceof Table || (Array.isArray(value) && value.length > 0 && value.every(isRecord))) {
    if (options === undefined) return fromRecords(value);
    using rows = fromRecords(value);
    const isInferred = options?.autoBatchSize ?? options?.batchDims !== undefined;
    return produce(() => createNode(rows, { batchSize: isInferred ? undefined : rows.batchSize, ...options }));
  }
  const holdsTensors = (item: unknown, path: Path): item is object =>
    typeof item === 'object' &&
    item !== null &&
    !(isList(item) || isWrapper(item) || isLeafNonTensor(item)) &&
    (path.length === 0 || Object.values(item).some((field) => isTensor(field) || isWrapper(field)));
  const items: typeof treeItems = (item, path) =>
    treeItems(item, path) ?? (holdsTensors(item, path) ? Object.entries(item) : undefined);
  return produce(() => createNode(toSource(value, items), options));
}

/** Stacks plain objects or tensordicts that have the same entries, along a new first dim. */
export function fromList<Src extends Source>(items: readonly Src[], options?: CreateOptions): TensorDict<Schema<Src>> {
  if (items.length === 0) throw new ShapeError('Cannot make a tensordict from an empty list.');
  const nodes = (): DictNode[] => items.map((item) => createNode(item, options));
  return produce(() => joinNodes(nodes(), { dim: 0, stacks: true }));
}

/** The dims of a leaf after the batch dims, and its type, which may be one that tensors lack, such as `'int64'`. */
export type LeafSpec = readonly [shape: readonly number[], dtype?: HostDType];

export interface SchemaSpec {
  readonly [key: string]: LeafSpec | SchemaSpec;
}

/** The schema of the tensordict that a spec, or nested typed arrays, give. */
export type TensorsOf<Spec, Leaf> = {
  -readonly [K in keyof Spec]: Spec[K] extends Leaf ? tf.Tensor : TensorsOf<Spec[K], Leaf>;
};

/**
 * Zeros in buffers, where writing a row costs only that row. Each key has its shape after the batch, and its dtype.
 *
 * @example
 * ```ts
 * import { fromSchema, selectBackend } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using replay = fromSchema({ obs: [[2]], action: [[], 'int32'] }, { batchSize: [1000] });
 * replay.assignAt_({ obs: [1, 2], action: 3 }, 7);
 * console.log(replay.at(7).toJSON()); // => { obs: [1, 2], action: 3 }
 * ```
 */
export function fromSchema<const Spec extends SchemaSpec>(
  spec: Spec,
  options: TensorDictOptions = {},
): TensorDict<TensorsOf<Spec, LeafSpec>> {
  const batchSize = checkShape(options.batchSize ?? []);
  const zeros = (leaf: unknown, path: Path): unknown => {
    const [shape, dtype = 'float32'] = Array.isArray(leaf) ? leaf : [];
    if (isShape(shape) && isHostDType(dtype)) return BufferStorage.zeros([...batchSize, ...shape], dtype);
    throw new InputTypeError(`The schema of ${showKey(path)} must be a shape and a dtype, such as [[4], 'float32'].`);
  };
  return produce(() => createNode(toSource(spec, sourceItems, zeros), { ...options, batchSize }));
}

function isHostArray(value: unknown): value is HostArray {
  return isPlainObject(value) && isHostDType(value.dtype) && isShape(value.shape) && ArrayBuffer.isView(value.data);
}

/**
 * From nested `{dtype, shape, data}` arrays, which are copied and keep their exact types. A bare typed array gets the
 * batch size, and one more dim if it has several elements for each row.
 */
export function fromTypedArrays<Src extends Source>(
  source: Src,
  options: CreateOptions = {},
): TensorDict<TensorsOf<Src, HostArray | ArrayBufferView>> {
  const { batchSize = [] } = options;
  const shaped = (data: StoredArray): HostArray => {
    const width = data.length / sizeOf(batchSize);
    const shape = (width === 1 && batchSize.length > 0) || !Number.isInteger(width) ? batchSize : [...batchSize, width];
    return { dtype: storedTypeOf(data), shape, data } as HostArray;
  };
  const toLeaf = (value: unknown, path: Path): unknown => {
    const array = isTypedArray(value) ? shaped(value) : value;
    if (!isHostArray(array)) return value;
    if (sizeOf(array.shape) === array.data.length) return hostArrayToLeaf(array);
    throw new ShapeError(
      `${showKey(path)} has ${array.data.length} elements, which do not fill ${showShape(array.shape)}.`,
    );
  };
  const levels: typeof sourceItems = (value) => (isHostArray(value) ? undefined : sourceItems(value));
  return produce(() => createNode(toSource(source, levels, toLeaf), options));
}
