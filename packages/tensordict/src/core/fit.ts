// Checks new entries against a batch size, and gives nested levels the batch dims and names of their parent.
import { leadingShape, unnest } from '../leaves/nested-lists.js';
import { elementsOf, NonTensorStack } from '../leaves/non-tensor.js';
import { DenseNode } from './dense-node.js';
import { type Entry, isNumeric } from './entries.js';
import { batchMismatch, ShapeError, showShape } from './errors.js';
import { LazyNode } from './lazy-node.js';
import { DictNode } from './node.js';
import type { Path } from './paths.js';
import { commonPrefix, type Names, replaceHead, sameShape, type Shape, startsWith } from './shapes.js';
import { isEmptyNode } from './walk.js';

export interface Batch {
  readonly batchSize: Shape;
  readonly names: Names;
}

/** Names the leading dims of a level and of those nested in it. */
export function writeNames(node: DictNode, names: Names): void {
  if (node instanceof LazyNode) {
    if (node.stackDim < names.length) node.stackName = names[node.stackDim];
    for (const member of node.members) writeNames(member, names.toSpliced(node.stackDim, 1));
    return;
  }
  for (const peer of (node as DenseNode).peers) peer.names = replaceHead(peer.names, names.length, names);
  for (const child of node.children()) writeNames(child, names);
}

/** Changes the batch size of a level. It may stop halfway, so a level that someone holds is tried on a copy first. */
export function resize(node: DictNode, batchSize: Shape, path: Path): void {
  if (sameShape(node.batchSize, batchSize)) return;
  if (!(node instanceof DenseNode) || node.peers.length > 1) {
    throw new ShapeError(
      `Cannot change the batch size ${showShape(node.batchSize)} of a lazy stack, or of one of its members, to ` +
        `${showShape(batchSize)}. Use toTensorDict() first.`,
    );
  }
  const { names } = node;
  node.batchSize = batchSize;
  node.names = batchSize.map((_, dim) => names[dim] ?? null);
  for (const [key, entry] of node.entries) {
    if (entry instanceof DictNode && !startsWith(entry.batchSize, batchSize) && isEmptyNode(entry)) {
      resize(entry, batchSize, [...path, key]);
    }
    node.entries.set(key, fitEntry(entry, node, path, key));
  }
}

/** A new entry as `holder` can keep it under `key`. `path` leads to the holder. */
export function fitEntry(entry: Entry, holder: Batch, path: Path, key: string): Entry {
  const { batchSize } = holder;
  if (isNumeric(entry)) {
    if (!startsWith(entry.shape, batchSize)) throw batchMismatch([...path, key], entry.shape, batchSize);
  } else if (entry instanceof DictNode) {
    if (!startsWith(entry.batchSize, batchSize)) {
      if (!startsWith(batchSize, entry.batchSize)) throw batchMismatch([...path, key], entry.batchSize, batchSize);
      resize(entry, batchSize, [...path, key]);
    }
    const own = entry.names;
    if (holder.names.some((name, dim) => name !== null && name !== own[dim])) {
      writeNames(
        entry,
        holder.names.map((name, dim) => name ?? own[dim]),
      );
    }
  } else if (entry instanceof NonTensorStack && !sameShape(entry.shape, batchSize)) {
    return NonTensorStack.over(elementsOf(entry, batchSize, [...path, key]) as unknown[], batchSize);
  }
  return entry;
}

/** The dims over which nested arrays are rectangular. */
function rectangularShape(list: unknown): Shape {
  const shape = leadingShape(list);
  while (!unnest(list, shape)) shape.pop();
  return shape;
}

/** The longest batch size that a level could have, or undefined if nothing in it has a shape. */
function longestBatch(node: DictNode): Shape | undefined {
  if (!(node instanceof DenseNode)) return node.batchSize;
  const shapes = [...node.entries.values()].flatMap((entry) => {
    if (entry instanceof NonTensorStack) return [rectangularShape(entry.toList())];
    const shape = entry instanceof DictNode ? longestBatch(entry) : isNumeric(entry) && entry.shape;
    return shape ? [shape] : [];
  });
  return shapes.length > 0 ? commonPrefix(shapes) : undefined;
}

/** Gives every level the longest batch size that its entries share, of at most `maxDims` dims. */
export function inferBatchSizes(node: DictNode, maxDims = Infinity, path: Path = []): void {
  if (!(node instanceof DenseNode)) return;
  const longest = longestBatch(node);
  if (longest) resize(node, longest.slice(0, maxDims), path);
  for (const [key, entry] of node.entries) {
    if (entry instanceof DictNode) inferBatchSizes(entry, maxDims, [...path, key]);
  }
}
