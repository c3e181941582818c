import { castArray, isShape, type HostDType } from '@tensorweave/host';
import { nestValues, sizeOf } from '@tensorweave/host/internal';
import { DataType, DateUnit, Vector, type Data, type Field } from 'apache-arrow';
import { decodeUtf8, encodeUtf8 } from '../core/bytes.js';
import { checkLimit } from '../core/limits.js';
import { dateText, timestampText } from '../core/timestamps.js';
import { parseJsonBytes, parseJsonObject } from '../json/values.js';
import { rowMajorPlaces } from '../stored/strides.js';
import type { FieldType } from '../stored/tree.js';

export const EXTENSION = 'ARROW:extension:name';
const FLOATS = ['float16', 'float32', 'float64'] as const;

/** The shape of an `arrow.fixed_shape_tensor` column as it is stored, and the order in which to present its dimensions. */
function tensorLayout({ metadata }: Field): { shape: number[]; order: number[] } | undefined {
  if (metadata.get(EXTENSION) !== 'arrow.fixed_shape_tensor') return undefined;
  const settings = parseJsonObject(encodeUtf8(metadata.get('ARROW:extension:metadata') ?? ''), 'its tensor metadata');
  const shape = settings.get('shape');
  const order = settings.get('permutation') ?? (isShape(shape) ? [...shape.keys()] : undefined);
  if (!isShape(shape) || !isShape(order) || String(order.toSorted((a, b) => a - b)) !== String([...shape.keys()])) {
    throw new Error('its tensor metadata is damaged.');
  }
  return { shape, order };
}

/** For a tensor column whose rows have `size` elements: what turns the flat elements of a row into nested lists. */
export function tensorNester(field: Field, size: number): ((flat: ArrayLike<unknown>) => unknown[]) | undefined {
  const layout = tensorLayout(field);
  if (!layout) return undefined;
  if (sizeOf(layout.shape) !== size) throw new Error('its tensor shape does not match its lists.');
  const shape = layout.order.map((dim) => layout.shape[dim]);
  const strides = layout.order.map((dim) => sizeOf(layout.shape.slice(dim + 1)));
  let places: number[] | undefined;
  return (flat) => {
    if (flat.length !== size) throw new Error('its tensor shape does not match its lists.');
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
  const scalar = (dtype: HostDType | 'text' | 'json'): FieldType => ({ kind: 'scalar', dtype });
  if (field.metadata.get(EXTENSION) === 'arrow.json' || DataType.isNull(type)) return scalar('json');
  if (DataType.isDictionary(type)) return typeOfField(field, type.dictionary);
  if (DataType.isInt(type)) return scalar(`${type.isSigned ? 'int' : 'uint'}${type.bitWidth}` as HostDType);
  if (DataType.isFloat(type)) return scalar(FLOATS[type.precision]);
  if (DataType.isBool(type)) return scalar('bool');
  if (DataType.isDecimal(type)) return scalar('float64');
  if (DataType.isTime(type) || DataType.isDuration(type)) return scalar('int64');
  if (isText(type) || isBytes(type) || DataType.isDate(type) || DataType.isTimestamp(type)) return scalar('text');
  if (DataType.isStruct(type))
    return { kind: 'struct', fields: type.children.map((child) => [child.name, typeOfField(child)]) };
  if (isList(type)) return { kind: 'list', item: typeOfField(type.children[0]) };
  if (!DataType.isFixedSizeList(type))
    throw new Error(`the Arrow type ${String(type)} is not supported. Cast it in Python.`);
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
  const plain = plainValues(data);
  const held = plain?.length ?? capacityOf(data);
  if (length > 0 && held < length) throw new Error(`it has ${held} values for ${length} rows.`);
  if (plain && data.nullCount === 0) return plain.length === length ? plain : plain.slice(0, length);
  const get = plain ? (row: number): unknown => plain[row] : getterOf(data, field);
  return Array.from({ length }, (_, row) => (data.getValid(row) ? get(row) : null));
}

/** The most values that a column's buffers, or its children, can hold. */
function capacityOf({ type, values, valueOffsets, stride, children }: Data): number {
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
      return Number(`${BigInt.asIntN(type.bitWidth, bits)}e${-type.scale}`);
    };
  }
  if (DataType.isDictionary(type)) {
    const words = (data.dictionary?.data ?? []).flatMap((part) => Array.from(valuesOf(part, field)));
    return (row) => {
      if (!(values[row] in words)) throw new Error('it refers to a category that its dictionary lacks.');
      return words[Number(values[row])];
    };
  }
  const inner = (type.children ?? []).map((child: Field, i: number) => valuesOf(children[i], child)) as Values[];
  const range = (start: number, stop: number): Values => {
    if (!(start >= 0 && start <= stop && stop <= inner[0].length)) throw new Error('a list reaches beyond its values.');
    return inner[0].slice(start, stop);
  };
  if (DataType.isStruct(type)) return (row) => new Map(type.children.map(({ name }, i) => [name, inner[i][row]]));
  if (isList(type)) return (row) => range(Number(valueOffsets[row]), Number(valueOffsets[row + 1]));
  if (DataType.isFixedSizeList(type)) {
    const { listSize } = type;
    const nest = tensorNester(field, listSize) ?? ((flat: Values) => flat);
    return (row) => nest(range(row * listSize, (row + 1) * listSize));
  }
  const vector = new Vector([data]);
  if (field.metadata.get(EXTENSION) === 'arrow.json')
    return (row) => parseJsonBytes(encodeUtf8(vector.get(row)), 'its JSON');
  return isBytes(type) ? (row) => decodeUtf8(vector.get(row)) : (row) => vector.get(row);
}
