import { InputError, InputTypeError, isList } from '@tensorweave/host/internal';
import { tensorOf } from '../engine/host-data.js';
import { alias, detach } from '../engine/identity.js';
import { tf } from '../tf.js';

type NumberArray = Float32Array | Float64Array | Int32Array | Int16Array | Int8Array | Uint32Array | Uint16Array;
type Nested = number | boolean | Uint8Array | NumberArray | readonly Nested[];

/** A tensor, or numbers from which one can be made. */
export type Numeric = tf.Tensor | Nested;

export type NumericDType = 'float32' | 'int32' | 'bool';

const isInt32 = (value: unknown): boolean => typeof value === 'number' && (value | 0) === value;

function fromTypedArray(values: Uint8Array | NumberArray, dtype: NumericDType): Float32Array | Int32Array | Uint8Array {
  if (dtype === 'bool') return Uint8Array.from(values, (value) => +(value !== 0));
  return dtype === 'int32' ? new Int32Array(values) : new Float32Array(values);
}

/** tfjs reads `null` as 0, and cuts or pads rows to the length of the first. `model` is the first row at this depth. */
function checkRows(row: unknown, model: unknown = row): void {
  if (row == null) throw new InputTypeError(`Expected numbers, but found ${row}. Use NaN for a missing value.`);
  if (!isList(row) && !isList(model)) return;
  if (!isList(row) || !isList(model) || row.length !== model.length) {
    throw new InputError('The rows of a nested array must be equally long. Pad the short ones.');
  }
  if (Array.isArray(row) || isList(model[0])) for (let i = 0; i < row.length; i++) checkRows(row[i], model[0]);
}

/** `tf.tensor` for every kind of typed array, with a bool that is 0 or 1. The values are copied. */
export function tensor(values: Nested, shape?: readonly number[], dtype?: NumericDType): tf.Tensor {
  checkRows(values);
  if (!ArrayBuffer.isView(values)) return tf.tensor(values as tf.TensorLike, shape && [...shape], dtype);
  const fitsInt32 = !/^(Float|Uint32)/.test(values[Symbol.toStringTag]);
  const type = dtype ?? (fitsInt32 ? 'int32' : 'float32');
  return tf.tensor(fromTypedArray(values, type), shape && [...shape], type);
}

/** `x` itself if it is a tensor, so call it inside a tidy. */
export function toTensor(x: Numeric, dtype?: NumericDType): tf.Tensor {
  if (x instanceof tf.Tensor) {
    x.throwIfDisposed();
    if (x.dtype === 'string')
      throw new InputTypeError('Expected numbers, but got a string tensor. Keep text in an array.');
    return x;
  }
  if (typeof x === 'number' && dtype === undefined) return tensorOf(Float32Array.of(x), []);
  if (x == null || typeof x === 'string')
    throw new InputTypeError(`Expected a tensor or numbers, but got ${String(x)}.`);
  return tensor(x, undefined, dtype);
}

/** `x` itself if it is a tensor of that dtype, so call it inside a tidy. */
export function toDType(x: Numeric, dtype: NumericDType): tf.Tensor {
  const input = toTensor(x, dtype === 'float32' ? undefined : dtype);
  return input.dtype === dtype ? input : cast(input, dtype);
}

export const toFloat = (x: Numeric): tf.Tensor => toDType(x, 'float32');

/** Like `toTensor`, with a bool turned into int32, which more kernels handle. */
export function toNumbers(x: Numeric): tf.Tensor {
  const input = toTensor(x);
  return input.dtype === 'bool' ? tf.cast(input, 'int32') : input;
}

/** Both as int32 if each is an int32 or bool tensor, or a whole number next to one; otherwise as float32. */
export function promote(a: Numeric, b: Numeric): [tf.Tensor, tf.Tensor] {
  const isIntegral = (x: Numeric): boolean =>
    typeof x === 'boolean' || (x instanceof tf.Tensor && x.dtype !== 'float32');
  const integral = isIntegral(a) ? isIntegral(b) || isInt32(b) : isIntegral(b) && isInt32(a);
  return integral ? [toDType(a, 'int32'), toDType(b, 'int32')] : [toFloat(a), toFloat(b)];
}

/** Converts to `dtype`: any value but 0 is true, NaN becomes the integer 0, and the same dtype costs no copy. */
export function cast(x: Numeric, dtype: tf.DataType): tf.Tensor {
  return tf.tidy(() => {
    const input = toTensor(x);
    if (input.dtype === dtype) return alias(input);
    if (dtype === 'bool') {
      const flat = tf.reshape(detach(input), [input.size]);
      return tf.reshape(tf.notEqual(flat, tf.scalar(0, input.dtype)), input.shape);
    }
    if (dtype !== 'int32' || input.dtype !== 'float32') return tf.cast(input, dtype);
    const values = detach(input);
    return tf.cast(tf.getBackend() === 'tensorflow' ? tf.where(tf.isNaN(values), 0, values) : values, dtype);
  });
}

/** Applies an operation that moves values about, through int32 for a bool tensor, which wasm would garble. */
export function avoidingBool(x: Numeric, move: (input: tf.Tensor) => tf.Tensor): tf.Tensor {
  return tf.tidy(() => {
    const input = toTensor(x);
    const moved = input.dtype === 'bool' ? cast(move(tf.cast(input, 'int32')), 'bool') : move(input);
    return moved === input ? alias(input) : moved;
  });
}
