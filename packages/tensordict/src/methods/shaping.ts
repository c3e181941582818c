import type { tf } from '@tensorweave/backend';
import { NodeWrapper, nodeOf, produce } from '../core/wrapper.js';
import { checkDim, repeated, type Shape } from '../core/shapes.js';
import { type IndexArray, readIndexArray } from '../layout/index-moves.js';
import { moveNode } from '../layout/move-nodes.js';
import type { Move } from '../layout/moves.js';
import { padNode } from '../layout/pad.js';
import * as moves from '../layout/shape-moves.js';
import { isTensor } from '../core/ownership.js';
import type { TensorCollection } from '../types/schema.js';

function moved<T extends NodeWrapper>(wrapper: T, plan: (batchSize: Shape) => Move): T {
  const node = nodeOf(wrapper);
  return produce(() => moveNode(node, plan(node.batchSize)));
}

/** Rearranging the batch dims, as PyTorch rearranges a tensor. The dims after them stay; results are the caller's. */
export class ShapingMethods extends NodeWrapper {
  /** Another batch size with as many elements; one dim may be -1. Nothing is copied, and dim names are dropped. */
  reshape(shape: readonly number[]): this {
    return moved(this, (batchSize) => moves.reshapeTo(batchSize, shape));
  }

  /** The same as `reshape`. */
  view(shape: readonly number[]): this {
    return this.reshape(shape);
  }

  /** Merges the dims from `startDim` to `endDim`, both included. */
  flatten(startDim = 0, endDim = -1): this {
    return moved(this, (batchSize) => moves.flattenMove(batchSize, startDim, endDim));
  }

  /** Splits one dim into several; one size may be -1. */
  unflatten(dim: number, sizes: readonly number[]): this {
    return moved(this, (batchSize) => moves.unflattenMove(batchSize, dim, sizes));
  }

  /** Drops every dim of size 1, or those of the given dims that have size 1. */
  squeeze(dims?: number | readonly number[]): this {
    return moved(this, (batchSize) => moves.squeezeMove(batchSize, dims));
  }

  /** Adds a dim of size 1. */
  unsqueeze(dim: number): this {
    return moved(this, (batchSize) => moves.unsqueezeMove(batchSize, dim));
  }

  atLeast1d(): this {
    return moved(this, (batchSize) => moves.atLeastMove(batchSize, 1));
  }

  /** `[n]` becomes `[1, n]`. */
  atLeast2d(): this {
    return moved(this, (batchSize) => moves.atLeastMove(batchSize, 2));
  }

  /** `[n]` becomes `[1, n, 1]`, and `[m, n]` becomes `[m, n, 1]`. */
  atLeast3d(): this {
    return moved(this, (batchSize) => moves.atLeastMove(batchSize, 3));
  }

  /** New dim `i` is old dim `dims[i]`. */
  permute(dims: readonly number[]): this {
    return moved(this, (batchSize) => moves.permuteMove(batchSize, dims));
  }

  /** Swaps two dims. */
  transpose(dim0: number, dim1: number): this {
    return moved(this, (batchSize) => moves.transposeMove(batchSize, dim0, dim1));
  }

  /** The same as `transpose`. */
  swapaxes(dim0: number, dim1: number): this {
    return this.transpose(dim0, dim1);
  }

  /** The same as `transpose`. */
  swapdims(dim0: number, dim1: number): this {
    return this.transpose(dim0, dim1);
  }

  /** Moves dims to new positions; the others keep their order. */
  movedim(source: number | readonly number[], destination: number | readonly number[]): this {
    return moved(this, (batchSize) => moves.movedimMove(batchSize, source, destination));
  }

  /** The same as `movedim`. */
  moveaxis(source: number | readonly number[], destination: number | readonly number[]): this {
    return this.movedim(source, destination);
  }

  /** Broadcasts to a batch size, in which -1 keeps a dim. The rows are copied. */
  expand(shape: readonly number[]): this {
    return moved(this, (batchSize) => moves.expandMove(batchSize, shape));
  }

  /** The same as `expand`. */
  broadcastTo(shape: readonly number[]): this {
    return this.expand(shape);
  }

  /** Expands to the batch size of a tensordict, or to the shape of a tensor. */
  expandAs(other: TensorCollection | tf.Tensor): this {
    return this.expand(isTensor(other) ? other.shape : nodeOf(other).batchSize);
  }

  /** Repeats the whole along each dim: a, b, a, b. */
  repeat(repeats: readonly number[]): this {
    return moved(this, (batchSize) => moves.repeatMove(batchSize, repeats));
  }

  /** Like `repeat`, but counts may be left out for the leading dims. */
  tile(repeats: readonly number[]): this {
    return this.repeat([...repeated(1, nodeOf(this).batchSize.length - repeats.length), ...repeats]);
  }

  /** Repeats each element in place: a, a, b, b. Without a dim, the batch is flattened first. */
  repeatInterleave(repeats: number | IndexArray, dim?: number): this {
    const node = nodeOf(this);
    return produce(() => {
      const source = dim === undefined ? moveNode(node, moves.flattenMove(node.batchSize, 0, -1)) : node;
      const [{ batchSize }, { values }] = [source, readIndexArray(repeats)];
      return moveNode(source, moves.interleaveMove(batchSize, checkDim(dim ?? 0, batchSize), values));
    });
  }

  /** Reverses the given dims. */
  flip(dims: number | readonly number[]): this {
    return moved(this, (batchSize) => moves.flipMove(batchSize, dims));
  }

  /** Reverses dim 1. */
  fliplr(): this {
    return this.flip(1);
  }

  /** Reverses dim 0. */
  flipud(): this {
    return this.flip(0);
  }

  /** Shifts elements along dims, and those that leave one end come in at the other. Without dims, as if flattened. */
  roll(shifts: number | readonly number[], dims?: number | readonly number[]): this {
    return moved(this, (batchSize) => moves.rollMove(batchSize, shifts, dims));
  }

  /** Turns by quarters, from the first of two dims towards the second. */
  rot90(turns = 1, dims: readonly number[] = [0, 1]): this {
    return moved(this, (batchSize) => moves.rot90Move(batchSize, turns, dims));
  }

  /** Adds rows of `value`: `[before, after]` for dim 0, then for dim 1, and so on. Non-tensor rows get `null`. */
  pad(widths: readonly number[], value: number | boolean = 0): this {
    return produce(() => padNode(nodeOf(this), widths, value));
  }
}
