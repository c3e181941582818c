import { byteLengthOf, hostArrayOf, isHostDType, type HostDType } from '@tensorweave/host';
import { DataError, nestValues, sizeOf } from '@tensorweave/host/internal';
import { decodeUtf8 } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { parseJsonBytes } from '../json/values.js';
import { checkShape } from '../stored/arrays.js';
import { checkLimit } from '../core/limits.js';
import { elementsOf } from '../stored/row-values.js';
import type { FieldType } from '../stored/tree.js';

/** How the values of an MDS column are read. */
export interface Encoding {
  /** The column's type. Some arrays have their dtype and rank only in their samples, so it takes one if there is any. */
  field(sample: Uint8Array | undefined): FieldType;
  decode(bytes: Uint8Array): unknown;
}

const scalar = (dtype: HostDType | 'text' | 'json', decode: Encoding['decode']): Encoding => ({
  field: () => ({ kind: 'scalar', dtype }),
  decode,
});

function numbersOf(dtype: HostDType, shape: readonly number[], bytes: Uint8Array): unknown[] {
  return elementsOf(hostArrayOf(dtype, shape, bytes));
}

/** An array that starts with what its encoding leaves out: a byte for the dtype, and a byte and the sizes for the shape. */
function arrayHeader(
  bytes: Uint8Array,
  dtype: HostDType | undefined,
  shape: readonly number[] | undefined,
): { dtype: HostDType; shape: readonly number[]; at: number } {
  let at = 0;
  if (!dtype) {
    const name = `${['uint', 'int', 'float'][bytes[0] & 3]}${bytes[at++] & ~3}`;
    if (!isHostDType(name)) throw new DataError('an array has an unknown dtype.');
    dtype = name;
  }
  if (!shape) {
    const [rank, sizeType] = [bytes[at] >> 2, `uint${8 << (bytes[at++] & 3)}` as HostDType];
    shape = checkShape(
      numbersOf(sizeType, [rank], bytes.subarray(at, (at += byteLengthOf(sizeType, [rank])))).map(Number),
      'an array',
    );
  }
  return { dtype, shape, at };
}

function decodeArray(bytes: Uint8Array, { dtype, shape, at }: ReturnType<typeof arrayHeader>): unknown {
  const values = numbersOf(dtype, shape, bytes.subarray(at));
  const lists = sizeOf(shape.map((size) => size || 1));
  if (values.length === 0) checkLimit('entries', lists, `an array without elements has ${lists} rows`);
  return shape.length === 0 ? values[0] : nestValues(values, shape);
}

/** `isBool` marks a uint8 column that we wrote for booleans, which MDS lacks. */
export function encodingOf(encoding: string, isBool: boolean): Encoding {
  const [name, stored, sizes] = encoding.split(':');
  const element = isBool ? 'bool' : name === 'ndarray' ? stored : name === 'int' ? 'int64' : name;
  if (name === 'ndarray' && (element === undefined || isHostDType(element))) {
    const shape =
      sizes === undefined
        ? undefined
        : checkShape(sizes ? sizes.split(',').map(Number) : [], `the encoding ${quote(encoding)}`);
    const field = (sample: Uint8Array | undefined): FieldType => {
      const header: { dtype: HostDType; shape: readonly number[] } = sample
        ? arrayHeader(sample, element, shape)
        : { dtype: element ?? 'float64', shape: shape ?? [] };
      return header.shape.reduceRight<FieldType>((item, length) => ({ kind: 'list', item, length }), {
        kind: 'scalar',
        dtype: header.dtype,
      });
    };
    let first: HostDType | undefined;
    const decode = (bytes: Uint8Array): unknown => {
      const header = arrayHeader(bytes, element, shape);
      if (header.dtype !== (first ??= header.dtype))
        throw new DataError(`it has both ${first} and ${header.dtype} arrays. Give it one dtype.`);
      return decodeArray(bytes, header);
    };
    return { field, decode };
  }
  if (isHostDType(element)) return scalar(element, (bytes) => numbersOf(element, [], bytes)[0]);
  if (name === 'str' || name === 'bytes') return scalar('text', decodeUtf8);
  if (name === 'json') return scalar('json', (bytes) => parseJsonBytes(bytes, 'its JSON'));
  if (name === 'str_int') return scalar('int64', (bytes) => BigInt(decodeUtf8(bytes)));
  if (name === 'str_float' || name === 'str_decimal')
    return scalar('float64', (bytes) => Number(decodeUtf8(bytes).replace('inf', 'Infinity')));
  const why = name === 'pkl' ? 'is a pickle, which is never run' : 'is not supported';
  throw new DataError(`its encoding ${quote(encoding)} ${why}. Leave it out with the option columns.`);
}
