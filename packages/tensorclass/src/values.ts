// Turns what a user gives for a field into what the field declares.
import {
  fromDict,
  isLeafNonTensor,
  isTensorCollection,
  NonTensorData,
  NonTensorDataBase,
  NonTensorStack,
  ShapeError,
  TensorDict,
} from '@tensorweave/tensordict';
import {
  type Batch,
  isPlainObject,
  isTensor,
  showKey,
  startsWith,
  toTypedLeaf,
} from '@tensorweave/tensordict/internal';
import type { Field } from './fields.js';
import type { AnyClass } from './types.js';

/** An instance that is made without the user's constructor, whose arguments may be any. */
export function instantiate(recordClass: AnyClass, source: object, options?: object): TensorDict {
  return Reflect.construct(TensorDict, [source, options], recordClass);
}

function toNonTensor(value: unknown, { batchSize }: Batch): unknown {
  // A tensor is passed on to be refused: as non-tensor data nobody would own it, and it would not be indexed.
  if (value instanceof NonTensorDataBase || isTensor(value)) return value;
  return Array.isArray(value) && batchSize.length > 0 ? new NonTensorStack(value) : new NonTensorData(value);
}

function toInstance(recordClass: AnyClass, value: unknown, batch: Batch): unknown {
  if (value instanceof recordClass) return value;
  const options = { batchSize: batch.batchSize, names: batch.names };
  if (isPlainObject(value) || value instanceof Map) return instantiate(recordClass, value, options);
  if (!isTensorCollection(value)) return value;
  return instantiate(recordClass, value, startsWith(value.batchSize, batch.batchSize) ? undefined : options);
}

/** A value that cannot become what the field declares is passed on, and the check of the entry then refuses it. */
export function prepareValue(field: Field, key: string, value: unknown, batch: Batch): unknown {
  const { dtype, class: recordClass } = field.declared;
  if (field.kind === 'nonTensor') return toNonTensor(value, batch);
  if (recordClass) return toInstance(recordClass, value, batch);
  const isConvertible = !isLeafNonTensor(value) && !isTensorCollection(value);
  return dtype && isConvertible ? toTypedLeaf(value, dtype, key) : value;
}

export function defaultValue(field: Field, key: string, batch: Batch): unknown {
  if (field.kind === 'nonTensor') return new NonTensorData(field.default);
  if (field.kind === 'nested') return prepareValue(field, key, field.default, batch);
  if (typeof field.default === 'function') return prepareValue(field, key, field.default([...batch.batchSize]), batch);
  const { shape = [] } = field.declared;
  const features = Array.isArray(field.default) ? [] : shape;
  if (features.includes(null)) {
    throw new ShapeError(`The default of ${showKey([key])} cannot fill a dim of any size. Make it a function.`);
  }
  const element = fromDict(new Map([[key, prepareValue(field, key, field.default, batch)]]));
  return element.expand([...batch.batchSize, ...(features as number[])]).getEntry(key);
}
