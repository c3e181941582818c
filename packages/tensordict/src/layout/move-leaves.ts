// Carries out a move on one leaf: by copying memory where that is allowed, and otherwise by tfjs operations on rank 2.
import { ops, tf } from '@tensorweave/backend';
import { gatherInHeap } from '@tensorweave/backend/internal';
import type { HostArray } from '@tensorweave/host';
import { isNumeric, type Leaf, shareEntry } from '../core/entries.js';
import { alias, isTensor } from '../core/ownership.js';
import { type Shape, sizeOf } from '../core/shapes.js';
import { copyRun, gatherRows, scatterRows } from '../leaves/copy-rows.js';
import { allocate, hasDirectMemory, spanOf, zerosOf } from '../leaves/memory.js';
import { nonTensorOver, NonTensorStack } from '../leaves/non-tensor.js';
import { asDType, leafOver, type NumericLeaf } from '../leaves/numeric.js';
import { type Move, movedShape } from './moves.js';

function asRows(x: tf.Tensor, dims: number): tf.Tensor {
  return tf.reshape(x, [sizeOf(x.shape, 0, dims), sizeOf(x.shape, dims)]);
}

export function zerosTensor(shape: Shape, dtype: tf.DataType): tf.Tensor {
  return dtype === 'complex64' ? asDType(tf.zeros(shape as number[]), dtype) : tf.zeros(shape as number[], dtype);
}

/** Runs a rearrangement on the real and imaginary parts apart, since few kernels take complex numbers. */
export function byParts(inputs: tf.Tensor[], rearrange: (parts: tf.Tensor[]) => tf.Tensor): tf.Tensor {
  if (inputs[0].dtype !== 'complex64') return rearrange(inputs);
  return tf.complex(rearrange(inputs.map((x) => tf.real(x))), rearrange(inputs.map((x) => tf.imag(x))));
}

function takeRows(matrix: tf.Tensor, rows: Int32Array): tf.Tensor {
  const isRun = rows.every((row, i) => row === rows[0] + i);
  if (isRun) return ops.slice(matrix, [rows[0], 0], [rows.length, matrix.shape[1]!]);
  return ops.gather(matrix, tf.tensor1d(rows.slice(), 'int32'));
}

export function moveTensor(x: tf.Tensor, move: Move): tf.Tensor {
  const shape = movedShape(x.shape, move);
  if (move.keepsAll) return alias(x, shape);
  if (hasDirectMemory(x.dtype)) {
    const [out, rowSize] = [allocate(shape, x.dtype), sizeOf(x.shape, move.dims)];
    if (gatherInHeap(out, x, move.rows!, rowSize)) return out;
    const from = spanOf(x);
    gatherRows(spanOf(out), from, move.rows!, rowSize);
    return out;
  }
  if (sizeOf(shape) === 0) return zerosTensor(shape, x.dtype);
  return byParts([x], ([part]) => tf.reshape(takeRows(asRows(part, move.dims), move.rows!), shape));
}

/** Beyond this, storage gets to refuse a read before memory is taken for it. */
const MAX_DIRECT_SIZE = 2 ** 26;

/** Storage gives only the rows that are picked, as a tensor if one can hold them exactly. */
export function moveNumbers(leaf: NumericLeaf, move: Move): NumericLeaf {
  if (isTensor(leaf)) return moveTensor(leaf, move);
  const [shape, dtype] = [movedShape(leaf.shape, move), leaf.storedType];
  if (!move.rows) return leaf.share(shape);
  const rowSize = sizeOf(leaf.shape, move.dims);
  if (leaf.readRowsInto && dtype === leaf.dtype && hasDirectMemory(dtype) && sizeOf(shape) < MAX_DIRECT_SIZE) {
    const out = allocate(shape, dtype);
    const { data, start } = spanOf(out);
    leaf.readRowsInto(move.rows, rowSize, data.subarray(start, start + out.size));
    return out;
  }
  const data = sizeOf(shape) > 0 ? leaf.readRows(move.rows, rowSize) : zerosOf(dtype, 0);
  return leafOver({ dtype, shape, data } as HostArray);
}

export function moveLeaf(leaf: Leaf, move: Move): Leaf {
  if (isNumeric(leaf)) return moveNumbers(leaf, move);
  if (!(leaf instanceof NonTensorStack)) return shareEntry(leaf) as Leaf;
  const shape = movedShape(leaf.shape, move);
  if (move.keepsAll && shape.length > 0) return leaf.share(shape);
  const rowSize = sizeOf(leaf.shape, move.dims);
  const values: unknown[] = [];
  for (const row of move.rows ?? [0]) for (let k = 0; k < rowSize; k++) values.push(leaf.values[row * rowSize + k]);
  return nonTensorOver(values, shape);
}

/** A copy of `x` in which the rows that the move picks are those of `values`, which has x's dtype. */
export function scatterTensor(x: tf.Tensor, { dims, rows }: Move, values: tf.Tensor): tf.Tensor {
  const rowSize = sizeOf(x.shape, dims);
  if (hasDirectMemory(x.dtype)) {
    const out = allocate(x.shape, x.dtype);
    const old = spanOf(x);
    const to = spanOf(out);
    copyRun(to.data, to.start, old.data, old.start, x.size);
    const from = spanOf(values);
    scatterRows(spanOf(out), from, rows!, rowSize);
    return out;
  }
  // Picking from both at once gives a gradient to exactly the rows that stay, also when a row is written twice.
  const count = sizeOf(x.shape, 0, dims);
  const sources = Int32Array.from({ length: count }, (_, row) => row);
  rows!.forEach((row, i) => (sources[row] = count + i));
  return byParts([x, values], ([old, fresh]) => {
    const both = tf.concat([asRows(old, dims), tf.reshape(fresh, [rows!.length, rowSize])]);
    return tf.reshape(takeRows(both, sources), x.shape);
  });
}
