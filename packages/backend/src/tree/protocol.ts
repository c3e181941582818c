import { isPlainObject } from '@tensorweave/host/internal';

export { isPlainObject } from '@tensorweave/host/internal';

/** The method by which a class becomes a tree. It is a `Symbol.for`, so a class can opt in without importing it. */
export const FLATTEN: unique symbol = Symbol.for('tensorweave.tree.flatten');

/** Tells a node that `vmap` has added one axis to every tensor below it, or removed one. */
export interface AxisChange {
  kind: 'added' | 'removed';
  /** The position of that axis, never negative, in the tensors that have it. */
  axis: number;
  size: number;
}

/** One level of a tree. */
export interface NodeParts<T = unknown> {
  /** Tensors, other trees and plain values. They are lent. */
  children: readonly unknown[];
  /**
   * All else on which `rebuild` depends, such as keys and a batch size. `jit` traces again when it differs. Arrays and
   * plain objects are compared by content, anything else by identity.
   */
  meta?: unknown;
  /**
   * Makes a node like this one from other children, taking its own handles on them as a constructor does. It must work
   * after the original node is disposed, and must not read the tensors' values.
   */
  rebuild(children: unknown[], change?: AxisChange): T;
  /** For a node whose tensors broadcast against each other: a copy in which each has every batch axis, for `vmap`. */
  expanded?(): T;
  /** For a node whose tensors have other axes after the batch axes: how many axes `vmap` may choose from. */
  batchRank?(): number;
}

/** An object that `jit`, `vmap` and `tree` can take apart and put together again. */
export interface TreeNode {
  [FLATTEN](): NodeParts;
}

const keepChildren = (children: unknown[]): unknown[] => children;

/** Takes one level of a tree apart. Gives `undefined` for anything that is not a container. */
export function partsOf(value: unknown): NodeParts | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (FLATTEN in value) return (value as TreeNode)[FLATTEN]();
  if (Array.isArray(value)) return { children: value, rebuild: keepChildren };
  if (value instanceof Map) {
    const keys = [...value.keys()];
    const rebuild = (children: unknown[]): unknown => new Map(keys.map((key, i) => [key, children[i]]));
    return { children: [...value.values()], meta: keys, rebuild };
  }
  if (!isPlainObject(value)) return undefined;
  const keys = Object.keys(value);
  const rebuild = (children: unknown[]): unknown => Object.fromEntries(keys.map((key, i) => [key, children[i]]));
  return { children: Object.values(value), meta: keys, rebuild };
}
