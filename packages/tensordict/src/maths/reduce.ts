// Runs a reduction over the batch dims, the dims after them, or all of each leaf.
import type { tf } from '@tensorweave/backend';
import { reducedShape } from '@tensorweave/backend/internal';
import { DenseNode } from '../core/dense-node.js';
import { type Entry, isNumeric, numbersOf, shareEntry } from '../core/entries.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { denseLevels, LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { alias, scoped } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { checkDims, range, repeated, type Shape, sizeOf } from '../core/shapes.js';
import { heldLeaves, numericLeaves, shapeAt } from '../core/walk.js';
import { joinNumbers } from '../layout/join-leaves.js';
import { commonKind } from '../layout/join-nodes.js';
import { moveLeaf } from '../layout/move-leaves.js';
import { permuteMove } from '../layout/shape-moves.js';
import { elementsOf, nonTensorOver, NonTensorStack } from '../leaves/non-tensor.js';
import { asDType, isExact, type NumericLeaf, tensorOf } from '../leaves/numeric.js';
import { refuseOverflow, refuseRoundedIds } from '../leaves/precision.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';

/** Batch dims, or `'feature'` for all the dims after the batch. */
export type ReduceDims = number | readonly number[] | 'feature';

export interface Reducer {
  /** Reduces `x` along `axes`, of which there is at least one. The shape of the result does not matter. */
  reduce(x: tf.Tensor, axes: number[]): tf.Tensor;
  /** Set if the reduction has no result for no values. */
  needsValues?: boolean;
  /** Set for a scan, whose result has the shape of `x`. */
  keepsShape?: boolean;
  /** Set if it picks among the values, so that ids and timestamps that would be rounded are refused. */
  isExact?: boolean;
}

type Target = Shape | 'feature' | 'all';

function flattenFrom(leaf: NumericLeaf, dim: number, path: Path): tf.Tensor {
  return alias(tensorOf(leaf, path), [...leaf.shape.slice(0, dim), sizeOf(leaf.shape, dim)]);
}

/** The leaves end to end, after flattening each from `dim` on. */
function joinFlat(leaves: readonly NumericLeaf[], dim: number, path: Path): tf.Tensor {
  const flat = leaves.map((leaf) => flattenFrom(leaf, dim, path));
  return joinNumbers(flat, { dim, stacks: false }, path) as tf.Tensor;
}

function run(reducer: Reducer, x: tf.Tensor, axes: Shape, shape: Shape, path: Path): tf.Tensor {
  if (reducer.needsValues && axes.some((axis) => x.shape[axis] === 0)) {
    throw new ShapeError(`Cannot reduce ${showKey(path)} along a dim of size 0: its shape is ${showShape(x.shape)}.`);
  }
  return axes.length === 0
    ? alias(reducer.reduce(alias(x, [...x.shape, 1]), [x.rank]), shape)
    : alias(reducer.reduce(x, [...axes]), reducer.keepsShape ? x.shape : shape);
}

/** The reducer, refusing what a tensor would get wrong of leaves that are stored in a wider type. */
function guarded(reducer: Reducer, leaves: readonly NumericLeaf[], path: Path): Reducer {
  const wide = leaves.filter(isExact);
  if (wide.length === 0) return reducer;
  if (reducer.isExact) {
    for (const leaf of wide) refuseRoundedIds(leaf, path);
    return reducer;
  }
  const reduce: Reducer['reduce'] = (x, axes) => {
    const result = reducer.reduce(x, axes);
    for (const leaf of wide) refuseOverflow(leaf, result, () => reducer.reduce(asDType(x, 'float32'), axes), path);
    return result;
  };
  return { ...reducer, reduce };
}

function reduceLeaf(
  level: DictNode,
  key: string,
  target: Target,
  keepDims: boolean,
  reducer: Reducer,
  path: Path,
): tf.Tensor {
  if (target === 'all') {
    const isUnbatched = level.peek(key) instanceof UnbatchedTensor;
    const parts = (isUnbatched ? [level] : denseLevels(level)).map((member) => numbersOf(member.entry(key))!);
    const rank = keepDims ? shapeAt(level, key).length : 0;
    return run(guarded(reducer, parts, path), joinFlat(parts, 0, path), [0], repeated(1, rank), path);
  }
  const leaf = level.entry(key) as NumericLeaf;
  const checked = guarded(reducer, [leaf], path);
  if (target !== 'feature') {
    return run(checked, tensorOf(leaf, path), target, reducedShape(leaf.shape, { axis: [...target], keepDims }), path);
  }
  const rank = level.batchSize.length;
  const shape = reducedShape(leaf.shape, { axis: range(leaf.shape.length).slice(rank), keepDims });
  return run(checked, flattenFrom(leaf, rank, path), [rank], shape, path);
}

/** Non-tensor values cannot be reduced, so each remaining element gets the nested arrays of those that it covers. */
function collect(stack: NonTensorStack, axes: Shape, batchSize: Shape, path: Path): Entry {
  const kept = range(stack.shape.length).filter((dim) => !axes.includes(dim));
  const moved = moveLeaf(stack, permuteMove(stack.shape, [...kept, ...axes.toSorted((a, b) => a - b)]));
  const shape = kept.map((dim) => stack.shape[dim]);
  return nonTensorOver([...elementsOf(moved as NonTensorStack, shape, path)], batchSize);
}

function reduceLevel(node: DictNode, target: Target, keepDims: boolean, reducer: Reducer, path: Path): DictNode {
  const axes = target === 'all' ? range(node.batchSize.length) : target === 'feature' ? [] : target;
  if (node instanceof LazyNode && target !== 'all' && !axes.includes(node.stackDim)) {
    const { stackDim } = node;
    const inner = target === 'feature' ? target : axes.map((axis) => axis - Number(axis > stackDim));
    const members = node.members.map((member) => reduceLevel(member, inner, keepDims, reducer, path));
    const dropped = keepDims || reducer.keepsShape ? 0 : axes.filter((axis) => axis < stackDim).length;
    return new LazyNode(members, stackDim - dropped, node.stackName);
  }
  const gone = reducer.keepsShape ? [] : axes;
  const names = keepDims ? node.names : node.names.filter((_, dim) => !gone.includes(dim));
  const result = new DenseNode(reducedShape(node.batchSize, { axis: [...gone], keepDims }), names, commonKind(node));
  for (const key of node.keys()) {
    const [sample, below] = [node.peek(key)!, [...path, key]];
    if (sample instanceof DictNode) result.add(key, reduceLevel(sample, target, keepDims, reducer, below));
    else if (isNumeric(sample) || (sample instanceof UnbatchedTensor && target === 'all')) {
      const tensor = scoped(() => reduceLeaf(node, key, target, keepDims, reducer, below));
      result.add(key, isNumeric(sample) ? tensor : new UnbatchedTensor(tensor));
    } else {
      const entry = node.entry(key)!;
      const varies = entry instanceof NonTensorStack && gone.length > 0;
      result.add(key, varies ? collect(entry, gone, result.batchSize, below) : shareEntry(entry));
    }
  }
  return result;
}

function targetOf(node: DictNode, dims: ReduceDims | undefined): Target {
  return dims === undefined || dims === null ? 'all' : dims === 'feature' ? dims : checkDims(dims, node.batchSize);
}

/** A level with every leaf reduced. */
export function reduceNode(
  node: DictNode,
  dims: ReduceDims | undefined,
  keepDims: boolean,
  reducer: Reducer,
): DictNode {
  return reduceLevel(node, targetOf(node, dims), keepDims, reducer, []);
}

/** One tensor, reduced over the leaves too. */
export function reduceTogether(
  node: DictNode,
  dims: ReduceDims | undefined,
  keepDims: boolean,
  reducer: Reducer,
): tf.Tensor {
  const [target, path, rank] = [targetOf(node, dims), ['the leaves'], node.batchSize.length];
  const leaves = target === 'all' ? heldLeaves(node) : numericLeaves(node).map(({ leaf }) => leaf);
  if (leaves.length === 0) throw new ShapeError('Cannot reduce a tensordict that has no tensors to one tensor.');
  const checked = guarded(reducer, leaves, path);
  if (target === 'all') return run(checked, joinFlat(leaves, 0, path), [0], [], path);
  const axes = target === 'feature' ? [rank] : target;
  const joined =
    target === 'feature'
      ? joinFlat(leaves, rank, path)
      : tensorOf(joinNumbers(leaves, { dim: axes[0], stacks: false }, path), path);
  return run(checked, joined, axes, reducedShape(joined.shape, { axis: [...axes], keepDims }), path);
}
