// The dtype in which operands meet.
import type { tf } from '@tensorweave/backend';
import { isTensor } from '../core/ownership.js';
import { tensorOver } from '../leaves/memory.js';
import { asDType, widerDType } from '../leaves/numeric.js';
import type { Input } from './zip.js';

function dtypeOf(input: Input): tf.DataType {
  if (typeof input === 'number') return (input | 0) === input ? 'int32' : 'float32';
  return typeof input === 'boolean' ? 'bool' : input.dtype;
}

/** The dtype of a result by PyTorch's rules, where a whole number counts as int32. */
export function resultDType(inputs: readonly Input[]): tf.DataType {
  return inputs.reduce<tf.DataType>((dtype, input) => widerDType(dtype, dtypeOf(input)), 'bool');
}

export function asTensor(input: Input, dtype: tf.DataType): tf.Tensor {
  if (isTensor(input)) return asDType(input, dtype);
  if (dtype === 'int32') return tensorOver(Int32Array.of(Number(input)), [], dtype);
  return asDType(tensorOver(Float32Array.of(Number(input)), [], 'float32'), dtype);
}

/** The inputs as tensors of one dtype, which is at least `least`. */
export function promote(inputs: readonly Input[], least: tf.DataType = 'bool'): tf.Tensor[] {
  const dtype = widerDType(resultDType(inputs), least);
  return inputs.map((input) => asTensor(input, dtype));
}
