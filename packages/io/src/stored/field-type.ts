import type { HostArray } from '@tensorweave/host';
import { DataError, InputRangeError } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { stringifyJson } from '../json/values.js';
import type { Batch } from './batches.js';
import { refuseEmptyGroups } from './keys.js';
import type { FieldType, Stored } from './tree.js';
import { ValueType } from './value-type.js';

export type Fields = readonly (readonly [string, FieldType])[];

const COLUMN_DTYPES = { float: 'float64', integer: 'int64', boolean: 'bool', text: 'text' } as const;

/** The type of one row of a part of a table. */
export function fieldTypeOf(node: Stored): FieldType {
  switch (node.kind) {
    case 'group':
      return { kind: 'struct', fields: [...node.entries].map(([name, child]) => [name, fieldTypeOf(child)]) };
    case 'array': {
      const element: FieldType = { kind: 'scalar', dtype: node.dtype === 'bfloat16' ? 'float32' : node.dtype };
      return node.shape.slice(1).reduceRight<FieldType>((item, length) => ({ kind: 'list', item, length }), element);
    }
    case 'column': {
      const large = node.column.type === 'text' && node.column.largeIntegers;
      return { kind: 'scalar', dtype: node.dtype ?? (large ? 'int64' : COLUMN_DTYPES[node.column.type]) };
    }
    case 'values':
      return node.type ?? ValueType.of(node.values);
    case 'shared':
      return ValueType.of([node.value]);
    case 'stack':
      throw new DataError('a lazy stack is not a column.');
  }
}

/** The batches with the schema that the first one sets, for formats that write it once. */
export async function* withSchema(batches: AsyncIterable<Batch>): AsyncGenerator<[Batch, Fields]> {
  let fields: Fields | undefined;
  for await (const batch of batches) {
    refuseEmptyGroups(batch.root);
    const own = [...batch.root.entries].map(([name, node]) => [name, fieldTypeOf(node)] as const);
    const first = (fields ??= own);
    const changed = own.find((field, i) => stringifyJson(field) !== stringifyJson(first[i]));
    if (changed)
      throw new DataError(
        `the column ${showKey([changed[0]])} changes its type from one batch to the next. Give it one type.`,
      );
    yield [batch, fields];
  }
}

/** A 64-bit integer, checked because typed arrays and writers wrap around in silence. */
export function toInt64(value: unknown, dtype: 'int64' | 'uint64'): bigint {
  const integer = BigInt(value as number);
  if (integer === (dtype === 'int64' ? BigInt.asIntN(64, integer) : BigInt.asUintN(64, integer))) return integer;
  throw new InputRangeError(`${dtype} cannot hold ${integer}. Read the column as text.`);
}

/** The digits of integers, none missing, as an array. */
export function integersOf(values: readonly unknown[], dtype: 'int64' | 'uint64'): HostArray {
  const shape = [values.length];
  return dtype === 'int64'
    ? { dtype, shape, data: BigInt64Array.from(values, (digits) => toInt64(digits, dtype)) }
    : { dtype, shape, data: BigUint64Array.from(values, (digits) => toInt64(digits, dtype)) };
}
