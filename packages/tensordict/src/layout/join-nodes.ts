import { DenseNode } from '../core/dense-node.js';
import { describeEntry, type Entry, isNumeric, type Leaf, shareEntry } from '../core/entries.js';
import { KeyError, showKey } from '../core/errors.js';
import { denseLevels, LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import type { Path } from '../core/paths.js';
import { sameShape } from '../core/shapes.js';
import { shapeAt } from '../core/walk.js';
import { type Join, joinedShape, joinLeaves } from './join-leaves.js';

/** A key that one of the two levels has and the other lacks. */
export function unmatchedKey(keys: readonly string[], a: DictNode, b: DictNode): string | undefined {
  const others = b.keys();
  if (others.length === keys.length && others.every((key, i) => key === keys[i])) return undefined;
  return keys.find((key) => !b.peek(key)) ?? others.find((key) => !a.peek(key));
}

/** The keys of the levels, which all must have. */
export function sameKeys(nodes: readonly DictNode[], path: Path): string[] {
  const keys = nodes[0].keys();
  nodes.forEach((node, position) => {
    const odd = unmatchedKey(keys, nodes[0], node);
    if (odd === undefined) return;
    throw new KeyError(
      `Only one of the tensordicts 0 and ${position} has ${showKey([...path, odd])}. Select the keys that all have, ` +
        'or use lazyStack.',
    );
  });
  return keys;
}

/** Lazy stacks are joined member by member where they line up, so that ragged entries stay possible. */
function joinLazily(nodes: readonly LazyNode[], { dim, stacks }: Join, path: Path): LazyNode | undefined {
  const [{ stackDim, stackName, members }] = nodes;
  if (nodes.some((node) => node.stackDim !== stackDim)) return undefined;
  if (!stacks && dim === stackDim) {
    const copies = nodes.flatMap((node) => node.members.map((member) => member.copy()));
    return new LazyNode(copies, stackDim, stackName);
  }
  const inner = { dim: dim > stackDim ? dim - 1 : dim, stacks };
  const joined = members.map((_, i) =>
    joinNodes(
      nodes.map((node) => node.members[i]),
      inner,
      path,
    ),
  );
  return new LazyNode(joined, stacks && dim <= stackDim ? stackDim + 1 : stackDim, stackName);
}

export function joinNodes(nodes: readonly DictNode[], join: Join, path: Path = []): DictNode {
  const batches = nodes.map((node) => node.batchSize);
  const batchSize = joinedShape(batches, join, () => `${path.length ? `${showKey(path)} with ` : ''}the batch sizes`);
  const lazy = nodes.every((node) => node instanceof LazyNode) ? joinLazily(nodes, join, path) : undefined;
  if (lazy) return lazy;
  const [{ names, kind }] = nodes;
  const sharedKind = nodes.every((node) => node.kind === kind) ? kind : undefined;
  const result = new DenseNode(batchSize, join.stacks ? names.toSpliced(join.dim, 0, null) : names, sharedKind);
  for (const key of sameKeys(nodes, path)) {
    const [parts, below] = [nodes.map((node) => node.entry(key)!), [...path, key]];
    const isNested = parts.every((part) => part instanceof DictNode);
    result.add(key, isNested ? joinNodes(parts, join, below) : joinLeaves(parts as Leaf[], batches, join, below));
  }
  return result;
}

/** Whether the levels have the same keys and shapes throughout. */
export function canStack(nodes: readonly DictNode[]): boolean {
  const [first] = nodes;
  const keys = first.keys();
  const isRegular = (node: DictNode): boolean => !(node instanceof LazyNode) || canStack(node.members);
  const fits = (node: DictNode): boolean =>
    sameShape(node.batchSize, first.batchSize) && unmatchedKey(keys, first, node) === undefined && isRegular(node);
  return (
    nodes.every(fits) &&
    keys.every((key) => {
      const parts = nodes.map((node) => node.peek(key)!);
      if (parts.some((part) => describeEntry(part) !== describeEntry(parts[0]))) return false;
      if (parts[0] instanceof DictNode) return canStack(parts as DictNode[]);
      return !isNumeric(parts[0]) || nodes.every((node) => sameShape(shapeAt(node, key), shapeAt(first, key)));
    })
  );
}

/** The tensorclass of a level, or the one that all the members of a lazy stack have. */
export function commonKind(node: DictNode): DictNode['kind'] {
  const [{ kind }, ...others] = denseLevels(node);
  return others.every((other) => other.kind === kind) ? kind : undefined;
}

/** A copy with no lazy level in it. `take` gives the entry that the copy holds for a leaf. */
export function densify(
  node: DictNode,
  take: (holder: DictNode, key: string, path: Path) => Entry = (holder, key) => shareEntry(holder.entry(key)!),
  path: Path = [],
): DenseNode {
  const result = new DenseNode(node.batchSize, node.names, commonKind(node));
  for (const key of node.keys()) {
    const [sample, below] = [node.peek(key), [...path, key]];
    result.add(key, sample instanceof DictNode ? densify(sample, take, below) : take(node, key, below));
  }
  return result;
}
