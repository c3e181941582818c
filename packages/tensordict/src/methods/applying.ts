import { detach, type tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { splitOptions } from '../core/arguments.js';
import { Edit } from '../core/edit.js';
import { type Entry, type Leaf, numbersOf, shareEntry } from '../core/entries.js';
import { batchMismatch, describe, ShapeError, showKey, showShape } from '../core/errors.js';
import { NodeWrapper, nodeOf, produce } from '../core/wrapper.js';
import { fitEntry } from '../core/fit.js';
import { denseLevels } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { makeOwnedVariable } from '../core/owned-variables.js';
import { isTensor, isVariable } from '../core/ownership.js';
import { type Path, toKey } from '../core/paths.js';
import { mapEntries } from '../core/restructure.js';
import { checkNames, checkShape, type Names, sameShape, startsWith } from '../core/shapes.js';
import { heldLeaves } from '../core/walk.js';
import { densify } from '../layout/join-nodes.js';
import { DenseNode } from '../core/dense-node.js';
import { type NumericLeaf, tensorOf } from '../leaves/numeric.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { writeResults } from '../maths/pointwise.js';
import { type LeafContext, type Zip, zipLevels } from '../maths/zip.js';
import type { TensorDict } from '../tensor-dict.js';
import type { TensorCollection } from '../types/schema.js';

export interface ApplyOptions {
  /** Write the results over the leaves, as `apply_` does. */
  inplace?: boolean;
  /** The batch size of the result, if the function changes it. */
  batchSize?: readonly number[];
  names?: Names;
  /** Is passed in place of a leaf that one of the other tensordicts lacks. */
  default?: tf.Tensor;
}

type Rest<Options> = TensorCollection[] | [...others: TensorCollection[], options: Options];
type Maybe = tf.Tensor | null | undefined;
type LeafFunction = (context: LeafContext, leaves: tf.Tensor[]) => unknown;

/** Gives every level of a new result the batch size, and checks its entries. */
function rebatch(node: DictNode, batchSize: readonly number[], names: Names, path: Path = []): DictNode {
  const result = new DenseNode(batchSize, names, node.kind);
  for (const key of node.keys()) {
    const entry = node.entry(key)!;
    const isLevel = entry instanceof DictNode;
    result.add(key, isLevel ? rebatch(entry, batchSize, names, [...path, key]) : fitEntry(entry, result, path, key));
  }
  return result;
}

function applyToLeaves(wrapper: NodeWrapper, call: LeafFunction, args: unknown[], forcesInPlace = false): unknown {
  const [others, options] = splitOptions<unknown[], ApplyOptions>(args);
  const [node, { batchSize, names }] = [nodeOf(wrapper), options];
  const levels = [node, ...others.map(nodeOf)];
  const odd = levels.find((level) => node.isLazy && !sameShape(level.batchSize, node.batchSize));
  if (odd) throw new ShapeError(`The batch sizes ${showShape(node.batchSize)} and ${showShape(odd.batchSize)} differ.`);
  const compute: Zip['compute'] = (leaves, context) => {
    const [result, { level, leaf, path, key }] = [call(context, leaves as tf.Tensor[]), context];
    if (result === undefined || result === null) return undefined;
    if (!isTensor(result) || result.isDisposed) {
      throw new InputTypeError(
        `For ${showKey([...path, key])} the function gave ${describe(result)}, not a live tensor.`,
      );
    }
    if (batchSize || leaf instanceof UnbatchedTensor || startsWith(result.shape, level.batchSize)) return result;
    throw batchMismatch([...path, key], result.shape, level.batchSize, 'Pass the new batchSize as an option.');
  };
  const zip: Zip = { compute, keys: 'first', dropsEmptied: true, fill: options.default && (() => options.default!) };
  if (forcesInPlace || options.inplace) {
    writeResults(node, 'apply_', () => levels, zip);
    return wrapper;
  }
  return produce(() => {
    if (!batchSize && !names) return zipLevels(levels, zip);
    const size = checkShape(batchSize ?? node.batchSize);
    return rebatch(zipLevels([densify(node), ...levels.slice(1)], zip), size, checkNames(names, size));
  });
}

/** Replaces leaves themselves, where writing in place would assign to a variable. */
function swapLeaves(edit: Edit, node: DictNode, swap: (leaf: NumericLeaf, key: string) => tf.Tensor | undefined): void {
  for (const level of denseLevels(node)) {
    for (const key of level.keys()) {
      const entry = level.entry(key);
      if (entry instanceof DictNode) swapLeaves(edit, entry, swap);
      const numbers = numbersOf(entry);
      const next = numbers && swap(numbers, key);
      if (next) edit.overwrite(level, key, entry instanceof UnbatchedTensor ? new UnbatchedTensor(next) : next);
    }
  }
}

function variablesOf(node: DictNode): tf.Variable[] {
  return heldLeaves(node).filter(isTensor).filter(isVariable);
}

/** Running functions over the leaves, and control over gradients. */
export class ApplyingMethods extends NodeWrapper {
  /**
   * A new tensordict of `fn(leaf, ...leavesOfOthers)` for every tensor. Each call runs as in `tf.tidy`. A result of
   * `undefined` drops the key, and non-tensor data passes through.
   */
  apply(fn: (...leaves: tf.Tensor[]) => tf.Tensor, ...rest: Rest<ApplyOptions>): this;
  apply(fn: (...leaves: tf.Tensor[]) => Maybe, ...rest: Rest<ApplyOptions>): TensorDict;
  apply(fn: (...leaves: tf.Tensor[]) => Maybe, ...rest: unknown[]): unknown {
    return applyToLeaves(this, (_, leaves) => fn(...leaves), rest);
  }

  /** Writes the results over the leaves, which keep their shapes and dtypes. */
  apply_(fn: (...leaves: tf.Tensor[]) => Maybe, ...rest: Rest<Pick<ApplyOptions, 'default'>>): this {
    return applyToLeaves(this, (_, leaves) => fn(...leaves), rest, true) as this;
  }

  /** Like `apply`, with the key first: its last part, or with `nestedKeys` all of it. */
  namedApply(fn: (key: string, ...leaves: tf.Tensor[]) => tf.Tensor, ...rest: Rest<ApplyOptions>): this;
  namedApply(
    fn: (key: string | string[], ...leaves: tf.Tensor[]) => tf.Tensor,
    ...rest: Rest<ApplyOptions & { nestedKeys?: boolean }>
  ): this;
  namedApply(fn: (key: string, ...leaves: tf.Tensor[]) => Maybe, ...rest: Rest<ApplyOptions>): TensorDict;
  namedApply(
    fn: (key: string | string[], ...leaves: tf.Tensor[]) => Maybe,
    ...rest: Rest<ApplyOptions & { nestedKeys?: boolean }>
  ): TensorDict;
  namedApply(fn: (key: never, ...leaves: tf.Tensor[]) => Maybe, ...rest: unknown[]): unknown {
    const [, { nestedKeys }] = splitOptions<[], { nestedKeys: boolean }>(rest);
    const call: LeafFunction = ({ path, key }, leaves) =>
      fn((nestedKeys ? toKey([...path, key]) : key) as never, ...leaves);
    return applyToLeaves(this, call, rest);
  }

  /** The present values, through which no gradient flows. Nothing is copied. */
  detach(): this {
    const stop = (leaf: Leaf): Entry => {
      if (leaf instanceof UnbatchedTensor) return new UnbatchedTensor(detach(leaf.data));
      return isTensor(leaf) ? detach(leaf) : shareEntry(leaf);
    };
    return produce(() => mapEntries(nodeOf(this), stop));
  }

  /** Stops gradients here. Variables give way to their present values. */
  detach_(): this {
    Edit.run((edit) => swapLeaves(edit, nodeOf(this), (leaf) => (isTensor(leaf) ? detach(leaf) : undefined)));
    return this;
  }

  /** Whether some leaf is a trainable variable. */
  get requiresGrad(): boolean {
    return variablesOf(nodeOf(this)).some((variable) => variable.trainable);
  }

  /**
   * Makes every float32 leaf a trainable variable, so that optimizers update it, or with `false` makes the variables
   * untrainable. Variables made here are freed with the last tensordict that holds them.
   */
  requiresGrad_(requiresGrad = true): this {
    const node = nodeOf(this);
    const needsVariable = (leaf: NumericLeaf): boolean =>
      requiresGrad && leaf.dtype === 'float32' && !(isTensor(leaf) && isVariable(leaf));
    Edit.run((edit) =>
      swapLeaves(edit, node, (leaf, key) =>
        needsVariable(leaf) ? makeOwnedVariable(tensorOf(leaf, [key])) : undefined,
      ),
    );
    for (const variable of variablesOf(node)) variable.trainable = requiresGrad && variable.dtype === 'float32';
    return this;
  }
}
