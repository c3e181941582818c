import type { tf } from '@tensorweave/backend';
import { isWrapper, NODE } from '../core/wrapper.js';
import { isTensor } from '../core/ownership.js';
import { heldLeaves } from '../core/walk.js';
import { NonTensorDataBase } from '../leaves/non-tensor.js';
import { LeafStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import type { TensorDict } from '../tensor-dict.js';
import type { TensorCollection } from '../types/schema.js';

/** Whether the value is a tensordict, a lazy stack or a tensorclass. */
export function isTensorCollection(value: unknown): value is TensorDict {
  return isWrapper(value);
}

/** Whether the value is a non-tensor entry as `getEntry` gives it. */
export function isNonTensor(value: unknown): value is NonTensorDataBase {
  return value instanceof NonTensorDataBase;
}

/** What `leavesOnly` lists by default: the entries that `get` gives as tensors. */
export function defaultIsLeaf(entry: unknown): boolean {
  return isTensor(entry) || entry instanceof LeafStorage || entry instanceof UnbatchedTensor;
}

/** An `isLeaf` that also counts non-tensor data. */
export function isLeafNonTensor(entry: unknown): boolean {
  return defaultIsLeaf(entry) || isNonTensor(entry);
}

/** A dtype, a tensor, or a tensordict, which passes a test if all its tensors do. */
export type Typed = tf.DataType | { readonly dtype: tf.DataType } | TensorCollection;

function hasDType(value: Typed, dtypes: readonly tf.DataType[]): boolean {
  if (isWrapper(value)) return heldLeaves(value[NODE]).every((leaf) => dtypes.includes(leaf.dtype));
  return dtypes.includes(typeof value === 'string' ? value : value.dtype);
}

/** float32 or complex64. */
export function isInexact(value: Typed): boolean {
  return hasDType(value, ['float32', 'complex64']);
}

export function isFloating(value: Typed): boolean {
  return hasDType(value, ['float32']);
}

export function isInteger(value: Typed): boolean {
  return hasDType(value, ['int32']);
}

export function isBool(value: Typed): boolean {
  return hasDType(value, ['bool']);
}
