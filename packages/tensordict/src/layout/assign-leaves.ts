// Plans writing into the picked rows of one leaf.
import { detach, ops, type tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import type { DenseNode } from '../core/dense-node.js';
import type { Edit } from '../core/edit.js';
import { describeEntry, type Entry, isNumeric, type Leaf, numbersOf } from '../core/entries.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { alias, isRecording, isTensor, isVariable } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { broadcastsTo, repeated, sameShape, type Shape, sizeOf } from '../core/shapes.js';
import { BufferStorage } from '../leaves/buffer.js';
import { repeatValue } from '../leaves/filled.js';
import { borrowValues } from '../leaves/memory.js';
import {
  elementsOf,
  MetaData,
  NonTensorData,
  NonTensorDataBase,
  nonTensorOver,
  NonTensorStack,
  sameValue,
} from '../leaves/non-tensor.js';
import { castValues, type NumericLeaf, plainValues, tensorOf, valuesOf } from '../leaves/numeric.js';
import { refuseUncastable } from '../leaves/precision.js';
import type { LeafStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { sameTensor } from './join-leaves.js';
import { moveLeaf, moveNumbers, scatterTensor } from './move-leaves.js';
import { type Move, movedShape, WHOLE } from './moves.js';
import { planSinkWrite, sinkOf } from './non-tensor-sinks.js';
import { expandMove } from './shape-moves.js';

interface Spread {
  /** The batch size that came with the values. */
  given: Shape;
  /** The batch size of the rows that are written. */
  picked: Shape;
  /** Leads to the level that is written. */
  path: Path;
}

export interface LeafWrite extends Spread {
  edit: Edit;
  node: DenseNode;
  move: Move;
}

/**
 * Broadcasts a value to `shape`. One that has too few dims spreads over those after the batch if it came with a batch
 * of the right rank, and otherwise by PyTorch's rule.
 */
export function spreadNumbers(value: NumericLeaf, shape: Shape, spread: Spread, key: string): NumericLeaf {
  if (sameShape(value.shape, shape)) return value;
  const { given, picked, path } = spread;
  const missing = repeated(1, shape.length - value.shape.length);
  const aligned = value.shape.toSpliced(given.length === picked.length ? given.length : 0, 0, ...missing);
  while (aligned.length > shape.length && aligned[0] === 1) aligned.shift();
  if (!broadcastsTo(aligned, shape)) {
    throw new ShapeError(
      `Cannot write a value of shape ${showShape(value.shape)} to ${showKey([...path, key])}, which needs the shape ` +
        `${showShape(shape)} there. Use set to give an entry another shape.`,
    );
  }
  if (isTensor(value)) return ops.broadcastTo(alias(value, aligned), shape);
  if (sizeOf(aligned) === 1) return BufferStorage.over(repeatValue(value.readAll(), shape));
  return moveNumbers(value.share(aligned), expandMove(aligned, shape));
}

/** One non-tensor value for each picked element. */
export function spreadElements(value: NonTensorDataBase, picked: Shape, path: Path): readonly unknown[] {
  const shape = value instanceof NonTensorStack ? value.shape : [];
  const broadcasts = shape.length > 0 && !sameShape(shape, picked) && broadcastsTo(shape, picked);
  return elementsOf(broadcasts ? (moveLeaf(value, expandMove(shape, picked)) as NonTensorStack) : value, picked, path);
}

function planTensorWrite(edit: Edit, old: tf.Tensor, move: Move, value: tf.Tensor): tf.Tensor | undefined {
  const next = move.keepsAll ? alias(value, old.shape) : scatterTensor(old, move, value);
  if (!isVariable(old)) return next;
  const snapshot = detach(next);
  edit.later(() => old.assign(snapshot));
  return undefined;
}

function planStorageWrite(write: LeafWrite, key: string, old: LeafStorage, value: NumericLeaf): Entry | undefined {
  const { edit, node, move, path } = write;
  old.assertWritable();
  const peers = node.peers;
  const isShared = old instanceof BufferStorage && old.holders > peers.length;
  const target = isShared ? BufferStorage.over(old.readAll()) : old;
  const isReady = isTensor(value) && value.dtype === old.storedType;
  const cast = isReady ? undefined : castValues(valuesOf(value, [...path, key]), old.storedType, [...path, key]);
  edit.store(() => {
    target.writeRows(move.rows!, sizeOf(old.shape, move.dims), cast?.data ?? borrowValues(value as tf.Tensor));
    target.markChanged();
  });
  edit.later(() => peers.forEach((peer) => peer.dropCached(key)));
  return isShared ? target : undefined;
}

function planNumericWrite(write: LeafWrite, key: string, old: NumericLeaf, source: NumericLeaf): Entry | undefined {
  const { edit, move, path } = write;
  const shape = movedShape(old.shape, move);
  const value = spreadNumbers(source, shape, write, key);
  if (sizeOf(shape) === 0) return undefined;
  if (!isTensor(old) && !isRecording()) return planStorageWrite(write, key, old, value);
  const where = [...path, key];
  if (!isTensor(old) && !(old instanceof BufferStorage)) {
    throw new InputTypeError(
      `Cannot write to ${showKey(where)} while gradients are recorded: it lives in a file or in shared memory, ` +
        'through which none flow. Write to a clone, or outside the gradient.',
    );
  }
  refuseUncastable(source, old.dtype, where);
  return planTensorWrite(edit, tensorOf(old, where), move, tensorOf(value, where, old.dtype));
}

function planNonTensorWrite(
  write: LeafWrite,
  key: string,
  old: NonTensorDataBase,
  value: NonTensorDataBase,
): Entry | undefined {
  const { edit, node, move, picked } = write;
  const [path, sink] = [[...write.path, key], sinkOf(node)];
  if (sink) planSinkWrite(edit, sink, [key, old], move.rows!, spreadElements(value, picked, path));
  if (value instanceof NonTensorData) {
    if (old instanceof NonTensorData && sameValue(old.data, value.data)) return undefined;
    if (move.keepsAll) return old instanceof MetaData ? new MetaData(value.data) : value;
  }
  if (old instanceof MetaData) throw new InputTypeError(`The MetaData ${showKey(path)} cannot differ from row to row.`);
  const [values, rowSize] = [spreadElements(value, picked, path), sizeOf(node.batchSize, move.dims)];
  if (old instanceof NonTensorStack && node.peers.length === 1) {
    edit.later(() => old.writeRows(move.rows!, rowSize, values));
    return undefined;
  }
  const next = NonTensorStack.over([...elementsOf(old, node.batchSize, path)], node.batchSize);
  next.writeRows(move.rows!, rowSize, values);
  return nonTensorOver([...next.values], node.batchSize);
}

function planUnbatchedWrite(write: LeafWrite, key: string, old: tf.Tensor, value: NumericLeaf): Entry | undefined {
  const path = [...write.path, key];
  refuseUncastable(value, old.dtype, path);
  const next = tensorOf(spreadNumbers(value, old.shape, { ...write, given: [], picked: [] }, key), path, old.dtype);
  if (write.move.keepsAll) {
    const tensor = planTensorWrite(write.edit, old, WHOLE, next);
    return tensor && new UnbatchedTensor(tensor);
  }
  if (sameTensor(old, next)) return undefined;
  throw new InputTypeError(`The unbatched tensor ${showKey(path)} cannot differ from row to row. Change it with set.`);
}

/** Gives the entry that must replace `old`, or undefined if the edit changes `old` itself. */
export function planLeafWrite(write: LeafWrite, key: string, old: Leaf, value: Entry): Entry | undefined {
  if (isNumeric(old) && isNumeric(value)) return planNumericWrite(write, key, old, value);
  const [numbers, path] = [numbersOf(value), [...write.path, key]];
  if (old instanceof UnbatchedTensor && numbers) return planUnbatchedWrite(write, key, old.data, numbers);
  if (old instanceof NonTensorDataBase) {
    if (value instanceof NonTensorDataBase) return planNonTensorWrite(write, key, old, value);
    if (isNumeric(value))
      return planNonTensorWrite(write, key, old, nonTensorOver(plainValues(value, path), value.shape));
  }
  const remedy = value instanceof NonTensorData && value.data === null ? 'Use NaN for a missing value' : 'Use set';
  throw new InputTypeError(
    `Cannot write ${describeEntry(value)} into ${showKey(path)}, ${describeEntry(old)}. ${remedy}.`,
  );
}
