import type { Seed } from '@tensorweave/backend';
import { random } from '@tensorweave/host';
import { checkInteger } from '@tensorweave/host/internal';
import { refuseMisspelt } from '../core/arguments.js';
import { NO_BATCH, toEntry } from '../core/convert.js';
import { detachedEntry, toValue } from '../core/detach.js';
import { Edit } from '../core/edit.js';
import type { Entry } from '../core/entries.js';
import { IndexError, ShapeError, showShape } from '../core/errors.js';
import { NodeWrapper, nodeFor, nodeOf, produce, produceAll } from '../core/wrapper.js';
import { scoped } from '../core/ownership.js';
import { toPath } from '../core/paths.js';
import { selectPaths } from '../core/restructure.js';
import { checkDim, checkShape, range, repeated, type Shape } from '../core/shapes.js';
import { requireEntry, requireHolder } from '../core/walk.js';
import { planWrite } from '../layout/assign.js';
import {
  clampBound,
  gatherMove,
  type Index,
  type IndexArray,
  indexMove,
  readIndexArray,
} from '../layout/index-moves.js';
import { moveEntry, moveNode } from '../layout/move-nodes.js';
import { type Move, narrowMove, rowsMove, selectMove } from '../layout/moves.js';
import type { NumericLeaf } from '../leaves/numeric.js';
import type { Input, Key, Value } from '../types/keys.js';
import type { Source, TensorCollection } from '../types/schema.js';
import { valuesNode, writeEntry } from './writing.js';

export interface MinibatchOptions {
  /** The number of rows in a batch. */
  size: number;
  /** Decides the order; 0 by default. Pass another for each epoch. */
  seed?: Seed;
  /** Leave out a last batch that is short. */
  dropLast?: boolean;
  /** `false` keeps the rows in order. */
  shuffle?: boolean;
}

function pick<T extends NodeWrapper>(wrapper: T, plan: (batchSize: Shape) => Move): T {
  const node = nodeOf(wrapper);
  return produce(() => moveNode(node, plan(node.batchSize), true));
}

/** The pieces from each bound to the next, along a dim. */
function cutAt<T extends NodeWrapper>(wrapper: T, dim: number, bounds: readonly number[]): T[] {
  const node = nodeOf(wrapper);
  const piece = (end: number, i: number): Move =>
    narrowMove(node.batchSize, dim, bounds[i], Math.max(end - bounds[i], 0));
  return produceAll(() => bounds.slice(1).map((end, i) => moveNode(node, piece(end, i), true)));
}

function boundsOf(sizes: readonly number[]): number[] {
  const bounds = [0];
  for (const size of sizes) bounds.push(bounds[bounds.length - 1] + size);
  return bounds;
}

/** Writes a level of values, or one number, into the picked rows. */
export function writeRows(wrapper: NodeWrapper, values: unknown, move: Move, creates: boolean): void {
  const isScalar = typeof values === 'number' || typeof values === 'boolean';
  Edit.run((edit) => {
    const source = isScalar ? (toEntry(values, NO_BATCH, [], '', { exact: true }) as NumericLeaf) : valuesNode(values);
    planWrite(edit, nodeOf(wrapper), move, source, { path: [], creates });
  });
}

/** Picking and writing rows, by PyTorch's rules. Every result is the caller's to dispose. */
export class IndexingMethods extends NodeWrapper {
  /**
   * Indexes the batch dims: `at(0)`, `at('1:5:2', null)`, `at('...', -1)`, `at([2, 0])`, `at(mask)`.
   * Slices clamp; other positions out of range throw.
   */
  at(...index: Index[]): this {
    return pick(this, (batchSize) => indexMove(batchSize, index));
  }

  /** One entry of `at(...index)`. */
  getAt<S, const K extends Key<S>>(this: TensorCollection<S>, key: K, ...index: Index[]): Value<S, K>;
  getAt(key: unknown, ...index: Index[]): unknown {
    const [node, path] = [nodeFor(this, key), toPath(key)];
    const [holder, move] = [requireHolder(node, path), indexMove(node.batchSize, index)];
    // A lazy stack is indexed first, so that the one member that is picked may be ragged.
    const rows = (): Entry =>
      holder.isLazy
        ? requireEntry(moveNode(selectPaths(node, [path]), move), path)
        : moveEntry(requireEntry(node, path), move);
    return toValue(scoped(() => detachedEntry(rows(), path)));
  }

  /**
   * Writes a tensordict, a plain object or one number to `at(...index)`. Values are broadcast, and cast to the dtype
   * of each leaf. Entries that are missing here are made, with zeros in the other rows.
   */
  assignAt_(values: Source | number | boolean, ...index: Index[]): this {
    writeRows(this, values, indexMove(nodeOf(this).batchSize, index), true);
    return this;
  }

  /** Like `assignAt_`, but every entry must exist. */
  updateAt_(values: Source, ...index: Index[]): this {
    writeRows(this, values, indexMove(nodeOf(this).batchSize, index), false);
    return this;
  }

  /** The same as `updateAt_`. */
  copyAt_(values: Source, ...index: Index[]): this {
    return this.updateAt_(values, ...index);
  }

  /** Writes a value to one entry of `at(...index)`. */
  setAt_<S, const K extends Key<S>>(this: TensorCollection<S>, key: K, value: Input<S, K>, ...index: Index[]): this;
  setAt_(key: unknown, value: unknown, ...index: Index[]): this {
    const node = nodeOf(this);
    writeEntry(node, toPath(key), value, indexMove(node.batchSize, index));
    return this;
  }

  /** `out[i][j] = this[index[i][j]][j]` for dim 0, and likewise for other dims. */
  gather(dim: number, index: IndexArray): this {
    return pick(this, (batchSize) => gatherMove(batchSize, checkDim(dim, batchSize), index));
  }

  /** The elements where a boolean mask over the leading batch dims is true. */
  maskedSelect(mask: IndexArray): this {
    const { isMask, values } = readIndexArray(mask);
    if (!isMask && values.length > 0) throw new IndexError('maskedSelect needs booleans. For positions, use at.');
    return this.at(mask);
  }

  /** `length` elements of a dim, from `start`. */
  narrow(dim: number, start: number, length: number): this {
    return pick(this, (batchSize) => {
      const at = checkDim(dim, batchSize);
      const first = checkInteger('The start', start) < 0 ? start + batchSize[at] : start;
      if (first >= 0 && first + checkInteger('The length', length, 0) <= batchSize[at]) {
        return narrowMove(batchSize, at, first, length);
      }
      throw new IndexError(
        `${length} elements from ${start} are out of range for dim ${at} of ${showShape(batchSize)}.`,
      );
    });
  }

  /** Every slice along a dim, without that dim. */
  unbind(dim = 0): this[] {
    const node = nodeOf(this);
    const { batchSize } = node;
    const at = checkDim(dim, batchSize);
    return produceAll(() => range(batchSize[at]).map((i) => moveNode(node, selectMove(batchSize, at, i), true)));
  }

  /** Pieces of one size, the last perhaps shorter, or of the listed sizes. */
  split(size: number | readonly number[], dim = 0): this[] {
    const { batchSize } = nodeOf(this);
    const at = checkDim(dim, batchSize);
    const total = batchSize[at];
    if (typeof size === 'number') {
      const count = Math.max(Math.ceil(total / checkInteger('The size of a piece', size, 1)), 1);
      return cutAt(this, at, [...range(count).map((i) => i * size), total]);
    }
    const bounds = boundsOf(checkShape(size, 'A list of sizes'));
    if (bounds.at(-1) === total) return cutAt(this, at, bounds);
    throw new ShapeError(`The sizes ${showShape(size)} do not add up to dim ${at} of ${showShape(batchSize)}.`);
  }

  /** At most `count` pieces of one size, the last perhaps shorter. */
  chunk(count: number, dim = 0): this[] {
    const { batchSize } = nodeOf(this);
    const size = Math.ceil(batchSize[checkDim(dim, batchSize)] / checkInteger('The number of chunks', count, 1));
    return this.split(size > 0 ? size : repeated(0, count), dim);
  }

  /** Exactly `sections` pieces whose sizes differ by at most one, or the pieces between the listed positions. */
  tensorSplit(sections: number | readonly number[], dim = 0): this[] {
    const { batchSize } = nodeOf(this);
    const at = checkDim(dim, batchSize);
    const total = batchSize[at];
    if (typeof sections !== 'number') {
      return cutAt(this, at, [0, ...sections.map((cut) => clampBound(checkInteger('A position', cut), total)), total]);
    }
    const size = Math.floor(total / checkInteger('The number of sections', sections, 1));
    return cutAt(this, at, boundsOf(range(sections).map((i) => size + Number(i < total % sections))));
  }

  /** Gives `at(0)`, `at(1)` and so on, each made when it is asked for. */
  *[Symbol.iterator](): Generator<this, void, undefined> {
    const { batchSize } = nodeOf(this);
    if (batchSize.length === 0)
      throw new ShapeError('Cannot iterate over the batch size []. For entries, use items().');
    for (let i = 0; i < batchSize[0]; i++) yield this.at(i);
  }

  /** One pass over the first batch dim in shuffled batches, each made when it is asked for and the caller's. */
  minibatches(options: MinibatchOptions): Generator<this, void, undefined> {
    refuseMisspelt(options ?? null, ['size', 'seed', 'dropLast', 'shuffle']);
    const { size, seed = 0, dropLast = false, shuffle = true } = options;
    const { batchSize } = nodeOf(this);
    const count = batchSize[checkDim(0, batchSize)];
    checkInteger('The size of a minibatch', size, 1);
    const order = shuffle ? random.permutation(seed, count) : Int32Array.from(range(count));
    const end = dropLast ? count - (count % size) : count;
    return (function* (wrapper) {
      for (let start = 0; start < end; start += size) {
        const rows = order.slice(start, start + size);
        yield produce<typeof wrapper>(() =>
          moveNode(nodeOf(wrapper), rowsMove(batchSize, 1, [rows.length], [0], rows)),
        );
      }
    })(this);
  }
}
