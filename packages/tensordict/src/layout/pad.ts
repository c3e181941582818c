import { DenseNode } from '../core/dense-node.js';
import { isNumeric, shareEntry } from '../core/entries.js';
import { ShapeError, showShape } from '../core/errors.js';
import { writeNames } from '../core/fit.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import type { Path } from '../core/paths.js';
import { checkShape, range, repeated, replaceHead, type Shape, sizeOf, unnamed } from '../core/shapes.js';
import { checkScalar, fullLike } from '../leaves/filled.js';
import { NonTensorStack } from '../leaves/non-tensor.js';
import type { NumericLeaf } from '../leaves/numeric.js';
import { commonKind, joinNodes } from './join-nodes.js';

/**
 * A level with the entries of `model` and `batchSize` in place of its first `dims` batch dims. `make` gives each
 * tensor, and non-tensor data that differs by row is null.
 */
export function blankLike(
  model: DictNode,
  dims: number,
  batchSize: Shape,
  make: (like: NumericLeaf, shape: Shape, path: Path) => NumericLeaf,
  path: Path = [],
): DenseNode {
  const shape = replaceHead(model.batchSize, dims, batchSize);
  const names = replaceHead(model.names, dims, unnamed(batchSize.length));
  const result = new DenseNode(shape, names, commonKind(model));
  for (const key of model.keys()) {
    const [entry, below] = [model.entry(key)!, [...path, key]];
    if (entry instanceof DictNode) result.add(key, blankLike(entry, dims, batchSize, make, below));
    else if (isNumeric(entry)) result.add(key, make(entry, replaceHead(entry.shape, dims, batchSize), below));
    else if (entry instanceof NonTensorStack)
      result.add(key, NonTensorStack.over(repeated(null, sizeOf(shape)), shape));
    else result.add(key, shareEntry(entry));
  }
  return result;
}

/** Lengthens one batch dim with rows of a constant. */
export function padDim(node: DictNode, dim: number, before: number, after: number, value: number): DictNode {
  if (before + after === 0) return node.copy();
  if (node instanceof LazyNode && dim !== node.stackDim) {
    return node.mapMembers((member) => padDim(member, dim - Number(dim > node.stackDim), before, after, value));
  }
  const filler = (length: number): DictNode[] => {
    const batchSize = [...node.batchSize.slice(0, dim), length];
    const blank = blankLike(node, dim + 1, batchSize, (like, shape, path) => fullLike(like, shape, value, path));
    writeNames(blank, node.names);
    return length > 0 ? [blank] : [];
  };
  return joinNodes([...filler(before), node, ...filler(after)], { dim, stacks: false });
}

export function padNode(node: DictNode, widths: Shape, value: number | boolean): DictNode {
  const dims = checkShape(widths, 'A list of widths').length / 2;
  if (!Number.isInteger(dims) || dims > node.batchSize.length) {
    throw new ShapeError(
      `The widths ${showShape(widths)} must be pairs, at most one for each dim of ${showShape(node.batchSize)}.`,
    );
  }
  const fill = checkScalar(value, 'The value of padding');
  return range(dims).reduce(
    (padded, dim) => padDim(padded, dim, widths[2 * dim], widths[2 * dim + 1], fill),
    node.copy(),
  );
}
