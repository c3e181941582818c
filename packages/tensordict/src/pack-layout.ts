import { isTracing, type tf } from '@tensorweave/backend';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { insertValue } from './core/convert.js';
import { DenseNode } from './core/dense-node.js';
import { describe, ShapeError, showKey, showShape } from './core/errors.js';
import { produce } from './core/wrapper.js';
import type { DictNode } from './core/node.js';
import { alias, isTensor, scoped } from './core/ownership.js';
import type { Path } from './core/paths.js';
import { checkDim, type Names, sizeOf, unnamed } from './core/shapes.js';
import { numericLeaves, sortByPath } from './core/walk.js';
import { joinNumbers } from './layout/join-leaves.js';
import { moveTensor } from './layout/move-leaves.js';
import { narrowMove } from './layout/moves.js';
import { movedimMove } from './layout/shape-moves.js';
import { asDType, plainValues, tensorOf } from './leaves/numeric.js';
import type { TensorDict } from './tensor-dict.js';

/** Where one leaf lies in a packed tensor. */
export interface PackedEntry {
  readonly key: readonly string[];
  /** The dims after the batch. */
  readonly shape: readonly number[];
  readonly dtype: tf.DataType;
  readonly offset: number;
}

/** How `pack` laid the tensors of a tensordict end to end. It holds no tensor. */
export class PackLayout<out S = unknown> {
  constructor(
    readonly entries: readonly PackedEntry[],
    /** The packed dim, counted from the end, so that batch dims may be added in front. */
    readonly dim: number,
    private readonly names: Names = [],
  ) {}

  /** The length of the packed dim. */
  get size(): number {
    return this.entries.reduce((size, { shape }) => size + sizeOf(shape), 0);
  }

  /** The tensors again, with their dtypes, in a tensordict that is the caller's. The batch size may be another. */
  unpack(tensor: tf.Tensor): TensorDict<S> {
    if (!isTensor(tensor)) throw new InputTypeError(`unpack takes a tensor, but got ${describe(tensor)}.`);
    if (tensor.shape.at(this.dim) !== this.size) {
      throw new ShapeError(`Dim ${this.dim} must have size ${this.size}, but the shape is ${showShape(tensor.shape)}.`);
    }
    return produce(() => {
      const packed = moveTensor(tensor, movedimMove(tensor.shape, this.dim, -1));
      const batchSize = packed.shape.slice(0, -1);
      const names = this.names.length === batchSize.length ? this.names : unnamed(batchSize.length);
      const result = new DenseNode(batchSize, names);
      for (const { key, shape, dtype, offset } of this.entries) {
        const part = moveTensor(packed, narrowMove(packed.shape, batchSize.length, offset, sizeOf(shape)));
        insertValue(result, [], key, asDType(alias(part, [...batchSize, ...shape]), dtype));
      }
      return result;
    });
  }
}

function refuseRounding(x: tf.Tensor, path: Path): void {
  const large = x.dtype === 'int32' && !isTracing() && plainValues(x, path).find((v) => Math.fround(Number(v)) !== v);
  if (large)
    throw new InputRangeError(`Packing with floats would round ${large} in ${showKey(path)}. Exclude that entry.`);
}

export function packNode<S>(node: DictNode, dim: number): { tensor: tf.Tensor; layout: PackLayout<S> } {
  const { batchSize, names } = node;
  const at = checkDim(dim, batchSize, 1);
  const entries: PackedEntry[] = [];
  const tensor = scoped(() => {
    const leaves = sortByPath(numericLeaves(node));
    if (leaves.length === 0) throw new ShapeError('There is no tensor to pack.');
    const hasFloats = leaves.some(({ leaf }) => leaf.dtype === 'float32');
    let offset = 0;
    const parts = leaves.map(({ path, leaf }) => {
      const [x, shape] = [tensorOf(leaf, path), leaf.shape.slice(batchSize.length)];
      if (hasFloats) refuseRounding(x, path);
      entries.push({ key: path, shape, dtype: x.dtype, offset });
      offset += sizeOf(shape);
      return alias(x, [...batchSize, sizeOf(shape)]);
    });
    const packed = joinNumbers(parts, { dim: batchSize.length, stacks: false }, ['the leaves']) as tf.Tensor;
    return moveTensor(packed, movedimMove(packed.shape, -1, at));
  });
  return { tensor, layout: new PackLayout(entries, at - batchSize.length - 1, names) };
}
