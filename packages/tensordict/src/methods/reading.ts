import type { tf } from '@tensorweave/backend';
import { refuseMisspelt } from '../core/arguments.js';
import { DenseNode } from '../core/dense-node.js';
import { type Entry, numbersOf } from '../core/entries.js';
import { NodeWrapper, wrapperOf, nodeFor, nodeOf, type RawEntry, toRaw } from '../core/wrapper.js';
import { DictNode } from '../core/node.js';
import { isTensor } from '../core/ownership.js';
import { type NestedKey, type Path, toKey, toPath } from '../core/paths.js';
import {
  findHolder,
  isEmptyNode,
  lendValue,
  type Place,
  placesIn,
  requireHolder,
  lendRaw,
  shapeAt,
  sortByPath,
  wrongKind,
} from '../core/walk.js';
import { defaultIsLeaf } from '../functions/guards.js';
import { lendPadded, listMembers, type PaddingOptions } from '../layout/ragged.js';
import { NonTensorDataBase } from '../leaves/non-tensor.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Key, Value } from '../types/keys.js';
import type { TensorCollection } from '../types/schema.js';

export interface KeysOptions {
  /** Also list the entries of nested levels, under arrays of keys. */
  includeNested?: boolean;
  /** List only the leaves: tensors, unless `isLeaf` says otherwise. */
  leavesOnly?: boolean;
  /** `isLeafNonTensor` counts non-tensor data too. */
  isLeaf?: (entry: RawEntry) => boolean;
  sort?: boolean;
}

interface GetOptions extends PaddingOptions {
  default?: unknown;
  asList?: boolean;
  asPaddedTensor?: boolean;
}

type TensorsOnly = KeysOptions & { leavesOnly: true; isLeaf?: undefined };

function listPlaces(node: DictNode, options: KeysOptions = {}): Place[] {
  refuseMisspelt(options, ['includeNested', 'leavesOnly', 'isLeaf', 'sort']);
  const { includeNested, leavesOnly, isLeaf = defaultIsLeaf, sort } = options;
  const all = includeNested
    ? placesIn(node)
    : node.keys().map((key) => ({ holder: node, key, path: [key], sample: node.peek(key)! }));
  const places = leavesOnly ? all.filter(({ sample }) => isLeaf(toRaw(sample))) : all;
  return sort ? sortByPath(places) : places;
}

/** A tensor of dense levels, found without checking or copying the key. */
function findTensor(node: DictNode, key: unknown): tf.Tensor | undefined {
  let entry: Entry | undefined = node;
  if (typeof key === 'string') entry = node instanceof DenseNode ? node.entries.get(key) : undefined;
  else if (Array.isArray(key)) {
    for (let i = 0; i < key.length; i++) entry = entry instanceof DenseNode ? entry.entries.get(key[i]) : undefined;
  }
  return isTensor(entry) && !entry.isDisposed ? entry : undefined;
}

function sampleAt(wrapper: NodeWrapper, key: unknown): [sample: Entry, holder: DictNode, path: Path] {
  const path = toPath(key);
  const holder = requireHolder(nodeFor(wrapper, key), path);
  return [holder.peek(path[path.length - 1])!, holder, path];
}

/** Reading entries. Every tensor and tensordict that these give is lent: do not dispose it. */
export class ReadingMethods extends NodeWrapper {
  /** The tensor of each member of a lazy stack, whose shapes may differ. */
  get<S>(this: TensorCollection<S>, key: Key<NoInfer<S>>, options: { asList: true }): tf.Tensor[];
  /** The tensors of the members of a lazy stack, padded to one shape and stacked. */
  get<S>(
    this: TensorCollection<S>,
    key: Key<NoInfer<S>>,
    options: PaddingOptions & { asPaddedTensor: true },
  ): tf.Tensor;
  /** The entry, or the default if there is none. */
  get<S, const K extends NestedKey, D>(
    this: TensorCollection<S>,
    key: K,
    options: { default: D },
  ): Exclude<Value<S, K>, undefined> | D;
  /**
   * The entry, lent until it is written or its holder is disposed; `undefined` if there is none. Where the keys are
   * known only at run time it is typed as a tensor: `getTensor`, `getTensorDict` and `getNonTensor` check.
   */
  get<S, const K extends Key<S>>(this: TensorCollection<S>, key: K): Value<S, K>;
  get(key: unknown, options?: GetOptions): unknown {
    const node = nodeFor(this, key);
    if (options !== undefined)
      refuseMisspelt(options, ['default', 'asList', 'asPaddedTensor', 'paddingValue', 'paddingSide']);
    const tensor = options?.asList ? undefined : findTensor(node, key);
    if (tensor) return tensor;
    const path = toPath(key);
    const holder = findHolder(node, path);
    if (!holder) return options?.default;
    if (options?.asList) return listMembers(holder, path);
    return options?.asPaddedTensor ? lendPadded(holder, path, options) : lendValue(holder, path[path.length - 1]);
  }

  /** Like `get`, but throws unless the entry is a tensor. */
  getTensor(key: NestedKey): tf.Tensor {
    const tensor = findTensor(nodeFor(this, key), key);
    if (tensor) return tensor;
    const [sample, holder, path] = sampleAt(this, key);
    if (!numbersOf(sample)) throw wrongKind(path, sample, 'a tensor');
    return lendValue(holder, path[path.length - 1]) as tf.Tensor;
  }

  /** Like `get`, but throws unless the entry is a nested tensordict. */
  getTensorDict(key: NestedKey): TensorDict {
    const [sample, , path] = sampleAt(this, key);
    if (!(sample instanceof DictNode)) throw wrongKind(path, sample, 'a tensordict');
    return wrapperOf(sample);
  }

  /** The value of a non-tensor entry, or nested arrays of its values. It throws if there is none and no default. */
  getNonTensor<T = unknown>(key: NestedKey, options: { default?: T } = {}): T {
    refuseMisspelt(options, ['default']);
    if ('default' in options && !this.has(key)) return options.default as T;
    const [sample, holder, path] = sampleAt(this, key);
    if (!(sample instanceof NonTensorDataBase)) throw wrongKind(path, sample, 'non-tensor data');
    return lendValue(holder, path[path.length - 1]) as T;
  }

  /** The entry as it is stored, so that storage is not read and non-tensor data keeps its wrapper. */
  getEntry(key: NestedKey): RawEntry | undefined {
    const path = toPath(key);
    const holder = findHolder(nodeOf(this), path);
    return holder && lendRaw(holder, path[path.length - 1]);
  }

  has(key: NestedKey): boolean {
    return findHolder(nodeFor(this, key), toPath(key)) !== undefined;
  }

  isNonTensor(key: NestedKey): boolean {
    return sampleAt(this, key)[0] instanceof NonTensorDataBase;
  }

  /** The class of what `getEntry` gives. */
  entryClass(key: NestedKey): abstract new (...args: never[]) => unknown {
    return Object.getPrototypeOf(toRaw(sampleAt(this, key)[0])).constructor;
  }

  /** The shape of an entry, without reading it. A dim that differs between the members of a lazy stack is -1. */
  getItemShape<S>(this: TensorCollection<S>, key: Key<NoInfer<S>>): number[] {
    const [, holder, path] = sampleAt(this, key);
    return shapeAt(holder, path[path.length - 1]).slice();
  }

  /** Whether there is no tensor and no non-tensor data at any depth. */
  isEmpty(): boolean {
    return isEmptyNode(nodeOf(this));
  }

  /** The keys in the order of insertion. */
  keys(options?: KeysOptions & { includeNested?: false }): string[];
  keys(options: KeysOptions): (string | string[])[];
  keys(options?: KeysOptions): (string | string[])[] {
    return options ? listPlaces(nodeOf(this), options).map(({ path }) => toKey(path)) : nodeOf(this).keys();
  }

  get sortedKeys(): string[] {
    return this.keys({ sort: true });
  }

  /** What `get` gives for each of `keys(options)`. */
  values(options: TensorsOnly): tf.Tensor[];
  values(options?: KeysOptions): unknown[];
  values(options?: KeysOptions): unknown[] {
    return listPlaces(nodeOf(this), options).map(({ holder, key }) => lendValue(holder, key));
  }

  /** Pairs of `keys(options)` and `values(options)`. */
  items(options: TensorsOnly): [string | string[], tf.Tensor][];
  items(options?: KeysOptions & { includeNested?: false }): [string, unknown][];
  items(options: KeysOptions): [string | string[], unknown][];
  items(options?: KeysOptions): [string | string[], unknown][] {
    return listPlaces(nodeOf(this), options).map(({ holder, key, path }) => [toKey(path), lendValue(holder, key)]);
  }

  /** The `items` that are non-tensor data. */
  nonTensorItems(options: Pick<KeysOptions, 'includeNested' | 'sort'> = {}): [string | string[], unknown][] {
    return this.items({ ...options, leavesOnly: true, isLeaf: (entry) => entry instanceof NonTensorDataBase });
  }
}
