// Plans for adding, merging and removing entries, in dense levels and through lazy stacks.
import { planWrite } from '../layout/assign.js';
import { splitByMember } from '../layout/move-nodes.js';
import { WHOLE } from '../layout/moves.js';
import { isPlainObject } from './arguments.js';
import { notALevel, toEntry } from './convert.js';
import { DenseNode } from './dense-node.js';
import type { Edit } from './edit.js';
import { type Entry, shareEntry } from './entries.js';
import { RECORD_RULES } from './wrapper.js';
import { fitEntry } from './fit.js';
import { denseLevels, LazyNode } from './lazy-node.js';
import { DictNode } from './node.js';
import { isPrefix, type Path } from './paths.js';
import { descend, requireEntry } from './walk.js';

/** Wraps an entry in new levels, one for each key of `path`. */
export function nestEntry(entry: Entry, path: Path, batch: Pick<DictNode, 'batchSize' | 'names'>): Entry {
  return path.reduceRight((inner, key) => new DenseNode(batch.batchSize, batch.names).add(key, inner), entry);
}

/** Puts a new entry at `path`, of which the first `depth` keys led to `node`. */
export function planPut(edit: Edit, node: DictNode, path: Path, entry: Entry, depth = 0): void {
  const [key, last] = [path[depth], path.length - 1];
  const next = depth < last ? node.peek(key) : undefined;
  if (next instanceof DictNode) return planPut(edit, next, path, entry, depth + 1);
  if (next) throw notALevel(path, path.slice(0, depth + 1));
  const fitted = fitEntry(entry, node, path.slice(0, last), path[last]);
  if (node instanceof LazyNode) {
    splitByMember(fitted, node).forEach((part, i) => planPut(edit, node.members[i], path, part, depth));
  } else {
    edit.put(node as DenseNode, path.slice(0, depth), key, nestEntry(fitted, path.slice(depth + 1), node));
  }
}

export function planSet(edit: Edit, root: DictNode, path: Path, value: unknown): void {
  const [[level, depth], key] = [descend(root, path), path[path.length - 1]];
  const rules = depth === path.length - 1 ? level.kind?.[RECORD_RULES] : undefined;
  const given = rules ? rules.prepare(key, value, level) : value;
  planPut(edit, root, path, toEntry(given, level, path.slice(0, -1), key, { target: level }));
}

/** A plain source for an update of `node`, with its values as the record classes in `node` declare them. */
export function prepareUpdate(node: DictNode, source: unknown): unknown {
  if (!isPlainObject(source)) return source;
  const rules = node.kind?.[RECORD_RULES];
  return Object.fromEntries(
    Object.entries(source).map(([key, value]) => {
      const old = node.peek(key);
      if (old instanceof DictNode) return [key, prepareUpdate(old, value)];
      return [key, rules && value !== undefined ? rules.prepare(key, value, node) : value];
    }),
  );
}

/** Removes an entry from every member that has it. */
export function planRemove(edit: Edit, node: DictNode, path: Path, depth = 0): void {
  for (const level of denseLevels(node)) {
    const entry = level.peek(path[depth]);
    if (depth < path.length - 1) {
      if (entry instanceof DictNode) planRemove(edit, entry, path, depth + 1);
    } else if (entry) edit.put(level, path.slice(0, depth), path[depth], undefined);
  }
}

export function planRename(edit: Edit, root: DictNode, from: Path, to: Path): void {
  // Member by member, so that a ragged entry is never stacked.
  const shared = from.findIndex(
    (key, depth) => key !== to[depth] || depth === from.length - 1 || depth === to.length - 1,
  );
  const [holder] = descend(root, from.slice(0, shared + 1));
  const [source, target] = [from.slice(shared), to.slice(shared)];
  for (const level of denseLevels(holder)) {
    const entry = shareEntry(requireEntry(level, source));
    if (isPrefix(source, target)) {
      edit.put(level, from.slice(0, shared), source[0], nestEntry(entry, target.slice(1), level));
    } else {
      planRemove(edit, level, source);
      planPut(edit, level, target, entry);
    }
  }
}

/** Sets the entries of `source`, merging nested levels. With `inplace`, existing leaves keep their shape and type. */
export function planMerge(edit: Edit, node: DictNode, source: DictNode, inplace: boolean, path: Path = []): void {
  if (node instanceof LazyNode) {
    const parts = splitByMember(fitEntry(source, node, path.slice(0, -1), path.at(-1) ?? 'the source'), node);
    return parts.forEach((part, i) => planMerge(edit, node.members[i], part as DictNode, inplace, path));
  }
  for (const key of source.keys()) {
    const [old, entry] = [node.peek(key), source.entry(key)!];
    if (old instanceof DictNode && entry instanceof DictNode) {
      planMerge(edit, old, entry, inplace, [...path, key]);
    } else if (old && inplace) {
      planWrite(edit, node, WHOLE, DenseNode.like(source).add(key, entry), { path });
    } else {
      edit.put(node as DenseNode, path, key, fitEntry(shareEntry(entry), node, path, key));
    }
  }
}

/** Changes the top level of `node` to that of `result`. Keys for which `isUntouched` holds are left alone. */
export function planBecome(
  edit: Edit,
  node: DictNode,
  result: DictNode,
  isUntouched: (level: DenseNode, key: string) => boolean,
): void {
  const results = denseLevels(result);
  denseLevels(node).forEach((level, i) => {
    for (const key of level.keys()) if (!results[i].peek(key)) edit.put(level, [], key, undefined);
    for (const [key, next] of results[i].entries) if (!isUntouched(level, key)) edit.put(level, [], key, next);
  });
}
