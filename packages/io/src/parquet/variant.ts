// Parquet's VARIANT. hyparquet 1.35 misreads the parts that are "shredded" into columns, and rounds decimals twice.
import { DataError } from '@tensorweave/host/internal';
import type { SchemaElement } from 'hyparquet';
import { checkRange, decodeUtf8, uintAt, viewOf } from '../core/bytes.js';
import { DamageError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { dateText, timestampText } from '../core/timestamps.js';
import { decimalOf, textOfBytes, uuidText } from '../stored/declared-columns.js';
import { integerName } from './leaves.js';

type Fields = Map<string, unknown>;

const int32 = (bytes: Uint8Array): number => viewOf(bytes).getInt32(0, true);
const int64 = (bytes: Uint8Array): bigint => viewOf(bytes).getBigInt64(0, true);
const int128 = (bytes: Uint8Array): bigint => BigInt.asUintN(64, int64(bytes)) | (int64(bytes.subarray(8)) << 64n);
const micros = (bytes: Uint8Array): string => timestampText(int64(bytes), 1_000_000n);
const nanos = (bytes: Uint8Array): string => timestampText(int64(bytes), 1_000_000_000n);

function part(bytes: Uint8Array, start: number, length: number): Uint8Array {
  checkRange(bytes.length, start, length);
  return bytes.subarray(start, start + length);
}

/** By the numbers that the format gives the types. */
const PRIMITIVES: ((bytes: Uint8Array) => unknown)[] = [
  () => null,
  () => true,
  () => false,
  (bytes) => viewOf(bytes).getInt8(0),
  (bytes) => viewOf(bytes).getInt16(0, true),
  int32,
  int64,
  (bytes) => viewOf(bytes).getFloat64(0, true),
  ...[int32, int64, int128].map((digits) => (bytes: Uint8Array) => decimalOf(digits(bytes.subarray(1)), bytes[0])),
  (bytes) => dateText(int32(bytes)),
  micros,
  micros,
  (bytes) => viewOf(bytes).getFloat32(0, true),
  (bytes) => textOfBytes(part(bytes, 4, int32(bytes))),
  (bytes) => decodeUtf8(part(bytes, 4, int32(bytes))),
  int64,
  nanos,
  nanos,
  (bytes) => uuidText(part(bytes, 0, 16)),
];

/** The metadata lists the names of all fields. */
function nameOf(metadata: Uint8Array, id: number): string {
  if ((metadata[0] & 15) !== 1)
    throw new DataError(`its variants have version ${metadata[0] & 15}. Upgrade tensorweave.`);
  const width = (metadata[0] >> 6) + 1;
  const [count, start, end] = [0, id + 1, id + 2].map((place) => uintAt(metadata, 1 + place * width, width));
  return decodeUtf8(part(metadata, 1 + (count + 2) * width + start, end - start));
}

function decode(bytes: Uint8Array, metadata: Uint8Array, depth = 0): unknown {
  checkLimit('depth', depth, `a variant nests ${depth} levels deep`);
  const [kind, header] = [uintAt(bytes, 0, 1) & 3, bytes[0] >> 2];
  if (kind === 0) return PRIMITIVES[header](bytes.subarray(1));
  if (kind === 1) return decodeUtf8(part(bytes, 1, header));
  const isObject = kind === 2;
  const [width, idWidth] = [(header & 3) + 1, isObject ? ((header >> 2) & 3) + 1 : 0];
  const idsAt = header & (isObject ? 16 : 4) ? 5 : 2;
  const count = uintAt(bytes, 1, idsAt - 1);
  const offsetsAt = idsAt + count * idWidth;
  const body = part(bytes, offsetsAt + (count + 1) * width, uintAt(bytes, offsetsAt + count * width, width));
  const items = Array.from({ length: count }, (_, i) =>
    decode(body.subarray(uintAt(bytes, offsetsAt + i * width, width)), metadata, depth + 1),
  );
  if (!isObject) return items;
  return new Map(items.map((item, i) => [nameOf(metadata, uintAt(bytes, idsAt + i * idWidth, idWidth)), item]));
}

/** "Shredded Value Types" in the format, with the older names of its logical types. */
const SHREDDED_TYPE =
  /^(BOOLEAN|INT32|INT64|FLOAT|DOUBLE|BYTE_ARRAY|INT_\d+|DECIMAL|DATE|TIME_MICROS|TIMESTAMP_(MICRO|NANO)S|STRING|UTF8|UUID)$/;

export function checkShreddedType({ type, converted_type: old, logical_type: logical }: SchemaElement): void {
  let name: string = logical?.type ?? old ?? String(type);
  if (logical?.type === 'INTEGER') name = integerName(logical);
  else if (logical && 'unit' in logical) name += `_${logical.unit}`;
  if (!SHREDDED_TYPE.test(name))
    throw new DataError(
      `its variants are shredded as ${name}, which the format does not allow. Write it again without shredding.`,
    );
}

/** The value of a group of `value` and `typed_value`, or undefined if it has neither. */
export function variantOf(holder: Fields | null, metadata = holder?.get('metadata') as Uint8Array): unknown {
  const [value, typed = null] = [holder?.get('value'), holder?.get('typed_value')];
  const loose = value ? decode(value as Uint8Array, metadata) : undefined;
  if (typed === null) return loose;
  if (value && !(typed instanceof Map && loose instanceof Map)) throw new DamageError('a variant has two values');
  if (Array.isArray(typed)) return typed.map((item: Fields) => variantOf(item, metadata) ?? null);
  if (!(typed instanceof Map)) return typed;
  const fields = new Map(loose as Fields);
  for (const [name, field] of typed as Map<string, Fields>) fields.set(name, variantOf(field, metadata));
  return new Map([...fields].filter(([, field]) => field !== undefined));
}
