// Tensordicts as trees, for jit, vmap and the tree functions.
import type { AxisChange, NodeParts } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { canStack, commonKind } from '../layout/join-nodes.js';
import { moveLeaf } from '../layout/move-leaves.js';
import { axesMove, newAxis, wholeAxis } from '../layout/moves.js';
import { NonTensorDataBase, NonTensorStack } from '../leaves/non-tensor.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { toEntry } from './convert.js';
import { DenseNode } from './dense-node.js';
import { ShapeError, showKey } from './errors.js';
import { wrapperOf, nodeOf, produce } from './wrapper.js';
import { LazyNode } from './lazy-node.js';
import type { DictNode } from './node.js';
import { isTensor } from './ownership.js';
import type { Shape } from './shapes.js';
import { lendValue } from './walk.js';

/** The list with `item` at the axis that was added, or without the one that was removed, if that is a batch dim. */
function changed<T>(list: readonly T[], item: T, change: AxisChange | undefined): readonly T[] {
  if (!change || change.axis > list.length) return list;
  return change.kind === 'added' ? list.toSpliced(change.axis, 0, item) : list.toSpliced(change.axis, 1);
}

function changeNonTensor(entry: NonTensorDataBase, key: string, batchSize: Shape, change?: AxisChange): unknown {
  if (!(entry instanceof NonTensorStack) || !change || batchSize.length === entry.shape.length) return entry;
  if (change.kind === 'removed') {
    throw new InputTypeError(
      `vmap cannot map over ${showKey([key])}, whose non-tensor values differ by row. Exclude it.`,
    );
  }
  const axes = entry.shape.map((_, dim) => wholeAxis(entry.shape, dim));
  return moveLeaf(entry, axesMove(entry.shape, axes.toSpliced(change.axis, 0, newAxis(change.size))));
}

function raggedParts({ members, stackDim, stackName }: LazyNode): NodeParts {
  const rebuild: NodeParts['rebuild'] = (children, change) => {
    if (change) throw new ShapeError('vmap cannot map over a ragged lazy stack. Pad it with toPaddedTensor.');
    return produce(
      () =>
        new LazyNode(
          children.map((child) => nodeOf(child).copy()),
          stackDim,
          stackName,
        ),
    );
  };
  return { children: members.map((member) => wrapperOf(member)), meta: [stackDim, stackName], rebuild };
}

/** A lazy stack that can be stacked comes back dense. Non-tensor data is static, and so part of `meta`. */
export function treeParts(node: DictNode): NodeParts {
  if (node instanceof LazyNode && !canStack(node.members)) return raggedParts(node);
  const [{ batchSize, names }, kind, keys] = [node, commonKind(node), node.keys()];
  const isUnbatched = keys.map((key) => node.peek(key) instanceof UnbatchedTensor);
  const fixed = keys.map((key) => {
    const entry = node.peek(key) instanceof NonTensorDataBase ? (node.entry(key) as NonTensorDataBase) : undefined;
    return entry instanceof NonTensorStack ? entry.share() : entry;
  });
  const rebuild: NodeParts['rebuild'] = (children, change) =>
    produce(() => {
      const size = changed(batchSize, change?.size ?? 0, change);
      const result = new DenseNode(size, changed(names, null, change), kind);
      let next = 0;
      keys.forEach((key, i) => {
        const value = fixed[i] ? changeNonTensor(fixed[i], key, size, change) : children[next++];
        result.add(
          key,
          toEntry(isUnbatched[i] && isTensor(value) ? new UnbatchedTensor(value) : value, result, [], key),
        );
      });
      return result;
    });
  const values = fixed.map((entry) => entry && [entry.constructor, entry.toList()]);
  return {
    children: keys.filter((_, i) => !fixed[i]).map((key) => lendValue(node, key)),
    meta: [kind, keys, batchSize, names, isUnbatched, values],
    rebuild,
  };
}
