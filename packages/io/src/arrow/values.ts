import { bytesOf, castArray, isShape, type HostDType } from '@tensorweave/host';
import { DataError, nestValues, sizeOf } from '@tensorweave/host/internal';
import {
  BinaryView,
  DataType,
  DateUnit,
  UnionMode,
  Vector,
  type Data,
  type Field,
  type FixedSizeList,
} from 'apache-arrow';
import { decodeUtf8, encodeUtf8, viewOf } from '../core/bytes.js';
import { DamageError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { dateText, timestampText } from '../core/timestamps.js';
import { parseJsonBytes, parseJsonObject } from '../json/values.js';
import { decimalOf, structType, textOfBytes, UnsupportedColumn, uuidText } from '../stored/declared-columns.js';
import { rowMajorPlaces } from '../stored/strides.js';
import { scalar, type FieldType } from '../stored/tree.js';
import { standIns } from './stand-ins.js';

export const EXTENSION = 'ARROW:extension:name';
const FLOATS = ['float16', 'float32', 'float64'] as const;
/** The parts of each unit of interval. */
const INTERVALS = [['months'], ['days', 'milliseconds'], ['months', 'days', 'nanoseconds']];

/** The shape of an `arrow.fixed_shape_tensor` column as it is stored, and the order in which to present its dimensions. */
function tensorLayout({ metadata }: Field): { shape: number[]; order: number[] } | undefined {
  if (metadata.get(EXTENSION) !== 'arrow.fixed_shape_tensor') return undefined;
  const settings = parseJsonObject(encodeUtf8(metadata.get('ARROW:extension:metadata') ?? ''), 'its tensor metadata');
  const shape = settings.get('shape');
  const order = settings.get('permutation') ?? (isShape(shape) ? [...shape.keys()] : undefined);
  if (!isShape(shape) || !isShape(order) || String(order.toSorted((a, b) => a - b)) !== String([...shape.keys()])) {
    throw new DataError('its tensor metadata is damaged.');
  }
  return { shape, order };
}

/** For a tensor column whose rows have `size` elements: what turns the flat elements of a row into nested lists. */
export function tensorNester(field: Field, size: number): ((flat: ArrayLike<unknown>) => unknown[]) | undefined {
  const layout = tensorLayout(field);
  if (!layout) return undefined;
  if (sizeOf(layout.shape) !== size) throw new DataError('its tensor shape does not match its lists.');
  const shape = layout.order.map((dim) => layout.shape[dim]);
  const strides = layout.order.map((dim) => sizeOf(layout.shape.slice(dim + 1)));
  let places: number[] | undefined;
  return (flat) => {
    if (flat.length !== size) throw new DataError('its tensor shape does not match its lists.');
    return nestValues(
      (places ??= rowMajorPlaces(shape, strides)).map((place) => flat[place]),
      shape,
    );
  };
}

const isText = (type: DataType): boolean =>
  DataType.isUtf8(type) || DataType.isLargeUtf8(type) || DataType.isUtf8View(type);
const isBytes = (type: DataType): boolean =>
  DataType.isBinary(type) ||
  DataType.isLargeBinary(type) ||
  DataType.isFixedSizeBinary(type) ||
  DataType.isBinaryView(type);
const isList = (type: DataType): boolean => DataType.isList(type) || DataType.isLargeList(type) || DataType.isMap(type);

/** The type of the values that `valuesOf` gives. Times of day and durations are integers in their unit. */
export function typeOfField(field: Field, type: DataType = field.type): FieldType {
  if (field.metadata.get(EXTENSION) === 'arrow.json' || DataType.isNull(type) || DataType.isUnion(type))
    return scalar('json');
  if (DataType.isDictionary(type)) return typeOfField(field, type.dictionary);
  if (DataType.isInt(type)) return scalar(`${type.isSigned ? 'int' : 'uint'}${type.bitWidth}` as HostDType);
  if (DataType.isFloat(type)) return scalar(FLOATS[type.precision]);
  if (DataType.isBool(type)) return scalar('bool');
  if (DataType.isDecimal(type)) return scalar('float64');
  if (DataType.isTime(type) || DataType.isDuration(type)) return scalar('int64');
  if (isText(type) || isBytes(type) || DataType.isDate(type) || DataType.isTimestamp(type)) return scalar('text');
  if (DataType.isInterval(type))
    return structType(INTERVALS[type.unit].map((part) => [part, scalar(part === 'nanoseconds' ? 'int64' : 'int32')]));
  if (standIns.get(type) === 'runs') return typeOfField(type.children[1]);
  if (isList(type) || standIns.has(type)) return { kind: 'list', item: typeOfField(type.children[0]) };
  if (DataType.isStruct(type)) return structType(type.children.map((child) => [child.name, typeOfField(child)]));
  if (!DataType.isFixedSizeList(type)) throw new UnsupportedColumn(`the Arrow type ${String(type)} is not supported.`);
  const { shape, order } = tensorLayout(field) ?? { shape: [type.listSize], order: [0] };
  return order.reduceRight<FieldType>(
    (item, dim) => ({ kind: 'list', item, length: shape[dim] }),
    typeOfField(type.children[0]),
  );
}

type Values = ArrayLike<unknown> & { slice(start: number, stop: number): Values };

/** The values of a column, exactly: the library's own getters round timestamps, and know no tensors. */
export function valuesOf(data: Data, field: Field): Values {
  const { length } = data;
  checkLimit(
    'groupRows',
    DataType.isFloat(data.type) || DataType.isInt(data.type) ? 0 : length,
    `it has ${length} values in one batch`,
  );
  if (DataType.isNull(data.type)) return new Array<null>(length).fill(null);
  const plain = plainValues(data);
  const held = plain?.length ?? capacityOf(data);
  if (length > 0 && held < length) throw new DataError(`it has ${held} values for ${length} rows.`);
  if (plain && data.nullCount === 0) return plain.length === length ? plain : plain.slice(0, length);
  const get = plain ? (row: number): unknown => plain[row] : getterOf(data, field);
  // The gaps of a union are those of its members.
  const hasGaps = !DataType.isUnion(data.type) && data.nullCount > 0;
  if (hasGaps && 8 * data.nullBitmap.length < data.offset + length)
    throw new DamageError('its list of gaps is cut off');
  const values = new Array<unknown>(length);
  for (let row = 0; row < length; row++) values[row] = hasGaps && !data.getValid(row) ? null : get(row);
  return values;
}

/** The most values that a column's buffers, or its children, can hold. */
function capacityOf({ type, values, valueOffsets, typeIds, stride, children }: Data): number {
  if (DataType.isUnion(type)) return typeIds.length;
  if (standIns.has(type)) return Infinity;
  if (valueOffsets) return Math.max(0, valueOffsets.length - 1);
  if (!values) return Math.min(...children.map(({ length }) => (stride > 0 ? Math.floor(length / stride) : Infinity)));
  return DataType.isBool(type) ? 8 * values.length : Math.floor(values.length / stride);
}

function plainValues({ type, values }: Data): Values | undefined {
  if (DataType.isFloat(type) && type.precision === 0)
    return castArray({ dtype: 'float16', shape: [values.length], data: values }, 'float32').data;
  return DataType.isInt(type) || DataType.isFloat(type) || DataType.isTime(type) || DataType.isDuration(type)
    ? values
    : undefined;
}

function getterOf(data: Data, field: Field): (row: number) => unknown {
  const { type, values, valueOffsets, children } = data;
  if (DataType.isTimestamp(type)) return (row) => timestampText(values[row], 1000n ** BigInt(type.unit));
  if (DataType.isDate(type))
    return (row) => dateText(type.unit === DateUnit.DAY ? values[row] : Math.floor(Number(values[row]) / 86_400_000));
  if (DataType.isDecimal(type)) {
    const words = type.bitWidth / 32;
    return (row) => {
      const bits = (values as Uint32Array)
        .subarray(row * words, (row + 1) * words)
        .reduceRight((high, word) => (high << 32n) | BigInt(word), 0n);
      return decimalOf(BigInt.asIntN(type.bitWidth, bits), type.scale);
    };
  }
  if (DataType.isInterval(type)) {
    const view = viewOf(bytesOf(values));
    const partAt = (part: string, at: number): unknown =>
      part === 'nanoseconds' ? view.getBigInt64(at, true) : view.getInt32(at, true);
    return (row) => new Map(INTERVALS[type.unit].map((part, i) => [part, partAt(part, 4 * (row * data.stride + i))]));
  }
  if (DataType.isBool(type))
    return (row) => ((values[(data.offset + row) >> 3] >> ((data.offset + row) & 7)) & 1) === 1;
  if (isText(type) || isBytes(type)) return textGetter(data, field.metadata.get(EXTENSION));
  if (DataType.isDictionary(type)) {
    const words = (data.dictionary?.data ?? []).flatMap((part) => Array.from(valuesOf(part, field)));
    return (row) => {
      if (!(values[row] in words)) throw new DataError('it refers to a category that its dictionary lacks.');
      return words[Number(values[row])];
    };
  }
  const inner = (type.children ?? []).map((child: Field, i: number) => valuesOf(children[i], child)) as Values[];
  const range = (start: number, stop: number): Values => {
    if (!(start >= 0 && start <= stop && stop <= inner[0].length))
      throw new DataError('a list reaches beyond its values.');
    return inner[0].slice(start, stop);
  };
  if (standIns.get(type) === 'runs') return runGetter(inner[0], inner[1]);
  if (standIns.has(type)) {
    const [starts, sizes] = [children[1].values, children[2].values];
    return (row) => range(Number(starts[row]), Number(starts[row]) + Number(sizes[row]));
  }
  if (DataType.isUnion(type)) {
    return (row) => {
      const member = inner[type.typeIdToChildIndex[data.typeIds[row]]];
      const value = member[type.mode === UnionMode.Dense ? valueOffsets[row] : row];
      if (value === undefined) throw new DamageError('a union reaches beyond its values');
      return value;
    };
  }
  if (DataType.isStruct(type)) return (row) => new Map(type.children.map(({ name }, i) => [name, inner[i][row]]));
  if (isList(type)) return (row) => range(Number(valueOffsets[row]), Number(valueOffsets[row + 1]));
  const { listSize } = type as FixedSizeList;
  const nest = tensorNester(field, listSize) ?? ((flat: Values) => flat);
  return (row) => nest(range(row * listSize, (row + 1) * listSize));
}

/** For rows in rising order. */
function runGetter(ends: Values, values: Values): (row: number) => unknown {
  let run = 0;
  return (row) => {
    while (run < ends.length && Number(ends[run]) <= row) run++;
    if (run >= Math.min(ends.length, values.length)) throw new DamageError('its runs end before its rows');
    return values[run];
  };
}

/** The library's own drops a leading U+FEFF, and replaces bytes that are not UTF-8. */
function textGetter(data: Data, extension: string | undefined): (row: number) => unknown {
  const { type, values, valueOffsets: offsets } = data;
  const vector = new Vector([DataType.isUtf8View(type) ? data.clone(new BinaryView()) : data] as Data[]);
  const bytesAt = (row: number): Uint8Array => {
    if (!offsets) return vector.get(row);
    const [start, stop] = [Number(offsets[row]), Number(offsets[row + 1])];
    if (!(start >= 0 && start <= stop && stop <= values.length))
      throw new DataError('a text reaches beyond its bytes.');
    return values.subarray(start, stop);
  };
  if (extension === 'arrow.json') return (row) => parseJsonBytes(bytesAt(row), 'its JSON');
  const decode = extension === 'arrow.uuid' ? uuidText : isText(type) ? decodeUtf8 : textOfBytes;
  return (row) => decode(bytesAt(row));
}
