import { FLATTEN, ops, tf, tree } from '@tensorweave/backend';
import { hasPrivateMembers } from './private-members.js';

/** A copy of a tree with new handles on the same data, so that either can be disposed alone. Variables stay. */
export function withOwnHandles<T>(value: T): T {
  if (value instanceof tf.Tensor) return (value instanceof tf.Variable ? value : ops.alias(value)) as T;
  const parts = tree.partsOf(value);
  if (!parts) return value;
  if (!(FLATTEN in (value as object))) return parts.rebuild(parts.children.map(withOwnHandles)) as T;
  return hasPrivateMembers(value as object) ? value : (parts.rebuild([...parts.children]) as T);
}

/** Whether two trees are built alike from the very same data, as a tree and its copy are. */
export function sharesEverything(a: unknown, b: unknown): boolean {
  const [first, second] = [tree.flatten(a), tree.flatten(b)];
  const sameData = (x: tf.Tensor, y: tf.Tensor): boolean => x.dataId === y.dataId && `${x.shape}` === `${y.shape}`;
  return (
    tree.sameStructure(first.structure, second.structure) &&
    first.leaves.every((leaf, i) => sameData(leaf, second.leaves[i]))
  );
}

const temporaries = new WeakSet<object>();

/**
 * Makes a part that a subclass only passes to `super`, which frees it after taking its own copy. An error names
 * `owner`, the class that the user called.
 */
export function temporary<T extends object>(owner: { name: string }, make: () => T): T {
  try {
    const part = make();
    temporaries.add(part);
    return part;
  } catch (error) {
    if (error instanceof Error) error.message = error.message.replace(/^\w+:/, `${owner.name}:`);
    throw error;
  }
}

export const isTemporary = (part: object): boolean => temporaries.has(part);
