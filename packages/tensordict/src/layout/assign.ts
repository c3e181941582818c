// Plans writing the entries of one level into the rows that a move picks in another.
import { InputTypeError } from '@tensorweave/host/internal';
import { DenseNode } from '../core/dense-node.js';
import { type Edit, isFrozen } from '../core/edit.js';
import { describeEntry, type Entry, isNumeric, shareEntry } from '../core/entries.js';
import { locked, missingKey, ShapeError, showKey, showShape } from '../core/errors.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import type { Path } from '../core/paths.js';
import { broadcastsTo, repeated, sameShape, type Shape, sizeOf, startsWith, unnamed } from '../core/shapes.js';
import { BufferStorage } from '../leaves/buffer.js';
import { MetaData, NonTensorDataBase, NonTensorStack } from '../leaves/non-tensor.js';
import { type NumericLeaf, typeOf } from '../leaves/numeric.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { type LeafWrite, planLeafWrite, spreadElements, spreadNumbers } from './assign-leaves.js';
import { zerosTensor } from './move-leaves.js';
import { locateRows, moveNode } from './move-nodes.js';
import { type Move, movedShape, rowsMove } from './moves.js';

export interface WriteOptions {
  /** Leads to the level that is written. */
  path: Path;
  /** Whether entries that the level lacks are made, filled with zeros. */
  creates?: boolean;
}

/** A level of values, or one number for every tensor. */
export type WriteSource = DictNode | NumericLeaf;

/** The dims of a value that come after the batch. `given` is the batch size that came with the value. */
function featuresOf(shape: Shape, given: Shape, picked: Shape): Shape {
  return shape.slice(given.length === 0 && startsWith(shape, picked) ? picked.length : given.length);
}

/** An entry of zeros or nulls for the whole level, to which `value` can then be written. */
function blankFor(value: Entry, node: DictNode, given: Shape, picked: Shape): Entry {
  const { batchSize, names } = node;
  if (value instanceof UnbatchedTensor || value instanceof MetaData) return shareEntry(value);
  if (value instanceof NonTensorDataBase) return NonTensorStack.over(repeated(null, sizeOf(batchSize)), batchSize);
  if (value instanceof DictNode) {
    const extra = featuresOf(value.batchSize, given, picked);
    // The new level is written row by row, which a frozen class would refuse.
    const kind = isFrozen(value) ? undefined : value.kind;
    return new DenseNode([...batchSize, ...extra], [...names, ...unnamed(extra.length)], kind);
  }
  const [shape, type] = [[...batchSize, ...featuresOf(value.shape, given, picked)], typeOf(value)];
  return type === 'complex64' ? zerosTensor(shape, type) : BufferStorage.zeros(shape, type);
}

function planDenseWrite(edit: Edit, node: DenseNode, move: Move, source: WriteSource, options: WriteOptions): void {
  const { path, creates } = options;
  const isLevel = source instanceof DictNode;
  const write: LeafWrite = {
    edit,
    node,
    move,
    path,
    given: isLevel ? source.batchSize : [],
    picked: movedShape(node.batchSize, move),
  };
  const refuses = node.peers.some(isFrozen);
  for (const key of (isLevel ? source : node).keys()) {
    if (refuses) throw locked(`write to ${showKey([...path, key])}`, true);
    const value = isLevel ? source.entry(key)! : source;
    const old = node.entry(key);
    if (!old && !creates) throw missingKey([...path, key], node.keys());
    const target = old ?? blankFor(value, node, write.given, write.picked);
    let next: Entry | undefined;
    if (target instanceof DictNode) {
      if (!(value instanceof DictNode || (isNumeric(value) && value.shape.length === 0))) {
        throw new InputTypeError(`Cannot write ${describeEntry(value)} to ${showKey([...path, key])}, a tensordict.`);
      }
      planWrite(edit, target, move, value, { path: [...path, key], creates });
    } else if (isLevel || isNumeric(target) || (target instanceof UnbatchedTensor && move.keepsAll)) {
      next = planLeafWrite(write, key, target, value);
    }
    if (!old) edit.put(node, path, key, next ?? target);
    else if (next) edit.overwrite(node, key, next);
  }
}

/** The source with the batch size `picked`, and leaves shaped like those of `model` after its `rank` batch dims. */
function spreadLevel(source: DictNode, picked: Shape, model: Entry | undefined, rank: number, path: Path): DictNode {
  if (sameShape(source.batchSize, picked)) return source;
  const given = source.batchSize;
  const result = new DenseNode(picked, unnamed(picked.length), source.kind);
  for (const key of source.keys()) {
    const [value, like] = [source.entry(key)!, model instanceof DictNode ? model.peek(key) : undefined];
    if (value instanceof DictNode) {
      const batchSize = [...picked, ...featuresOf(value.batchSize, given, picked)];
      const extra = batchSize.length - picked.length;
      result.add(key, spreadLevel(value, batchSize, like, rank + extra, [...path, key]));
    } else if (isNumeric(value)) {
      const shape = [...picked, ...(isNumeric(like) ? like.shape.slice(rank) : featuresOf(value.shape, given, picked))];
      result.add(key, spreadNumbers(value, shape, { given, picked, path }, key));
    } else if (value instanceof NonTensorStack) {
      result.add(key, NonTensorStack.over([...spreadElements(value, picked, [...path, key])], picked));
    } else result.add(key, value);
  }
  return result;
}

function planLazyWrite(edit: Edit, stack: LazyNode, move: Move, source: WriteSource, options: WriteOptions): void {
  const { full, owners, rows } = locateRows(stack, move);
  const positions = new Map<number, number[]>();
  owners.forEach((owner, at) => positions.get(owner)?.push(at) ?? positions.set(owner, [at]));
  const [picked, model] = [movedShape(stack.batchSize, move), stack.members[owners[0] ?? 0]];
  const values =
    source instanceof DictNode ? spreadLevel(source, picked, model, model.batchSize.length, options.path) : source;
  for (const [owner, list] of positions) {
    const [member, mine, shape] = [stack.members[owner], Int32Array.from(list), [list.length]];
    const take = rowsMove(full.shape, full.shape.length, shape, [-1], mine);
    const put = rowsMove(
      member.batchSize,
      full.dims - 1,
      shape,
      [-1],
      mine.map((at) => rows[at]),
    );
    planWrite(edit, member, put, values instanceof DictNode ? moveNode(values, take) : values, options);
  }
}

/** The values are broadcast to the picked rows and cast to the type of each leaf. */
export function planWrite(edit: Edit, node: DictNode, move: Move, source: WriteSource, options: WriteOptions): void {
  if (source instanceof DictNode && source.batchSize.length > 0 && options.path.length === 0) {
    const [given, picked] = [source.batchSize, movedShape(node.batchSize, move)];
    const surplus = given.slice(0, Math.max(given.length - picked.length, 0));
    const fits = sizeOf(surplus) === 1 && broadcastsTo(given.slice(surplus.length), picked);
    if (!fits && !startsWith(given, picked) && !startsWith(picked, given)) {
      const keys = source
        .keys()
        .slice(0, 3)
        .map((key) => showKey([key]));
      throw new ShapeError(
        `Cannot write a tensordict of batch size ${showShape(given)} (${keys.join(', ')}) to rows of batch size ` +
          `${showShape(picked)}.`,
      );
    }
  }
  if (node instanceof LazyNode) planLazyWrite(edit, node, move, source, options);
  else planDenseWrite(edit, node as DenseNode, move, source, options);
}
