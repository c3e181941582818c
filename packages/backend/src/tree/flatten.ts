import { random } from '@tensorweave/host';
import { InputError } from '@tensorweave/host/internal';
import { tf } from '../tf.js';
import { isPlainObject, partsOf } from './protocol.js';
import type { AxisChange, NodeParts } from './protocol.js';

/** A tree without its leaves. */
export type Structure =
  | { readonly kind: 'leaf' }
  | { readonly kind: 'static'; readonly value: unknown }
  | {
      readonly kind: 'node';
      readonly type: unknown;
      readonly meta: unknown;
      readonly children: readonly Structure[];
      readonly rebuild: NodeParts['rebuild'];
    };

export interface Flattened<Leaf = tf.Tensor> {
  /** In depth-first order, and lent. */
  leaves: Leaf[];
  structure: Structure;
}

const LEAF: Structure = { kind: 'leaf' };
const MAX_DEPTH = 500;

const isTensor = (value: unknown): value is tf.Tensor => value instanceof tf.Tensor;

/** Lists the tensors of a tree, or else the values that `isLeaf` accepts. All other values stay in the structure. */
export function flatten(tree: unknown): Flattened;
export function flatten<Leaf>(tree: unknown, isLeaf: (value: unknown) => value is Leaf): Flattened<Leaf>;
export function flatten(tree: unknown, isLeaf: (value: unknown) => boolean = isTensor): Flattened<unknown> {
  const leaves: unknown[] = [];
  const visit = (value: unknown, depth: number): Structure => {
    if (isLeaf(value)) {
      leaves.push(value);
      return LEAF;
    }
    const parts = random.isKey(value) ? undefined : partsOf(value);
    if (!parts) return { kind: 'static', value };
    if (depth === MAX_DEPTH) {
      throw new InputError(`The tree contains itself, or is nested more than ${MAX_DEPTH} deep. Remove the cycle.`);
    }
    const type: unknown = isPlainObject(value) ? Object : Array.isArray(value) ? Array : (value as object).constructor;
    const children = Array.from(parts.children, (child) => visit(child, depth + 1));
    return { kind: 'node', type, meta: parts.meta, children, rebuild: (items, change) => parts.rebuild(items, change) };
  };
  return { structure: visit(tree, 0), leaves };
}

export function countLeaves(structure: Structure): number {
  if (structure.kind !== 'node') return structure.kind === 'leaf' ? 1 : 0;
  return structure.children.reduce((count, child) => count + countLeaves(child), 0);
}

/**
 * Builds a tree of this structure around other leaves. Arrays, objects and Maps hold the very leaves; containers take
 * their own handles, so call this inside `tidy` to free the rest.
 */
export function unflatten<T = unknown>(structure: Structure, leaves: readonly unknown[], change?: AxisChange): T {
  const expected = countLeaves(structure);
  if (leaves.length !== expected)
    throw new InputError(`The tree has ${expected} leaves, but ${leaves.length} were given.`);
  let next = 0;
  const build = (node: Structure): unknown => {
    if (node.kind === 'node') return node.rebuild(node.children.map(build), change);
    return node.kind === 'leaf' ? leaves[next++] : node.value;
  };
  return build(structure) as T;
}

function sameValue(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => sameValue(item, b[i]));
  return isPlainObject(a) && isPlainObject(b) && sameValue(Object.entries(a), Object.entries(b));
}

/** Whether two trees differ only in their leaves. */
export function sameStructure(a: Structure, b: Structure): boolean {
  if (a.kind === 'static' && b.kind === 'static') return sameValue(a.value, b.value);
  if (a.kind !== 'node' || b.kind !== 'node') return a.kind === b.kind;
  return (
    a.type === b.type &&
    sameValue(a.meta, b.meta) &&
    a.children.length === b.children.length &&
    a.children.every((child, i) => sameStructure(child, b.children[i]))
  );
}
