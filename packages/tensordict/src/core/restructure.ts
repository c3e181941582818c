// New nodes with other keys over the same data.
import { insertValue } from './convert.js';
import { DenseNode } from './dense-node.js';
import { type Entry, shareEntry } from './entries.js';
import { KeyError, showKey } from './errors.js';
import { toRaw } from './wrapper.js';
import { fitEntry } from './fit.js';
import { perMember } from './lazy-node.js';
import { DictNode } from './node.js';
import { groupPaths, isPrefix, type Path, toPath } from './paths.js';
import { findHolder, isEmptyNode, requireEntry } from './walk.js';

/** The entries at the paths, in the order of the paths. Missing ones are skipped. */
export function selectPaths(node: DictNode, paths: readonly Path[]): DictNode {
  const groups = groupPaths(paths);
  return perMember(node, (level) => {
    const result = DenseNode.like(level);
    for (const [key, below] of groups) {
      const entry = level.entry(key);
      if (below === true && entry) result.add(key, shareEntry(entry));
      else if (below !== true && entry instanceof DictNode && below.some((path) => findHolder(entry, path))) {
        result.add(key, selectPaths(entry, below));
      }
    }
    return result;
  });
}

export function excludePaths(node: DictNode, paths: readonly Path[]): DictNode {
  const groups = groupPaths(paths);
  return perMember(node, (level) => {
    const result = DenseNode.like(level);
    for (const key of level.keys()) {
      const below = groups.get(key);
      if (below === true) continue;
      const entry = level.entry(key)!;
      result.add(key, below && entry instanceof DictNode ? excludePaths(entry, below) : shareEntry(entry));
    }
    return result;
  });
}

/** The paths whose removal leaves just the entries at `kept`. */
export function complementOf(node: DictNode, kept: readonly Path[]): Path[] {
  const groups = groupPaths(kept);
  return node.keys().flatMap((key) => {
    const [below, entry] = [groups.get(key), node.peek(key)];
    if (below === true) return [];
    return below && entry instanceof DictNode ? complementOf(entry, below).map((path) => [key, ...path]) : [[key]];
  });
}

/** The outermost nested levels that hold nothing. */
export function emptyLevels(node: DictNode): Path[] {
  return node.keys().flatMap((key) => {
    const entry = node.peek(key);
    if (!(entry instanceof DictNode)) return [];
    return isEmptyNode(entry) ? [[key]] : emptyLevels(entry).map((path) => [key, ...path]);
  });
}

/** The levels of `rest` that hold nothing now that the entries at `removed` are gone. */
export function emptiedLevels(rest: DictNode, removed: readonly Path[]): Path[] {
  return emptyLevels(rest).filter((level) =>
    removed.some((path) => path.length > level.length && isPrefix(level, path)),
  );
}

/** The same levels with each leaf replaced, or left out where `convert` gives undefined. Lazy stacks stay lazy. */
export function mapEntries(
  node: DictNode,
  convert: (leaf: Exclude<Entry, DictNode>, path: Path) => Entry | undefined,
  path: Path = [],
): DictNode {
  return perMember(node, (level) => {
    const result = DenseNode.like(level);
    for (const key of level.keys()) {
      const [entry, below] = [level.entry(key)!, [...path, key]];
      const next = entry instanceof DictNode ? mapEntries(entry, convert, below) : convert(entry, below);
      if (next) result.add(key, next);
    }
    return result;
  });
}

export function checkSeparator(separator: unknown): string {
  if (typeof separator === 'string' && separator !== '') return separator;
  throw new KeyError('A separator is a string of at least one character.');
}

export function flattenNode(node: DictNode, separator: string): DictNode {
  return perMember(node, (root) => {
    const result = new DenseNode(root.batchSize, root.names);
    const addLevel = (level: DictNode, prefix: string): void => {
      for (const key of level.keys()) {
        const entry = level.entry(key)!;
        const name = prefix + key;
        if (entry instanceof DictNode) {
          addLevel(entry, name + separator);
          continue;
        }
        const count = result.entries.size;
        result.add(name, level === root ? shareEntry(entry) : fitEntry(shareEntry(entry), root, [], name));
        if (result.entries.size === count) {
          throw new KeyError(`Two entries would have the key ${showKey([name])}. Choose another separator.`);
        }
      }
    };
    addLevel(root, '');
    return result;
  });
}

/** A plain copy of a level, into which entries are then moved by path. */
function moveEntries(level: DictNode, moves: readonly (readonly [from: Path, to: Path])[]): DictNode {
  const sources = moves.map(([from]) => from);
  const rest = excludePaths(level, sources);
  const result = excludePaths(rest, emptiedLevels(rest, sources)) as DenseNode;
  // Other keys break what a tensorclass declares, at each level on the way.
  result.kind = undefined;
  for (const path of moves.flat()) {
    let step: Entry | undefined = result;
    for (const key of path.slice(0, -1)) {
      step = step instanceof DictNode ? step.peek(key) : undefined;
      if (step instanceof DictNode) step.kind = undefined;
    }
  }
  for (const [from, to] of moves) {
    const entry = requireEntry(level, from);
    const inner = sources.filter((path) => path.length > from.length && isPrefix(from, path));
    const below = inner.map((path) => path.slice(from.length));
    insertValue(result, [], to, toRaw(below.length > 0 ? excludePaths(entry as DictNode, below) : entry));
  }
  return result;
}

/** Moves all the entries at once, so that two can trade keys. */
export function renamePaths(node: DictNode, moves: readonly (readonly [from: Path, to: Path])[]): DictNode {
  const outermostFirst = moves.toSorted(([, a], [, b]) => a.length - b.length);
  return perMember(node, (level) => moveEntries(level, outermostFirst));
}

export function unflattenNode(node: DictNode, separator: string): DictNode {
  return perMember(node, (level) => {
    const joined = level.keys().filter((key) => key.includes(separator));
    return moveEntries(
      level,
      joined.map((key) => [[key], toPath(key.split(separator))]),
    );
  });
}

/** All the entries of the nodes; of a repeated key, the first. */
export function mergeNodes(nodes: readonly DictNode[], path: Path = []): DictNode {
  const result = new DenseNode(nodes[0].batchSize, nodes[0].names);
  for (const key of new Set(nodes.flatMap((node) => node.keys()))) {
    const entries = nodes.flatMap((node) => node.entry(key) ?? []);
    const levels = entries.filter((entry) => entry instanceof DictNode);
    const merged = entries[0] instanceof DictNode ? mergeNodes(levels, [...path, key]) : shareEntry(entries[0]);
    result.add(key, fitEntry(merged, result, path, key));
  }
  return result;
}
