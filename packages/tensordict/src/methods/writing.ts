import type { tf } from '@tensorweave/backend';
import { refuseMisspelt } from '../core/arguments.js';
import { NO_BATCH, toEntry, toNode } from '../core/convert.js';
import { DenseNode } from '../core/dense-node.js';
import { detachedEntry, toValue } from '../core/detach.js';
import { Edit } from '../core/edit.js';
import { KeyError, showKey } from '../core/errors.js';
import { NodeWrapper, isWrapper, nodeFor, nodeOf, produce } from '../core/wrapper.js';
import { denseLevels } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { disown } from '../core/owned-variables.js';
import { isTensor, scoped } from '../core/ownership.js';
import { isPrefix, type NestedKey, type Path, toPath } from '../core/paths.js';
import { selectPaths } from '../core/restructure.js';
import { planMerge, planRemove, planRename, planSet, prepareUpdate } from '../core/structure.js';
import { findHolder, lendValue, requireEntry, requireHolder } from '../core/walk.js';
import { planWrite } from '../layout/assign.js';
import { type Move, WHOLE } from '../layout/moves.js';
import { NonTensorData } from '../leaves/non-tensor.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Input, KeepsKind, KeepsKinds, Key, Merged, OnlyLoose, RemovableKey, Value, With } from '../types/keys.js';
import type { EntryOf, RecordMark, Schema, Source, TensorCollection } from '../types/schema.js';

export interface UpdateOptions {
  /** Write into the entries that exist, keeping their shapes and dtypes, as `update_` does. */
  inplace?: boolean;
  /** Take only these entries of the source. */
  keysToUpdate?: readonly NestedKey[];
}

/** Writes a value into the picked rows of the entry at `path`. */
export function writeEntry(root: DictNode, path: Path, value: unknown, move: Move): void {
  const [holder, above, key] = [requireHolder(root, path), path.slice(0, -1), path[path.length - 1]];
  Edit.run((edit) => {
    const source = new DenseNode([], []).add(key, toEntry(value, NO_BATCH, above, key, { exact: true }));
    planWrite(edit, holder, move, source, { path: above });
  });
}

/** A tensordict's own node, or a new one whose numbers are still exact, to be written into existing leaves. */
export function valuesNode(source: unknown): DictNode {
  return isWrapper(source) ? nodeOf(source) : toNode(source, undefined, { exact: true });
}

function narrowed(source: DictNode, options: UpdateOptions): DictNode {
  refuseMisspelt(options, ['inplace', 'keysToUpdate']);
  return options.keysToUpdate ? selectPaths(source, options.keysToUpdate.map(toPath)) : source;
}

function takeOut(root: DictNode, path: Path): unknown {
  const entry = scoped(() => {
    const taken = detachedEntry(requireEntry(root, path), path);
    Edit.run((edit) => {
      edit.later(() => isTensor(taken) && disown(taken));
      planRemove(edit, root, path);
    });
    return taken;
  });
  return toValue(entry);
}

/** Adding, replacing and removing entries. The tensordict takes handles of its own, so arguments stay the caller's. */
export class WritingMethods extends NodeWrapper {
  /** Sets a declared field of a tensorclass. */
  set<S, const K extends Key<S>>(
    this: TensorCollection<S> & RecordMark,
    key: K,
    value: Input<S, K>,
    options?: { inplace?: boolean },
  ): this;
  /**
   * Adds or replaces an entry, making the levels on the way. Gives this tensordict, with the key in its type.
   * With `inplace`, an entry that exists is written as by `set_`.
   */
  set<S, const K extends NestedKey, V extends Input<S, K>>(
    this: TensorCollection<S> & { [Mark in keyof RecordMark]?: never },
    key: K,
    value: V,
    options?: { inplace?: boolean },
  ): TensorDict<With<S, K, EntryOf<V>>>;
  set(key: unknown, value: unknown, options?: { inplace?: boolean }): unknown {
    const [node, path] = [nodeFor(this, key), toPath(key)];
    if (options !== undefined) refuseMisspelt(options, ['inplace']);
    if (options?.inplace && findHolder(node, path)) writeEntry(node, path, value, WHOLE);
    else Edit.run((edit) => planSet(edit, node, path, value));
    return this;
  }

  /** Writes values into an entry that exists. They are broadcast to its shape and cast to its dtype. */
  set_<S, const K extends Key<S>>(this: TensorCollection<S>, key: K, value: Input<S, K>): this;
  set_(key: unknown, value: unknown): this {
    writeEntry(nodeFor(this, key), toPath(key), value, WHOLE);
    return this;
  }

  /** Writes one number into every element of an entry, or of every tensor in a nested level. */
  fill_<S>(this: TensorCollection<S>, key: Key<NoInfer<S>>, value: number | boolean): this;
  fill_(key: unknown, value: unknown): this {
    writeEntry(nodeFor(this, key), toPath(key), value, WHOLE);
    return this;
  }

  /** Sets any value, as it is, for the whole batch. */
  setNonTensor<S, const K extends NestedKey, V>(
    this: TensorCollection<S>,
    key: K,
    value: V &
      NoInfer<KeepsKind<S, K, V extends string ? string : NonTensorData<V>> | KeepsKind<S, K, NonTensorData<V>>>,
  ): TensorDict<With<S, K, NonTensorData<V>>>;
  setNonTensor(key: unknown, value: unknown): unknown {
    Edit.run((edit) => planSet(edit, nodeFor(this, key), toPath(key), new NonTensorData(value)));
    return this;
  }

  /** Sets the entry unless it exists, and lends it. */
  setDefault<S, const K extends NestedKey, V extends Input<S, K>>(
    this: TensorCollection<S>,
    key: K,
    value: V,
  ): Value<With<S, K, EntryOf<V>>, K>;
  setDefault(key: unknown, value: unknown): unknown {
    const [node, path] = [nodeFor(this, key), toPath(key)];
    if (!findHolder(node, path)) Edit.run((edit) => planSet(edit, node, path, value));
    return lendValue(requireHolder(node, path), path[path.length - 1]);
  }

  /** Makes an empty level at the key, unless a level is there. */
  createNested(key: NestedKey): this {
    const [node, path] = [nodeFor(this, key), toPath(key)];
    const old = findHolder(node, path)?.peek(path[path.length - 1]);
    if (old && !(old instanceof DictNode)) throw new KeyError(`${showKey(path)} is taken. Delete it first.`);
    if (!old) Edit.run((edit) => planSet(edit, node, path, {}));
    return this;
  }

  /** Sets declared fields of a tensorclass. */
  update(this: RecordMark, source: Source, options?: UpdateOptions): this;
  /** Sets every entry of the source, merging nested levels. Gives this tensordict, with the new keys in its type. */
  update<S, Src extends Source>(
    this: TensorCollection<S>,
    source: Src & NoInfer<KeepsKinds<S, Schema<Src>>>,
    options?: UpdateOptions,
  ): TensorDict<Merged<S, Schema<Src>>>;
  update(source: Source, options: UpdateOptions = {}): unknown {
    const node = nodeOf(this);
    Edit.run((edit) => {
      const values = isWrapper(source)
        ? nodeOf(source)
        : toNode(prepareUpdate(node, source), undefined, { target: node });
      planMerge(edit, node, narrowed(values, options), options.inplace ?? false);
    });
    return this;
  }

  /** Writes every entry of the source into the entry with its key, which must exist, as `set_` does. */
  update_(source: Source, options: Pick<UpdateOptions, 'keysToUpdate'> = {}): this {
    Edit.run((edit) => planWrite(edit, nodeOf(this), WHOLE, narrowed(valuesNode(source), options), { path: [] }));
    return this;
  }

  /** The same as `update_`. */
  copy_(source: Source): this {
    return this.update_(source);
  }

  /** A tensorclass of the same class with some fields replaced. */
  replace(this: RecordMark, source: Source): this;
  /** A new tensordict, updated with the source. */
  replace<S, Src extends Source>(this: TensorCollection<S>, source: Src): TensorDict<Merged<S, Schema<Src>>>;
  replace(source: Source): unknown {
    return produce(() => {
      const copy = nodeOf(this).copy();
      Edit.run((edit) => planMerge(edit, copy, toNode(prepareUpdate(copy, source)), false), { ignoresLocks: true });
      return copy;
    });
  }

  /** Removes and frees an entry. It compiles for optional keys and run-time keys only: see `exclude` and `loose`. */
  delete<S>(this: TensorCollection<S>, key: RemovableKey<NoInfer<S>>): this;
  delete(key: unknown): this {
    const [node, path] = [nodeFor(this, key), toPath(key)];
    requireHolder(node, path);
    Edit.run((edit) => planRemove(edit, node, path));
    return this;
  }

  /** Removes an entry and gives it to the caller, who disposes it. It throws if there is none and no default. */
  pop<S, const K extends RemovableKey<S>, D = never>(
    this: TensorCollection<S>,
    key: K,
    options?: { default: D },
  ): Exclude<Value<S, K>, undefined> | D;
  pop(key: unknown, options?: { default?: unknown }): unknown {
    const [node, path] = [nodeFor(this, key), toPath(key)];
    refuseMisspelt(options, ['default']);
    return options && 'default' in options && !findHolder(node, path) ? options.default : takeOut(node, path);
  }

  /** Removes the last entry, and gives its key and its value, which is the caller's. */
  popItem<S>(this: TensorCollection<S> & OnlyLoose<S, unknown>): [string, tf.Tensor | TensorDict];
  popItem(): [string, unknown] {
    const key = nodeOf(this).keys().at(-1);
    if (key === undefined) throw new KeyError('Cannot pop an item from a tensordict that has no entries.');
    return [key, takeOut(nodeOf(this), [key])];
  }

  /** Removes and frees every entry. */
  clear<S>(this: TensorCollection<S> & OnlyLoose<S, unknown>): this;
  clear(): this {
    const node = nodeOf(this);
    const keys = new Set(denseLevels(node).flatMap((level) => level.keys()));
    Edit.run((edit) => keys.forEach((key) => planRemove(edit, node, [key])));
    return this;
  }

  /** Moves an entry to another key. It replaces what is there, unless `safe` makes that an error. */
  renameKey_<S, const K extends RemovableKey<S>, const To extends NestedKey>(
    this: TensorCollection<S>,
    key: K,
    newKey: To & NoInfer<KeepsKind<S, To, EntryOf<Exclude<Value<S, K>, undefined>>>>,
    options?: { safe?: boolean },
  ): TensorDict<With<S, To, EntryOf<Exclude<Value<S, K>, undefined>>>>;
  renameKey_(key: unknown, newKey: unknown, options?: { safe?: boolean }): unknown {
    const [node, from, to] = [nodeFor(this, key), toPath(key), toPath(newKey)];
    requireHolder(node, from);
    if (from.length === to.length && isPrefix(from, to)) return this;
    if (options?.safe && findHolder(node, to)) {
      throw new KeyError(`Cannot rename ${showKey(from)} to ${showKey(to)}, which exists. Delete it first.`);
    }
    Edit.run((edit) => planRename(edit, node, from, to));
    return this;
  }

  /** This tensordict, typed as one whose keys are known only at run time, so that any can be removed. */
  loose(): TensorDict {
    return this as unknown as TensorDict;
  }
}
