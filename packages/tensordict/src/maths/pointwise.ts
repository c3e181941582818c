// The broadcasting that all pointwise methods share.
import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { isSource, NO_BATCH, toEntry, toNode } from '../core/convert.js';
import { Edit } from '../core/edit.js';
import { isNumeric } from '../core/entries.js';
import { describe, disposed, ShapeError, showKey, showShape } from '../core/errors.js';
import { type NodeWrapper, isWrapper, nodeOf, produce } from '../core/wrapper.js';
import { DictNode } from '../core/node.js';
import { alias, isTensor } from '../core/ownership.js';
import { broadcastShapes, repeated, sameShape, type Shape } from '../core/shapes.js';
import { planWrite } from '../layout/assign.js';
import { broadcastNode } from '../layout/move-nodes.js';
import { WHOLE } from '../layout/moves.js';
import { tensorOf, widerDType } from '../leaves/numeric.js';
import { LeafStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { type Input, type LeafContext, type Operand, type Zip, zipLevels } from './zip.js';

/** What to do where two tensordicts differ in their keys: keep the common ones, or use this in place of a leaf. */
export type Default = 'intersection' | tf.Tensor | number | boolean;

/** A function of leaves that are lined up for broadcasting. */
export type Formula = (...inputs: Input[]) => tf.Tensor;

export function toOperand(value: unknown, node: DictNode): Operand {
  if (typeof value === 'number' || typeof value === 'boolean') return value;
  if (isWrapper(value)) return nodeOf(value);
  if (isSource(value)) return toNode(value, node);
  if (isTensor(value) && value.isDisposed) throw disposed(['operand']);
  const entry = isTensor(value) || value === undefined ? value : toEntry(value, NO_BATCH, [], 'operand');
  if (isNumeric(entry)) return tensorOf(entry, ['operand']);
  throw new InputTypeError(`An operand is a number, a tensor or a tensordict, but got ${describe(value)}.`);
}

/** All operands at one batch size. A tensor gets the rank of the batch, and is not copied. */
export function broadcastOperands(operands: readonly Operand[]): Operand[] {
  const shapeOf = (operand: Operand): Shape =>
    operand instanceof DictNode ? operand.batchSize : isTensor(operand) ? operand.shape : [];
  const batchSize = operands.map(shapeOf).reduce((joint, shape) => {
    const next = sameShape(joint, shape) ? joint : broadcastShapes(joint, shape);
    if (next) return next;
    throw new ShapeError(
      `An operand of shape ${showShape(shape)} does not broadcast with the batch size ${showShape(joint)}. ` +
        'To work on the dims after the batch, use apply.',
    );
  });
  return operands.map((operand) => {
    if (operand instanceof DictNode) return broadcastNode(operand, batchSize);
    if (!isTensor(operand) || operand.rank === 0) return operand;
    return alias(operand, [...repeated(1, batchSize.length - operand.rank), ...operand.shape]);
  });
}

/** Adds dims of size 1: after the batch for a leaf, and at the end for a tensor that goes with the batch. */
function lineUp(inputs: Input[], { operands, level, leaf, path, key }: LeafContext): Input[] {
  const [first] = inputs;
  if (inputs.every((input) => !isTensor(input) || (isTensor(first) && sameShape(input.shape, first.shape)))) {
    if (!(leaf instanceof UnbatchedTensor)) return inputs;
  }
  const batchDims = leaf instanceof UnbatchedTensor ? 0 : level.batchSize.length;
  const rank = Math.max(...inputs.map((input) => (isTensor(input) ? input.rank : 0)));
  let joint: Shape | undefined = [];
  return inputs.map((input, i) => {
    if (!isTensor(input) || input.rank === 0) return input;
    const isLeaf = operands[i] instanceof DictNode;
    const shape = input.shape.toSpliced(isLeaf ? batchDims : rank, 0, ...repeated(1, rank - input.rank));
    const next = isLeaf || !(leaf instanceof UnbatchedTensor) ? broadcastShapes(joint!, shape) : undefined;
    if (!next) {
      const shapes = inputs.filter(isTensor).map((tensor) => showShape(tensor.shape));
      throw new ShapeError(`In ${showKey([...path, key])}, the shapes ${shapes.join(' and ')} do not broadcast.`);
    }
    joint = next;
    return alias(input, shape);
  });
}

export function pointwiseZip(formula: Formula, fallback?: Default): Zip {
  const compute: Zip['compute'] = (inputs, context) => formula(...lineUp(inputs, context));
  if (fallback === undefined) return { compute, computeAligned: (inputs) => formula(...inputs) };
  if (fallback === 'intersection') return { compute, keys: fallback };
  if (isTensor(fallback) || typeof fallback === 'number' || typeof fallback === 'boolean') {
    return { compute, keys: 'union', fill: () => fallback };
  }
  throw new InputTypeError(`A default is 'intersection', a number or a tensor, but got ${describe(fallback)}.`);
}

function operandsOf(node: DictNode, others: readonly unknown[]): Operand[] {
  return broadcastOperands([node, ...others.map((other) => toOperand(other, node))]);
}

export function computePointwise<T extends NodeWrapper>(wrapper: T, others: readonly unknown[], zip: Zip): T {
  const node = nodeOf(wrapper);
  return produce(() => zipLevels(operandsOf(node, others), zip));
}

/** Writes the results of a zip over the leaves, which keep their shapes and dtypes. */
export function writeResults(node: DictNode, name: string, operands: () => readonly Operand[], zip: Zip): void {
  const compute: Zip['compute'] = (inputs, context) => {
    const result = zip.compute(inputs, context);
    const [old, where] = [inputs[0] as tf.Tensor, (): string => showKey([...context.path, context.key])];
    if (result && !sameShape(result.shape, old.shape)) {
      throw new ShapeError(
        `${name} cannot change ${where()} from ${showShape(old.shape)} to ${showShape(result.shape)}.`,
      );
    }
    if (result && widerDType(result.dtype, old.dtype) !== old.dtype) {
      throw new InputTypeError(
        `${name} would turn ${where()} from ${old.dtype} into ${result.dtype}. Cast it first, or use ` +
          `${name.slice(0, -1)}, which makes a new tensordict.`,
      );
    }
    if (result && context.leaf instanceof LeafStorage && context.leaf.storedType === 'float64') {
      throw new InputTypeError(
        `${name} would round the float64 values of ${where()} to float32. Cast it with float() first.`,
      );
    }
    return result;
  };
  Edit.run((edit) => {
    const results = zipLevels(operands(), { ...zip, compute, nonTensor: () => undefined });
    planWrite(edit, node, WHOLE, results, { path: [] });
  });
}

export function writePointwise<T extends NodeWrapper>(
  wrapper: T,
  name: string,
  others: readonly unknown[],
  zip: Zip,
): T {
  const node = nodeOf(wrapper);
  const keys = zip.keys === 'union' ? 'first' : zip.keys;
  writeResults(
    node,
    name,
    () => {
      const operands = operandsOf(node, others);
      if (operands[0] === node) return operands;
      const grown = showShape((operands[0] as DictNode).batchSize);
      throw new ShapeError(`${name} cannot change the batch size from ${showShape(node.batchSize)} to ${grown}.`);
    },
    { ...zip, keys },
  );
  return wrapper;
}
