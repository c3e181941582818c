import { InputError } from '@tensorweave/host/internal';
import { aroundAxis, normalizeAxis, sameShape, showShape, sizeOf } from '../shapes.js';
import { tf } from '../tf.js';
import { toDType, toTensor } from './convert.js';
import type { Numeric, NumericDType } from './convert.js';

/** Joins tensors along `axis`, as the widest of their dtypes. Empty ones and gradients are fine at any rank. */
export function concat(tensors: readonly Numeric[], axis = 0): tf.Tensor {
  return tf.tidy(() => {
    if (tensors.length === 0) throw new InputError('concat: there is nothing to join. Pass at least one tensor.');
    const parts = tensors.map((x) => toTensor(x));
    const along = normalizeAxis('concat', axis, parts[0].rank);
    const frame = parts[0].shape.with(along, 0);
    if (!parts.every(({ shape }) => shape.length === frame.length && sameShape(shape.with(along, 0), frame))) {
      throw new InputError(
        `concat: ${parts.map(({ shape }) => showShape(shape)).join(', ')} differ off axis ${along}.`,
      );
    }
    const dtype = parts.map((part) => part.dtype).reduce((a, b) => tf.upcastType(a, b)) as NumericDType;
    const shape = frame.with(
      along,
      parts.reduce((length, part) => length + part.shape[along], 0),
    );
    if (sizeOf(shape) === 0) return tf.zeros(shape, dtype);
    const [rows] = aroundAxis(shape, along);
    const blocks = parts.filter(({ size }) => size > 0).map((part) => tf.reshape(toDType(part, dtype), [rows, -1]));
    return tf.reshape(blocks.length === 1 ? blocks[0] : tf.concat(blocks, 1), shape);
  });
}

/** Joins tensors of one shape along a new `axis`. */
export function stack(tensors: readonly Numeric[], axis = 0): tf.Tensor {
  return tf.tidy(() => {
    const parts = tensors.map((x) => toTensor(x));
    const along = normalizeAxis('stack', axis, (parts[0]?.rank ?? 0) + 1);
    return concat(
      parts.map((part) => tf.reshape(part, part.shape.toSpliced(along, 0, 1))),
      along,
    );
  });
}
