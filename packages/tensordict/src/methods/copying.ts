import type { tf } from '@tensorweave/backend';
import { NO_BATCH, toEntry } from '../core/convert.js';
import { DenseNode } from '../core/dense-node.js';
import { type Entry, isNumeric, type Leaf, shareEntry } from '../core/entries.js';
import { NodeWrapper, nodeOf, produce } from '../core/wrapper.js';
import { LazyNode } from '../core/lazy-node.js';
import type { DictNode } from '../core/node.js';
import { alias, isTensor } from '../core/ownership.js';
import { mapEntries } from '../core/restructure.js';
import { checkDim, checkShape, range, type Shape } from '../core/shapes.js';
import { wrongKind } from '../core/walk.js';
import { densify } from '../layout/join-nodes.js';
import { moveNode } from '../layout/move-nodes.js';
import { selectMove } from '../layout/moves.js';
import { blankLike } from '../layout/pad.js';
import { paddedEntry, type PaddingOptions } from '../layout/ragged.js';
import { BufferStorage } from '../leaves/buffer.js';
import { checkScalar, fullLike, fullValues } from '../leaves/filled.js';
import { tensorOf, typeOf } from '../leaves/numeric.js';
import { LeafStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import type { LazyStackedTensorDict } from '../lazy-stack.js';
import type { TensorDict } from '../tensor-dict.js';
import type { TensorCollection, TensorSource } from '../types/schema.js';
import { ShapeError, showShape } from '../core/errors.js';

/** The present values of a leaf, which no write to a variable or a file will reach. */
export function snapshot(leaf: Leaf): Entry {
  if (isTensor(leaf)) return alias(leaf);
  if (leaf instanceof UnbatchedTensor) return new UnbatchedTensor(alias(leaf.data));
  const isExternal = leaf instanceof LeafStorage && !(leaf instanceof BufferStorage);
  return isExternal ? BufferStorage.over(leaf.readAll()) : shareEntry(leaf);
}

function newBuffers(node: DictNode, batchSize: Shape, value: number): DictNode {
  return blankLike(node, node.batchSize.length, checkShape(batchSize), (like, shape, path) => {
    const type = typeOf(like);
    if (type === 'complex64') return fullLike(like, shape, value, path);
    return value === 0 ? BufferStorage.zeros(shape, type) : BufferStorage.over(fullValues(shape, type, value, path));
  });
}

/** Copies, and new tensordicts modelled on this one. Each is the caller's to dispose, and is unlocked. */
export class CopyingMethods extends NodeWrapper {
  /**
   * An independent tensordict with the present values. Tensors are immutable, so only files are really copied.
   * With `recurse: false` it is `copy()`.
   */
  clone({ recurse = true }: { recurse?: boolean } = {}): this {
    return recurse ? produce(() => mapEntries(nodeOf(this), snapshot)) : this.copy();
  }

  /** A tensordict with its own keys, which holds the same variables and the same files as this one. */
  copy(): this {
    return produce(() => nodeOf(this).copy());
  }

  /** A plain `TensorDict` in memory with the present values, whatever kind of tensordict this is. */
  toTensorDict<S>(this: TensorCollection<S>): TensorDict<S> {
    return produce(() => {
      const dense = densify(nodeOf(this), (holder, key) => snapshot(holder.entry(key) as Leaf));
      dense.visitNodes((level) => (level.kind = undefined));
      return dense;
    });
  }

  /** Stacks the entries of a lazy stack. It throws if one is ragged. */
  contiguous(): this {
    return produce(() => densify(nodeOf(this)));
  }

  /** The same as `contiguous`. */
  densify(): this {
    return this.contiguous();
  }

  /** Whether no level is a lazy stack. */
  isContiguous(): boolean {
    let isDense = true;
    nodeOf(this).visitNodes((level) => (isDense &&= !level.isLazy));
    return isDense;
  }

  /** Stacks the entries of a lazy stack, padding ragged ones to their largest shape. */
  toPaddedTensor(paddingValue: number | boolean = 0, options: Pick<PaddingOptions, 'paddingSide'> = {}): this {
    return produce(() =>
      densify(nodeOf(this), (holder, key, path) =>
        shareEntry(
          isNumeric(holder.peek(key)) ? paddedEntry(holder, path, { ...options, paddingValue }) : holder.entry(key)!,
        ),
      ),
    );
  }

  /** A lazy stack of the slices along a dim. */
  toLazyStack<S>(this: TensorCollection<S>, dim = 0): LazyStackedTensorDict<S> {
    const node = nodeOf(this);
    const { batchSize, names } = node;
    const at = checkDim(dim, batchSize);
    if (batchSize[at] === 0) throw new ShapeError(`Dim ${at} of ${showShape(batchSize)} has no slice to stack.`);
    const member = (i: number): DictNode => moveNode(node, selectMove(batchSize, at, i));
    return produce(() => new LazyNode(range(batchSize[at]).map(member), at, names[at]));
  }

  /** No entries, and the same batch size. With `recurse`, the nested levels stay, empty too. */
  empty({ recurse = false }: { recurse?: boolean } = {}): TensorDict {
    const node = nodeOf(this);
    return produce(() => {
      const result = recurse ? mapEntries(node, () => undefined) : DenseNode.like(node);
      result.visitNodes((level) => (level.kind = undefined));
      return result;
    });
  }

  /** Zeros with these entries and another batch size, in buffers where writing a row costs only that row. */
  newZeros(batchSize: readonly number[]): this {
    return this.newFull(batchSize, 0);
  }

  /** The same as `newZeros`: JavaScript has no uninitialised memory, and untouched zeros take no room. */
  newEmpty(batchSize: readonly number[]): this {
    return this.newFull(batchSize, 0);
  }

  /** Like `newZeros`, with ones. */
  newOnes(batchSize: readonly number[]): this {
    return this.newFull(batchSize, 1);
  }

  /** Like `newZeros`, with any value. */
  newFull(batchSize: readonly number[], value: number | boolean): this {
    return produce(() => newBuffers(nodeOf(this), batchSize, checkScalar(value, 'The value')));
  }

  /** A tensordict whose batch size is the shape of `data`, and whose every leaf is `data` in that leaf's dtype. */
  newTensor(data: TensorSource): this {
    return produce(() => {
      const [node, values] = [nodeOf(this), toEntry(data, NO_BATCH, [], 'data', { exact: true })];
      if (!isNumeric(values)) throw wrongKind(['data'], values, 'a tensor');
      const make = (like: { dtype: tf.DataType }): tf.Tensor => alias(tensorOf(values, ['data'], like.dtype));
      return blankLike(node, Infinity, values.shape, make);
    });
  }
}
