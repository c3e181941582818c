import { castArray, type HostArray, type HostDType } from '@tensorweave/host';
import { sizeOf } from '@tensorweave/host/internal';
import * as arrow from 'apache-arrow';
import { concatBytes, encodeUtf8 } from '../core/bytes.js';
import { inPart, quote } from '../core/errors.js';
import { stringifyJson } from '../json/values.js';
import { readArray, withoutBfloat } from '../stored/arrays.js';
import type { Batch } from '../stored/batches.js';
import { toInt64, withSchema } from '../stored/field-type.js';
import { rowValues } from '../stored/row-values.js';
import type { FieldType, Key, Stored } from '../stored/tree.js';
import { fieldOf } from '../stored/value-type.js';
import { EXTENSION } from './values.js';

const SCALARS: Record<HostDType | 'text' | 'json', new () => arrow.DataType> = {
  bool: arrow.Bool,
  uint8: arrow.Uint8,
  int8: arrow.Int8,
  uint16: arrow.Uint16,
  int16: arrow.Int16,
  uint32: arrow.Uint32,
  int32: arrow.Int32,
  uint64: arrow.Uint64,
  int64: arrow.Int64,
  float16: arrow.Float16,
  bfloat16: arrow.Float32,
  float32: arrow.Float32,
  float64: arrow.Float64,
  text: arrow.Utf8,
  json: arrow.Utf8,
};

function arrowField(name: string, field: FieldType): arrow.Field {
  if (field.kind === 'struct')
    return new arrow.Field(name, new arrow.Struct(field.fields.map(([child, type]) => arrowField(child, type))), true);
  if (field.kind === 'scalar') {
    return new arrow.Field(
      name,
      new SCALARS[field.dtype](),
      true,
      new Map(field.dtype === 'json' ? [[EXTENSION, 'arrow.json']] : []),
    );
  }
  const item = arrowField('item', field.item);
  return new arrow.Field(
    name,
    field.length === undefined ? new arrow.List(item) : new arrow.FixedSizeList(field.length, item),
    true,
  );
}

const makeData = (properties: object): arrow.Data => arrow.makeData(properties as never);

function offsetsOf(parts: readonly { length: number }[]): Int32Array {
  const offsets = new Int32Array(parts.length + 1);
  parts.forEach(({ length }, i) => (offsets[i + 1] = offsets[i] + length));
  return offsets;
}

/** An array's memory as a column, without a copy. */
function dataOfArray(array: HostArray, type: arrow.DataType, dims = 1): arrow.Data {
  const length = sizeOf(array.shape.slice(0, dims));
  if (dims < array.shape.length)
    return makeData({ type, length, child: dataOfArray(array, type.children[0].type, dims + 1) });
  return makeData({ type, length, data: array.dtype === 'bool' ? arrow.util.packBools(array.data) : array.data });
}

function dataOfValues(values: readonly unknown[], field: FieldType, type: arrow.DataType): arrow.Data {
  const isFloat = arrow.DataType.isFloat(type);
  const valid = values.map((value) => value !== null && value !== undefined && (isFloat || !Number.isNaN(value)));
  const nullCount = valid.filter((is) => !is).length;
  const common = {
    type,
    length: values.length,
    nullCount,
    nullBitmap: nullCount > 0 ? arrow.util.packBools(valid) : undefined,
  };
  const filled = <T>(convert: (value: unknown) => T, gap: T): T[] =>
    values.map((value, row) => (valid[row] ? convert(value) : gap));
  if (field.kind === 'struct') {
    const children = field.fields.map(([name, child], i) =>
      dataOfValues(
        filled((value) => fieldOf(value, name), null),
        child,
        type.children[i].type,
      ),
    );
    return makeData({ ...common, children });
  }
  if (field.kind === 'list') {
    const lists = filled((value) => Array.from(value as unknown[]), []);
    return makeData({
      ...common,
      valueOffsets: offsetsOf(lists),
      child: dataOfValues(lists.flat(), field.item, type.children[0].type),
    });
  }
  const { dtype } = field;
  if (dtype === 'text' || dtype === 'json') {
    const texts = filled(
      (value) => encodeUtf8(dtype === 'json' ? stringifyJson(value) : String(value)),
      new Uint8Array(),
    );
    return makeData({ ...common, valueOffsets: offsetsOf(texts), data: concatBytes(texts) });
  }
  if (dtype === 'bool') return makeData({ ...common, data: arrow.util.packBools(filled(Boolean, false)) });
  if (dtype === 'int64' || dtype === 'uint64') {
    return makeData({
      ...common,
      data: new (dtype === 'int64' ? BigInt64Array : BigUint64Array)(filled((value) => toInt64(value, dtype), 0n)),
    });
  }
  const numbers = Float64Array.from(filled(Number, 0));
  return makeData({
    ...common,
    data: castArray({ dtype: 'float64', shape: [numbers.length], data: numbers }, dtype).data,
  });
}

async function dataOf(
  node: Stored,
  field: FieldType,
  type: arrow.DataType,
  length: number,
  key: Key,
): Promise<arrow.Data> {
  if (node.kind === 'array') return dataOfArray(await readArray(withoutBfloat(node), key), type);
  if (node.kind !== 'group' || field.kind !== 'struct') {
    const values = await rowValues(node, length, false, key);
    return inPart(quote(key.join('.')), () => dataOfValues(values, field, type));
  }
  const children: arrow.Data[] = [];
  for (const [i, [name, child]] of field.fields.entries()) {
    children.push(await dataOf(node.entries.get(name) as Stored, child, type.children[i].type, length, [...key, name]));
  }
  return makeData({ type, length, children });
}

async function* recordBatches(batches: AsyncIterable<Batch>): AsyncGenerator<arrow.RecordBatch> {
  for await (const [{ root, numRows }, fields] of withSchema(batches)) {
    const { type } = arrowField('', { kind: 'struct', fields });
    yield new arrow.RecordBatch(
      new arrow.Schema(type.children),
      (await dataOf(root, { kind: 'struct', fields }, type, numRows, [])) as arrow.Data<arrow.Struct>,
    );
  }
}

export async function arrowTable(batches: AsyncIterable<Batch>): Promise<arrow.Table> {
  const all: arrow.RecordBatch[] = [];
  for await (const batch of recordBatches(batches)) all.push(batch);
  return new arrow.Table(all);
}

/** Keeps the writer's output until it is taken, so that batches are fed no faster than they reach the disk. */
class Pieces extends arrow.AsyncByteQueue {
  readonly pieces: Uint8Array[] = [];

  override write(bytes: Uint8Array): void {
    this.pieces.push(bytes);
  }
}

/** The bytes of an Arrow file, a batch at a time. */
export async function* arrowPieces(batches: AsyncIterable<Batch>): AsyncGenerator<Uint8Array> {
  const [writer, output] = [new arrow.RecordBatchFileWriter(), new Pieces()];
  writer.reset(output);
  for await (const batch of recordBatches(batches)) {
    writer.write(batch);
    yield* output.pieces.splice(0);
  }
  writer.finish();
  yield* output.pieces;
}
