import { isTracing, ops, tf } from '@tensorweave/backend';
import type { Numeric as BackendNumeric } from '@tensorweave/backend';
import { firstLengths, InputError, InputRangeError, isList, showShape } from '@tensorweave/host/internal';

/** A tensor, a number, or nested arrays of numbers. */
export type Numeric = BackendNumeric;

export interface Validated {
  /** Also check the range of parameters that are tensors, which reads them back. Plain numbers are always checked. */
  validate?: boolean;
}

/** What a parameter may hold. */
export interface ParameterSpec {
  /** Completes "scale must be …". */
  expected: string;
  accepts(value: number): boolean;
  /** How many trailing axes make up one member of the batch: 0 for a scalar, 1 for a vector, 2 for a matrix. */
  rank?: number;
  /** The value may have fewer axes than `rank`, and broadcast along the others. */
  broadcasts?: boolean;
  /** The value when none is given. Without one, the parameter is required. */
  fallback?: Numeric;
  /** Keep an int32 or bool tensor as it is. */
  keepType?: boolean;
}

export const REAL: ParameterSpec = { expected: 'finite', accepts: Number.isFinite };
export const BOUND: ParameterSpec = { expected: 'a number', accepts: (x) => !Number.isNaN(x) };
export const POSITIVE: ParameterSpec = { expected: 'positive and finite', accepts: (x) => x > 0 && x < Infinity };
export const NON_NEGATIVE: ParameterSpec = { expected: 'finite and 0 or more', accepts: (x) => x >= 0 && x < Infinity };
export const NON_ZERO: ParameterSpec = { expected: 'finite and not 0', accepts: (x) => x !== 0 && Number.isFinite(x) };
export const PROBABILITY: ParameterSpec = { expected: 'between 0 and 1', accepts: (x) => x >= 0 && x <= 1 };
export const LOG_WEIGHT: ParameterSpec = { expected: 'finite or -Infinity', accepts: (x) => x < Infinity };
export const COUNT: ParameterSpec = {
  expected: 'a whole number, 0 or more',
  accepts: (x) => Number.isInteger(x) && x >= 0,
};
export const FLAG: ParameterSpec = { expected: 'true, false, 0 or 1', accepts: (x) => x === 0 || x === 1 };

export const vector = (spec: ParameterSpec): ParameterSpec => ({ ...spec, rank: 1 });
export const matrix = (spec: ParameterSpec): ParameterSpec => ({ ...spec, rank: 2 });
export const optional = (spec: ParameterSpec, fallback: Numeric): ParameterSpec => ({ ...spec, fallback });

/** The shape of a tensor or of nested arrays. */
export function shapeOfValue(value: unknown): number[] {
  return value instanceof tf.Tensor ? value.shape : firstLengths(value);
}

/** The shape and float32 values of plain numbers. Unlike `tf.tensor`, this never reads `null` as 0. */
function readNumbers(label: string, value: unknown): { shape: number[]; values: Float32Array } {
  const shape = shapeOfValue(value);
  const values: number[] = [];
  const visit = (item: unknown, depth: number): void => {
    if (depth < shape.length) {
      if (!isList(item) || item.length !== shape[depth]) throw new InputError(`${label} has rows of unequal length.`);
      for (let i = 0; i < item.length; i++) visit(item[i], depth + 1);
    } else if (typeof item === 'number' || typeof item === 'boolean') {
      values.push(Number(item));
    } else {
      const found = item === null ? 'null' : typeof item;
      throw new InputError(`${label} must be a tensor, a number or nested arrays of numbers, but holds ${found}.`);
    }
  };
  visit(value, 0);
  return { shape, values: Float32Array.from(values) };
}

/** `value` as a float32 tensor, which may be `value` itself. Call it inside `tidy`. `label` starts any error. */
export function toFloat(label: string, value: unknown): tf.Tensor {
  if (!(value instanceof tf.Tensor)) {
    const { shape, values } = readNumbers(label, value);
    return tf.tensor(values, shape);
  }
  if (value.isDisposed) throw new InputError(`${label} is a disposed tensor.`);
  if (value.dtype === 'string' || value.dtype === 'complex64') {
    throw new InputError(`${label} must hold real numbers, not ${value.dtype}.`);
  }
  return value.dtype === 'float32' ? value : ops.cast(value, 'float32');
}

/** A checked parameter, as a new handle or the caller's own variable. Call it inside `tidy`. */
export function toParameter(label: string, value: unknown, spec: ParameterSpec, validate = false): tf.Tensor {
  if (value === undefined) throw new InputError(`${label} is missing.`);
  const isTensor = value instanceof tf.Tensor;
  const tensor = isTensor && spec.keepType ? value : toFloat(label, value);
  if (tensor.rank < (spec.rank ?? 0) && !spec.broadcasts) {
    throw new InputError(`${label} needs at least ${spec.rank} axes, but has shape ${showShape(tensor.shape)}.`);
  }
  if (!isTensor || (validate && !isTracing())) {
    for (const item of isTensor ? value.dataSync() : readNumbers(label, value).values) {
      if (!spec.accepts(item))
        throw new InputRangeError(`${label} must be ${spec.expected}, got ${+item.toPrecision(7)}.`);
    }
  }
  return tensor === value && !(value instanceof tf.Variable) ? ops.alias(tensor) : tensor;
}
