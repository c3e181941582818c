import { splitOptions } from '../core/arguments.js';
import { Edit } from '../core/edit.js';
import { shareEntry } from '../core/entries.js';
import { KeyError, showKey } from '../core/errors.js';
import { NodeWrapper, nodeOf, produce, produceAll } from '../core/wrapper.js';
import { denseLevels } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { KEY_SEPARATOR, type NestedKey, type Path, toPath } from '../core/paths.js';
import {
  checkSeparator,
  complementOf,
  emptiedLevels,
  emptyLevels,
  excludePaths,
  flattenNode,
  mapEntries,
  renamePaths,
  selectPaths,
  unflattenNode,
} from '../core/restructure.js';
import { planBecome, planRemove } from '../core/structure.js';
import { findHolder, requireHolder } from '../core/walk.js';
import { NonTensorDataBase } from '../leaves/non-tensor.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Excluded, Flattened, Key, OnlyLoose, RemovableKey, Renamed, Selected } from '../types/keys.js';
import type { TensorCollection } from '../types/schema.js';

export interface SelectOptions {
  /** Change this tensordict instead of making a new one. */
  inplace?: boolean;
  /** Whether a missing key is an error, as it is by default. */
  strict?: boolean;
}

type NewOnly = SelectOptions & { inplace?: false };

function pathsOf(node: DictNode, keys: readonly unknown[], { strict = true }: SelectOptions): Path[] {
  const paths = keys.map(toPath);
  if (strict) for (const path of paths) requireHolder(node, path);
  return paths;
}

/** Removes what `choose` names from a dense level, or from each member of a lazy one. */
function removeFromMembers(node: DictNode, choose: (level: DictNode) => readonly Path[]): void {
  Edit.run((edit) => {
    for (const level of denseLevels(node)) for (const path of choose(level)) planRemove(edit, level, path);
  });
}

/** Each group as a tensordict, and then the rest. */
function splitPaths(node: DictNode, groups: readonly Path[][], inplace = false): DictNode[] {
  const all = groups.flat();
  const rest = excludePaths(node, all);
  const emptied = emptiedLevels(rest, all);
  const parts = groups.map((paths) => selectPaths(node, paths));
  if (inplace) removeFromMembers(node, () => [...all, ...emptied]);
  return [...parts, excludePaths(rest, emptied)];
}

/** Other keys over the same data. A new tensordict copies nothing, and is the caller's to dispose. */
export class SelectingMethods extends NodeWrapper {
  /** The entries with these keys. */
  select<S, const K extends Key<S>[]>(this: TensorCollection<S>, ...keys: K): TensorDict<Selected<S, K[number]>>;
  select<S, const K extends NestedKey[]>(
    this: TensorCollection<S>,
    ...args: [...keys: K, options: NewOnly & { strict: false }]
  ): TensorDict<Selected<S, K[number]>>;
  select<S>(this: TensorCollection<S>, ...args: [...keys: NestedKey[], options: OnlyLoose<S, SelectOptions>]): this;
  select(...args: unknown[]): unknown {
    const [keys, options] = splitOptions<unknown[], SelectOptions>(args);
    const node = nodeOf(this);
    const paths = pathsOf(node, keys, options);
    if (!options.inplace) return produce(() => selectPaths(node, paths));
    removeFromMembers(node, (level) => complementOf(level, paths));
    return this;
  }

  /** All but the entries with these keys, which need not exist. */
  exclude<S, const K extends Key<S>[]>(this: TensorCollection<S>, ...keys: K): TensorDict<Excluded<S, K[number]>>;
  exclude<S>(
    this: TensorCollection<S>,
    ...args: [...keys: RemovableKey<NoInfer<S>>[], options: { inplace?: boolean }]
  ): this;
  exclude(...args: unknown[]): unknown {
    const [keys, { inplace }] = splitOptions<unknown[], SelectOptions>(args);
    const [node, paths] = [nodeOf(this), keys.map(toPath)];
    if (!inplace) return produce(() => excludePaths(node, paths));
    removeFromMembers(node, () => paths);
    return this;
  }

  /** A tensordict for each list of keys, and last one of the rest. With `inplace`, only the rest stays here too. */
  splitKeys<S, const Groups extends (readonly Key<S>[])[]>(
    this: TensorCollection<S>,
    ...groups: Groups
  ): [
    ...{ [I in keyof Groups]: TensorDict<Selected<S, Groups[I][number]>> },
    TensorDict<Excluded<S, Groups[number][number]>>,
  ];
  splitKeys<S>(
    this: TensorCollection<S>,
    ...args: [...groups: (readonly NestedKey[])[], options: NewOnly | OnlyLoose<S, SelectOptions>]
  ): TensorDict[];
  splitKeys(...args: unknown[]): unknown {
    const [lists, options] = splitOptions<unknown[], SelectOptions>(args);
    const node = nodeOf(this);
    const groups = lists.map((keys) => pathsOf(node, Array.isArray(keys) ? keys : [keys], options));
    return produceAll(() => splitPaths(node, groups, options.inplace));
  }

  /** Moves the entries with these keys out, into a new tensordict. */
  separates<S, const K extends RemovableKey<S>[]>(
    this: TensorCollection<S>,
    ...args: K | [...keys: K, options: { strict?: boolean }]
  ): TensorDict<Selected<S, K[number]>>;
  separates(...args: unknown[]): unknown {
    const [keys, options] = splitOptions<unknown[], SelectOptions>(args);
    const node = nodeOf(this);
    return produce(() => splitPaths(node, [pathsOf(node, keys, options)], true)[0]);
  }

  /** Renames top-level keys, all at once, so that two can trade places. A new key that is taken is an error. */
  renameKeys<S, const M extends { [K in keyof M]: K extends Key<S> ? NestedKey : never }>(
    this: TensorCollection<S>,
    renames: M,
  ): TensorDict<Renamed<S, M>>;
  /** A Map can rename nested keys too. */
  renameKeys(renames: ReadonlyMap<NestedKey, NestedKey>, options?: { strict?: boolean }): TensorDict;
  renameKeys<S, const M extends Record<string, NestedKey>>(
    this: TensorCollection<S>,
    renames: M,
    options: { strict: boolean },
  ): TensorDict<Renamed<S, M>>;
  renameKeys(renames: object, { strict = true }: SelectOptions = {}): unknown {
    const node = nodeOf(this);
    const moves = [...(renames instanceof Map ? renames : Object.entries(renames))]
      .map(([from, to]) => [toPath(from), toPath(to)] as const)
      .filter(([from]) => (strict ? requireHolder : findHolder)(node, from));
    const sources = moves.map(([from]) => showKey(from));
    const twice = sources.find((source, i) => sources.indexOf(source) !== i);
    if (twice) throw new KeyError(`${twice} is renamed twice.`);
    return produce(() => renamePaths(node, moves));
  }

  /** One level, whose keys are the nested keys joined by the separator. */
  flattenKeys<S, Separator extends string = '.'>(
    this: TensorCollection<S>,
    separator?: Separator,
  ): TensorDict<Flattened<S, Separator>>;
  flattenKeys<S>(
    this: TensorCollection<S>,
    ...args: [...separator: [] | [string], options: OnlyLoose<S, { inplace?: boolean }>]
  ): TensorDict;
  flattenKeys(...args: unknown[]): unknown {
    const [[given = KEY_SEPARATOR], { inplace }] = splitOptions<[string?], SelectOptions>(args);
    const [node, separator] = [nodeOf(this), checkSeparator(given)];
    if (!inplace) return produce(() => flattenNode(node, separator));
    Edit.run((edit) =>
      planBecome(edit, node, flattenNode(node, separator), (level, key) => {
        const old = level.peek(key);
        return old !== undefined && !(old instanceof DictNode);
      }),
    );
    return this;
  }

  /** Splits each top-level key at the separator, into nested levels. */
  unflattenKeys(separator?: string): TensorDict;
  unflattenKeys<S>(
    this: TensorCollection<S>,
    ...args: [...separator: [] | [string], options: OnlyLoose<S, { inplace?: boolean }>]
  ): TensorDict;
  unflattenKeys(...args: unknown[]): unknown {
    const [[given = KEY_SEPARATOR], { inplace }] = splitOptions<[string?], SelectOptions>(args);
    const [node, separator] = [nodeOf(this), checkSeparator(given)];
    if (!inplace) return produce(() => unflattenNode(node, separator));
    const isUntouched = (level: DictNode, key: string): boolean =>
      level.peek(key) !== undefined && !level.keys().some((other) => other.startsWith(key + separator));
    Edit.run((edit) => planBecome(edit, node, unflattenNode(node, separator), isUntouched));
    return this;
  }

  /** The tensors alone, at every depth. */
  filterNonTensorData(): TensorDict {
    return produce(() =>
      mapEntries(nodeOf(this), (leaf) => (leaf instanceof NonTensorDataBase ? undefined : shareEntry(leaf))),
    );
  }

  /** Removes the nested levels that hold nothing. */
  filterEmpty_(): this {
    removeFromMembers(nodeOf(this), emptyLevels);
    return this;
  }
}
