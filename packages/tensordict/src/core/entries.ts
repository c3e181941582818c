// What can be stored under a key, and how each kind is shared and freed.
import type { tf } from '@tensorweave/backend';
import { BufferStorage } from '../leaves/buffer.js';
import { NonTensorDataBase, NonTensorStack } from '../leaves/non-tensor.js';
import type { NumericLeaf } from '../leaves/numeric.js';
import { LeafStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { DictNode } from './node.js';
import { alias, type Handle, isTensor, isVariable } from './ownership.js';

export type Leaf = tf.Tensor | LeafStorage | UnbatchedTensor | NonTensorDataBase;
export type Entry = Leaf | DictNode;

export function isNumeric(entry: Entry | undefined): entry is NumericLeaf {
  return isTensor(entry) || entry instanceof LeafStorage;
}

/** The numbers of a leaf, batched or not. */
export function numbersOf(entry: Entry | undefined): NumericLeaf | undefined {
  return isNumeric(entry) ? entry : entry instanceof UnbatchedTensor ? entry.data : undefined;
}

export function describeEntry(entry: Entry): string {
  if (entry instanceof DictNode) return 'a tensordict';
  if (entry instanceof UnbatchedTensor) return 'an unbatched tensor';
  return entry instanceof NonTensorDataBase ? 'non-tensor data' : 'a tensor';
}

function shareTensor(tensor: tf.Tensor): tf.Tensor {
  return isVariable(tensor) ? tensor : alias(tensor);
}

/** The entry for another holder, without copying data. A variable stays itself. */
export function shareEntry(entry: Entry, linked = false): Entry {
  if (isTensor(entry)) return shareTensor(entry);
  if (entry instanceof DictNode) return entry.copy(linked);
  if (entry instanceof LeafStorage || entry instanceof NonTensorStack) return entry.share();
  return entry instanceof UnbatchedTensor ? new UnbatchedTensor(shareTensor(entry.data)) : entry;
}

export function visitEntry(entry: Entry, visit: (handle: Handle) => void): void {
  if (isTensor(entry)) {
    if (!isVariable(entry)) visit(entry);
  } else if (entry instanceof DictNode) entry.visitHandles(visit);
  else if (entry instanceof BufferStorage) visit(entry.lease);
  else if (entry instanceof UnbatchedTensor) visitEntry(entry.data, visit);
}

export function disposeEntry(entry: Entry): void {
  if (isTensor(entry)) {
    if (!isVariable(entry)) entry.dispose();
  } else if (entry instanceof DictNode) entry.dispose();
  else if (entry instanceof LeafStorage) entry.release();
  else if (entry instanceof UnbatchedTensor) disposeEntry(entry.data);
}

export function isFreed(entry: Entry): boolean {
  if (isTensor(entry) || entry instanceof DictNode) return entry.isDisposed;
  if (entry instanceof BufferStorage) return entry.lease.isDisposed;
  return entry instanceof UnbatchedTensor && entry.data.isDisposed;
}
