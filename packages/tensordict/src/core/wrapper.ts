// The bond between the public objects and the nodes behind them.
import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import type { CreateOptions } from '../functions/creating.js';
import type { NonTensorDataBase } from '../leaves/non-tensor.js';
import type { LeafStorage } from '../leaves/storage.js';
import type { UnbatchedTensor } from '../leaves/unbatched.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Entry } from './entries.js';
import { describe, disposed } from './errors.js';
import type { Batch } from './fit.js';
import { setLock } from './locks.js';
import { DictNode } from './node.js';
import { scoped } from './ownership.js';
import { toPath } from './paths.js';

export const NODE: unique symbol = Symbol('node');

/** The static property by which a subclass of `TensorDict` becomes a record class. */
export const RECORD_RULES: unique symbol = Symbol('recordRules');

/** An entry as it is stored, without making a tensor of it. */
export type RawEntry = tf.Tensor | LeafStorage | UnbatchedTensor | NonTensorDataBase | TensorDict;

/** What a record class allows. Results of its methods have the class too, and are made without its constructor. */
export interface RecordRules {
  /** Whether instances are always locked, and refuse writes in place too. */
  readonly frozen: boolean;
  /** The source and options that the constructor uses in place of those it was given. */
  complete(source: object, options: CreateOptions | undefined): [source: object, options: CreateOptions];
  /** What a user's value becomes under this key, such as int32 for numbers. Tensors that it makes are freed. */
  prepare(key: string, value: unknown, batch: Batch): unknown;
  /** Throws unless the entry may be set under this key. `undefined` stands for removing the key. */
  checkWrite(key: string, entry: RawEntry | undefined, batchSize: readonly number[]): void;
}

export interface RecordClass {
  readonly prototype: object;
  readonly [RECORD_RULES]: RecordRules;
  fromTensorDict(source: TensorDict): object;
}

/** What every group of methods may assume of `this`. */
export class NodeWrapper {
  declare readonly [NODE]: DictNode;
}

/** Filled in by the public classes, which the methods cannot import without a cycle. */
export const prototypes: { dense: object; lazy: object } = {
  dense: NodeWrapper.prototype,
  lazy: NodeWrapper.prototype,
};

export function isWrapper(value: unknown): value is NodeWrapper {
  return (value as NodeWrapper | null | undefined)?.[NODE] !== undefined;
}

export function nodeOf(wrapper: unknown): DictNode {
  const node = (wrapper as NodeWrapper | null | undefined)?.[NODE];
  if (node === undefined) throw new InputTypeError(`Expected a tensordict, but got ${describe(wrapper)}.`);
  if (node.isDisposed) throw disposed([], node.batchSize);
  return node;
}

/** `nodeOf`, for a call that is about one key. */
export function nodeFor(wrapper: NodeWrapper, key: unknown): DictNode {
  if (wrapper[NODE]?.isDisposed) throw disposed(toPath(key));
  return nodeOf(wrapper);
}

export function attach(wrapper: NodeWrapper, node: DictNode): void {
  (wrapper as { [NODE]: DictNode })[NODE] = node;
  node.wrapper = wrapper;
  if (node.kind?.[RECORD_RULES].frozen && node.lock === 'none') setLock(node, 'own');
}

/** The public object of a node. The caller's return type says which keys it has. */
export function wrapperOf<T = TensorDict>(node: DictNode): T {
  if (!node.wrapper) attach(Object.create(node.kind?.prototype ?? prototypes[node.isLazy ? 'lazy' : 'dense']), node);
  return node.wrapper as T;
}

export function toRaw(entry: Entry): RawEntry {
  return entry instanceof DictNode ? wrapperOf(entry) : entry;
}

/** Builds a new tensordict, which is the caller's, and frees all else that was made on the way. */
export function produce<T>(build: () => DictNode): T {
  return wrapperOf(scoped(build));
}

export function produceAll<T>(build: () => DictNode[]): T[] {
  return scoped(build).map((node) => wrapperOf(node));
}
