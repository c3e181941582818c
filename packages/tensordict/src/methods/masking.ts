import { ops, type tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { type Entry, shareEntry } from '../core/entries.js';
import { describe, ShapeError, showShape } from '../core/errors.js';
import { NodeWrapper, nodeOf, produce } from '../core/wrapper.js';
import type { DictNode } from '../core/node.js';
import { alias, isTensor, scoped } from '../core/ownership.js';
import { broadcastsTo, repeated, type Shape } from '../core/shapes.js';
import { type IndexArray, indexMove } from '../layout/index-moves.js';
import { checkScalar, fullLike } from '../leaves/filled.js';
import { elementsOf, NonTensorData, NonTensorDataBase, nonTensorOver, sameValue } from '../leaves/non-tensor.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { broadcastOperands, pointwiseZip, toOperand } from '../maths/pointwise.js';
import { asTensor, promote } from '../maths/promotion.js';
import { type LeafContext, type Zip, zipLevels } from '../maths/zip.js';
import { writeRows } from './indexing.js';
import type { Operand } from './pointwise.js';

/** A mask over the leading batch dims, as a tensor. */
function toMask(value: unknown, node: DictNode): tf.Tensor {
  const mask = toOperand(value, node);
  if (!isTensor(mask) || mask.dtype !== 'bool') {
    throw new InputTypeError(
      `A mask is a tensor or an array of booleans; got ${isTensor(mask) ? mask.dtype : describe(value)}.`,
    );
  }
  const shared = Math.min(mask.rank, node.batchSize.length);
  if (broadcastsTo(mask.shape.slice(0, shared), node.batchSize.slice(0, shared))) return mask;
  throw new ShapeError(
    `A mask of shape ${showShape(mask.shape)} does not fit the batch size ${showShape(node.batchSize)}.`,
  );
}

function spreadMask(mask: tf.Tensor, batchSize: Shape): tf.Tensor {
  return ops.broadcastTo(alias(mask, [...mask.shape, ...repeated(1, batchSize.length - mask.rank)]), batchSize);
}

/** Takes each element's non-tensor value from the side that the mask chooses. */
function chooseNonTensor(
  [own, , other]: (Entry | undefined)[],
  { level, operands, path, key, leaf }: LeafContext,
): Entry {
  const isSame = own instanceof NonTensorData && other instanceof NonTensorData && sameValue(own.data, other.data);
  if (isSame || !(own instanceof NonTensorDataBase && other instanceof NonTensorDataBase)) return shareEntry(leaf);
  const { batchSize } = level;
  const keeps = spreadMask(operands[1] as tf.Tensor, batchSize).dataSync();
  const [mine, theirs] = [own, other].map((entry) => elementsOf(entry, batchSize, [...path, key]));
  return nonTensorOver(
    mine.map((value, i) => (keeps[i] ? value : theirs[i])),
    batchSize,
  );
}

/** A choice changes no value, and unbatched tensors have no rows to choose between. */
function asChoice(zip: Zip): Zip {
  const compute: Zip['compute'] = (inputs, context) =>
    context.leaf instanceof UnbatchedTensor ? context.leaf.data : zip.compute(inputs, context);
  return { ...zip, compute, isExact: true };
}

/** Choosing by a boolean mask, which covers the leading batch dims. */
export class MaskingMethods extends NodeWrapper {
  /**
   * This tensordict where the condition is true, and `other` elsewhere. With `pad`, the keys may differ, and that
   * number stands in for a missing leaf.
   */
  where(condition: IndexArray, other: Operand, { pad }: { pad?: number | boolean } = {}): this {
    const node = nodeOf(this);
    const zip = pointwiseZip((own, mask, theirs) => {
      const [a, b] = promote([own, theirs]);
      return ops.where(mask, a, b);
    });
    const padding: Partial<Zip> = { keys: 'union', fill: (like) => asTensor(checkScalar(pad, 'pad'), like.dtype) };
    const complete = asChoice({ ...zip, nonTensor: chooseNonTensor, ...(pad === undefined ? {} : padding) });
    return produce(() => {
      const [own, theirs] = broadcastOperands([node, toOperand(other, node)]);
      return zipLevels([own, toMask(condition, own as DictNode), theirs], complete);
    });
  }

  /** `value`, cast to each leaf's dtype, where the mask is true. */
  maskedFill(mask: IndexArray, value: number | boolean): this {
    const [node, fill] = [nodeOf(this), checkScalar(value, 'The value')];
    const zip = pointwiseZip((x, chosen) =>
      ops.where(chosen, fullLike(x as tf.Tensor, [], fill, ['value']) as tf.Tensor, x),
    );
    return produce(() => zipLevels([node, toMask(mask, node)], asChoice(zip)));
  }

  maskedFill_(mask: IndexArray, value: number | boolean): this {
    const node = nodeOf(this);
    scoped(() => {
      const chosen = toMask(mask, node);
      const move = indexMove(node.batchSize, [spreadMask(chosen, node.batchSize.slice(0, chosen.rank))]);
      writeRows(this, checkScalar(value, 'The value'), move, false);
    });
    return this;
  }
}
