// The columns of record batches. The library lays them over their buffers, but version 21 ignores the byte order.
import { DataError } from '@tensorweave/host/internal';
import {
  CompressionType,
  DataType,
  Int32,
  Int64,
  IntervalUnit,
  makeData,
  Message,
  MetadataVersion,
  Vector,
  type Data,
  type Struct,
} from 'apache-arrow';
import type { BufferRegion, DictionaryBatch, FieldNode, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { VectorLoader } from 'apache-arrow/visitor/vectorloader';
import { swapBytes, viewOf, type ByteSource } from '../core/bytes.js';
import { DamageError, quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { unpackZstd } from '../core/zstd.js';
import type { Contents } from './framing.js';
import { unpackLz4Frame } from './lz4.js';
import { standIns } from './stand-ins.js';

/** A compressed buffer starts with its full length, or with -1 if it is stored as it is. */
function unpack(stored: Uint8Array, codec: string): Uint8Array {
  const [size, rest] = [Number(viewOf(stored).getBigInt64(0, true)), stored.subarray(8)];
  if (size === -1) return rest;
  checkLimit('memoryBytes', size, `a buffer unpacks to ${size} bytes`);
  if (codec !== 'zstd' && !codec.startsWith('lz4'))
    throw new DataError(`its compression ${quote(codec)} is not supported. Save it with zstd or lz4.`);
  const bytes = (codec === 'zstd' ? unpackZstd : unpackLz4Frame)(rest, size);
  if (bytes.length !== size) throw new DamageError('a buffer unpacks to another length than it says');
  return bytes;
}

function littleEndian(bytes: Uint8Array, type: DataType): Uint8Array {
  if (DataType.isUtf8View(type) || DataType.isBinaryView(type))
    throw new DataError('its big-endian string views are not supported. Cast them to strings in Python.');
  const swapped = swapBytes(bytes, DataType.isDecimal(type) ? type.bitWidth / 8 : type.ArrayType.BYTES_PER_ELEMENT);
  if (DataType.isInterval(type) && type.unit === IntervalUnit.MONTH_DAY_NANO)
    for (let at = 8; at < bytes.length; at += 16) swapped.set(swapBytes(bytes.subarray(at, at + 8), 8), at);
  return swapped;
}

class Loader extends VectorLoader {
  private isWanted = true;
  private node: FieldNode | undefined;

  constructor(
    header: RecordBatch,
    private readonly body: (offset: number, length: number) => Uint8Array,
    private readonly version: MetadataVersion,
    private readonly isBigEndian: boolean,
    dictionaries: Map<number, Vector>,
  ) {
    const { nodes, buffers, variadicBufferCounts } = header;
    super(new Uint8Array(), nodes, buffers, dictionaries, MetadataVersion.V5, variadicBufferCounts);
  }

  /** The next column. One that is not wanted is passed over, and has no values. */
  column(type: DataType, isWanted = true): Data {
    this.isWanted = isWanted;
    return this.visit(type);
  }

  override visitStruct<T extends Struct>(type: T, node: FieldNode = this.nextFieldNode()): Data<T> {
    const kind = standIns.get(type);
    if (!kind) return super.visitStruct(type, node);
    const { length, nullCount } = node;
    const hasBitmap = kind !== 'runs' || this.version < MetadataVersion.V5;
    const nullBitmap = hasBitmap ? this.readNullBitmap(type, nullCount) : undefined;
    const index = kind === 'list view' ? new Int32() : new Int64();
    const indices = (): Data => makeData({ type: index as Int32, length, data: this.readData(index) });
    const ranges = kind === 'runs' ? [] : [indices(), indices()];
    const children = [...this.visitMany(type.children), ...ranges];
    return makeData<Struct>({ type, length, nullCount, nullBitmap, children }) as Data<T>;
  }

  /** Before version 5 of the metadata a union had a list of gaps, which the library forgets. */
  protected override readTypeIds(): Uint8Array {
    if (this.version < MetadataVersion.V5 && this.readData(null).length > 0 && this.node?.nullCount)
      throw new DataError('its union has gaps of its own, which Arrow 1.0 gave up. Save it again.');
    return this.readData(null);
  }

  protected override nextFieldNode(): FieldNode {
    return (this.node = super.nextFieldNode());
  }

  protected override readNullBitmap(_: DataType, nullCount: number): Uint8Array {
    const region = this.nextBufferRange();
    return nullCount > 0 ? this.readData(null, region) : new Uint8Array();
  }

  protected override readOffsets(type: DataType): Uint8Array {
    return this.readData(type.OffsetArrayType.BYTES_PER_ELEMENT === 8 ? new Int64() : new Int32());
  }

  /** Without a type, the bytes are not numbers. */
  protected override readData(type: DataType | null, region: BufferRegion = this.nextBufferRange()): Uint8Array {
    if (!this.isWanted || region.length === 0) return new Uint8Array();
    const bytes = this.body(region.offset, region.length);
    if (type && this.isBigEndian) return littleEndian(bytes, type);
    return bytes.byteOffset % 8 === 0 ? bytes : new Uint8Array(bytes);
  }
}

export function* recordBatches(
  source: ByteSource,
  { schema, frames, isBigEndian }: Contents,
  isWanted: (name: string) => boolean,
): Generator<{ numRows: number; columns: Data[]; progress: number }> {
  const dictionaries = new Map<number, Vector>();
  for (const [i, { header, start }] of frames.entries()) {
    const message = Message.decode(header);
    const loaderOf = (batch: RecordBatch): Loader => {
      // Arrow 0.17 named the codec among the free metadata.
      const codec = batch.compression
        ? (CompressionType[batch.compression.type] ?? 'unknown')
        : message.metadata.get('ARROW:experimental_compression');
      const body = (offset: number, length: number): Uint8Array => {
        const stored = source.read(start + offset, length);
        return codec ? unpack(stored, codec.toLowerCase()) : stored;
      };
      return new Loader(batch, body, message.version, isBigEndian, dictionaries);
    };
    if (message.isDictionaryBatch()) {
      const { id, isDelta, data } = message.header() as DictionaryBatch;
      const earlier = (isDelta && dictionaries.get(id)?.data) || [];
      dictionaries.set(id, new Vector([...earlier, loaderOf(data).column(schema.dictionaries.get(id) as DataType)]));
    } else {
      const batch = message.header() as RecordBatch;
      const loader = loaderOf(batch);
      const columns = schema.fields.map(({ name, type }) => loader.column(type, isWanted(name)));
      yield { numRows: batch.length, columns, progress: (i + 1) / frames.length };
    }
  }
}
