import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { splitOptions } from '../core/arguments.js';
import { Edit } from '../core/edit.js';
import { ShapeError } from '../core/errors.js';
import { defineMethod } from '../core/install-methods.js';
import { NodeWrapper, nodeOf } from '../core/wrapper.js';
import type { DictNode } from '../core/node.js';
import { scoped } from '../core/ownership.js';
import { isPrefix, type NestedKey, type Path, toPath } from '../core/paths.js';
import { checkDim } from '../core/shapes.js';
import { planPut, planRemove } from '../core/structure.js';
import { numericLeaves, requireNumbers, sortByPath } from '../core/walk.js';
import { joinNumbers } from '../layout/join-leaves.js';
import { type NumericLeaf, tensorOf } from '../leaves/numeric.js';
import { type PackLayout, packNode } from '../pack-layout.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Key, RemovableKey, With } from '../types/keys.js';
import type { TensorCollection } from '../types/schema.js';

export interface JoinEntriesOptions<K extends NestedKey = NestedKey> {
  /** Where the result goes. */
  outKey: K;
  /** A dim of the leaves, after the batch dims; the last by default. */
  dim?: number;
  /** Keep the entries that were joined, which are removed by default. */
  keepEntries?: boolean;
}

/** Joins entries into a new one, in place. They are removed unless `keepEntries` is set, so the keys must allow that. */
export interface JoinEntries {
  <S, const K extends NestedKey>(
    this: TensorCollection<S>,
    ...args:
      | [...keys: RemovableKey<NoInfer<S>>[], options: JoinEntriesOptions<K>]
      | [...keys: Key<NoInfer<S>>[], options: JoinEntriesOptions<K> & { keepEntries: true }]
  ): TensorDict<With<S, K, tf.Tensor>>;
}

/** All the tensors as one, which is the caller's: in the order of insertion, or `sorted` by key. */
export interface JoinLeaves {
  (dim?: number, options?: { sorted?: boolean }): tf.Tensor;
  (options: { sorted?: boolean }): tf.Tensor;
}

export interface PackingMethods {
  catTensors: JoinEntries;
  stackTensors: JoinEntries;
  catFromTensorDict: JoinLeaves;
  stackFromTensorDict: JoinLeaves;
}

function joinAll(leaves: readonly NumericLeaf[], dim: number, stacks: boolean, path: Path): NumericLeaf {
  if (leaves.length === 0) throw new ShapeError('There is no tensor to join.');
  return joinNumbers(leaves, { dim: checkDim(dim, leaves[0].shape, Number(stacks), 'shape'), stacks }, path);
}

function joinEntries(node: DictNode, args: unknown[], stacks: boolean): void {
  const [keys, { outKey, dim = -1, keepEntries }] = splitOptions<unknown[], JoinEntriesOptions>(args);
  if (outKey === undefined) throw new InputTypeError("Name the key of the result: {outKey: 'joined'}.");
  const [paths, out] = [keys.map(toPath), toPath(outKey)];
  Edit.run((edit) => {
    const leaves = paths.map((path) => requireNumbers(node, path));
    if (!keepEntries) for (const path of paths) if (!isPrefix(out, path)) planRemove(edit, node, path);
    planPut(edit, node, out, joinAll(leaves, dim, stacks, out));
  });
}

function joinLeaves(node: DictNode, args: unknown[], stacks: boolean): tf.Tensor {
  const [[dim = 0], { sorted }] = splitOptions<[number?], { sorted: boolean }>(args);
  return scoped(() => {
    const found = numericLeaves(node);
    const leaves = (sorted ? sortByPath(found) : found).map(({ leaf }) => leaf);
    return tensorOf(joinAll(leaves, dim, stacks, ['the leaves']), ['the leaves']);
  });
}

/** Several entries as one tensor. */
export class PackingMethods extends NodeWrapper {
  /**
   * All the tensors as one, such as a dense layer takes: the dims of each after the batch are flattened, and laid end
   * to end in the order of the sorted keys, in a new dim that is the last by default. The tensor is the caller's, and
   * `layout.unpack` undoes the packing.
   */
  pack<S>(this: TensorCollection<S>, dim = -1): { tensor: tf.Tensor; layout: PackLayout<S> } {
    return packNode(nodeOf(this), dim);
  }
}

for (const [verb, stacks] of [
  ['cat', false],
  ['stack', true],
] as const) {
  defineMethod(PackingMethods, `${verb}Tensors`, function (...args: unknown[]) {
    joinEntries(nodeOf(this), args, stacks);
    return this;
  });
  defineMethod(PackingMethods, `${verb}FromTensorDict`, function (...args: unknown[]) {
    return joinLeaves(nodeOf(this), args, stacks);
  });
}
