import { tidy } from '../engine/tidy.js';
import type { tf } from '../tf.js';
import { flatten, unflatten } from './flatten.js';

export { countLeaves, flatten, sameStructure, unflatten } from './flatten.js';
export type { Flattened, Structure } from './flatten.js';
export { FLATTEN, isPlainObject, partsOf } from './protocol.js';

/** The tensors of a tree, depth first. They are lent. */
export function leaves(tree: unknown): tf.Tensor[] {
  return flatten(tree).leaves;
}

/** A tree like this one, with `transform` of each tensor. It is the caller's. */
export function map<T>(tree: T, transform: (leaf: tf.Tensor, index: number) => tf.Tensor): T {
  return tidy(() => {
    const flat = flatten(tree);
    const mapped = flat.leaves.map((leaf, index) => transform(leaf, index));
    return unflatten<T>(flat.structure, mapped);
  });
}
