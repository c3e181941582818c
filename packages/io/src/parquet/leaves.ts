// What the stored values of a leaf column stand for.
import type { HostDType } from '@tensorweave/host';
import type { SchemaElement } from 'hyparquet';
import { parseFloat16 } from 'hyparquet/src/convert.js';
import { wkbToGeojson } from 'hyparquet/src/wkb.js';
import { decodeUtf8, viewOf } from '../core/bytes.js';
import { dateText, timestampText } from '../core/timestamps.js';
import { parseJsonBytes } from '../json/values.js';
import { decimalOf, structType, textOfBytes, UnsupportedColumn, uuidText } from '../stored/declared-columns.js';
import { scalar, type FieldType } from '../stored/tree.js';

export type Values = ArrayLike<unknown>;

export interface Meaning {
  readonly field: FieldType;
  readonly convert?: (stored: Values) => Values;
  /** Set for bytes, of which only reading tells whether they are text. */
  readonly isUnmarked?: boolean;
}

const TICKS_PER_SECOND = { MILLIS: 1000n, MICROS: 1_000_000n, NANOS: 1_000_000_000n };
const JULIAN_1970 = 2_440_588;

function each<T>(field: FieldType, convert: (stored: T) => unknown): Meaning {
  return {
    field,
    convert(stored) {
      const values = new Array<unknown>(stored.length);
      for (let i = 0; i < values.length; i++) values[i] = convert(stored[i] as T);
      return values;
    },
  };
}

function bigEndianInteger(bytes: Uint8Array): bigint {
  const bits = bytes.reduce((high, byte) => (high << 8n) | BigInt(byte), 0n);
  return BigInt.asIntN(8 * bytes.length, bits);
}

/** Nanoseconds of the day, and the Julian day. Spark lets the microseconds wrap around in 64 bits. */
function int96Text(bytes: Uint8Array): string {
  const [nanos, day] = [viewOf(bytes).getBigInt64(0, true), viewOf(bytes).getInt32(8, true)];
  const micros = BigInt.asIntN(64, BigInt(day - JULIAN_1970) * 86_400_000_000n + nanos / 1000n);
  return timestampText(1000n * micros + (nanos % 1000n), TICKS_PER_SECOND.NANOS);
}

const INTERVAL_PARTS = ['months', 'days', 'milliseconds'];

/** As the older converted types spell it: `UINT_8`. */
export const integerName = ({ isSigned, bitWidth }: { isSigned: boolean; bitWidth: number }): string =>
  `${isSigned ? '' : 'U'}INT_${bitWidth}`;

function integers(
  type: 'INT32' | 'INT64',
  { converted_type: old = 'UTF8', logical_type: logical }: SchemaElement,
): Meaning {
  const named = logical?.type === 'INTEGER' ? integerName(logical) : old;
  const dtype = (/^U?INT_(8|16|32|64)$/.test(named) ? named.replace('_', '') : type).toLowerCase() as HostDType;
  if (!dtype.startsWith('u')) return { field: scalar(dtype) };
  const convert = (stored: Values): Values =>
    type === 'INT32' ? new Uint32Array(stored as Int32Array) : new BigUint64Array(stored as BigInt64Array);
  return { field: scalar(dtype), convert };
}

/** A file may have the logical type, the older converted type, or both. One that is unknown leaves the stored values. */
export function meaningOf(element: SchemaElement): Meaning {
  const { type, converted_type: old, logical_type: logical } = element;
  const name = logical?.type ?? old;
  const text = scalar('text');
  if (name === 'DECIMAL') {
    const scale = (logical?.type === 'DECIMAL' ? logical.scale : element.scale) ?? 0;
    return each(scalar('float64'), (stored: number | bigint | Uint8Array) =>
      decimalOf(typeof stored === 'object' ? bigEndianInteger(stored) : stored, scale),
    );
  }
  if (type === 'INT32' && name === 'DATE') return each(text, dateText);
  if (type === 'INT64' && name?.startsWith('TIMESTAMP')) {
    const unit = logical?.type === 'TIMESTAMP' ? logical.unit : name === 'TIMESTAMP_MILLIS' ? 'MILLIS' : 'MICROS';
    return each(text, (ticks: bigint) => timestampText(ticks, TICKS_PER_SECOND[unit]));
  }
  if (type === 'INT32' || type === 'INT64') return integers(type, element);
  if (type === 'INT96') return each(text, int96Text);
  if (type === 'BOOLEAN') return { field: scalar('bool') };
  if (type === 'FLOAT' || type === 'DOUBLE') return { field: scalar(type === 'FLOAT' ? 'float32' : 'float64') };
  switch (name) {
    case 'STRING':
    case 'UTF8':
    case 'ENUM':
      return each(text, decodeUtf8);
    case 'JSON':
      return each(scalar('json'), (bytes: Uint8Array) => parseJsonBytes(bytes, 'its JSON'));
    case 'UUID':
      return each(text, uuidText);
    case 'FLOAT16':
      return each(scalar('float16'), parseFloat16);
    case 'GEOMETRY':
    case 'GEOGRAPHY':
      return each(scalar('json'), (bytes: Uint8Array) => wkbToGeojson({ view: viewOf(bytes), offset: 0 }));
    case 'INTERVAL':
      return each(
        structType(INTERVAL_PARTS.map((part) => [part, scalar('uint32')])),
        (bytes: Uint8Array) => new Map(INTERVAL_PARTS.map((part, i) => [part, viewOf(bytes).getUint32(4 * i, true)])),
      );
    case 'BSON':
      throw new UnsupportedColumn('it holds BSON.');
    default:
      return { ...each(text, textOfBytes), isUnmarked: true };
  }
}
