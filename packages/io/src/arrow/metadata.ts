// Arrow's metadata is FlatBuffers, which the library follows unchecked: one damaged count keeps it busy for minutes.
import { viewOf } from '../core/bytes.js';
import { DamageError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';

/** Where a file's footer says that a message lies. */
export interface Block {
  readonly offset: number;
  readonly kind: number;
  /** For messages. */
  readonly name: string;
}

export interface FieldFacts {
  /** Where the number of its type is, or 0. */
  readonly typeAt: number;
  readonly children: readonly FieldFacts[];
}

/** What the library does not tell of a schema. */
export interface SchemaFacts {
  readonly isBigEndian: boolean;
  readonly fields: readonly FieldFacts[];
}

/** The numbers that the format gives the kinds of message. */
const KINDS = { schema: 1, dictionary: 2, batch: 3 };
const BYTES = { offset: 4, count: 8, node: 16, buffer: 16, block: 24 };

/** Finds fields by their number in the format's definition, and throws on whatever leads outside the bytes. */
class FlatBuffer {
  readonly view: DataView;
  /** Tables may be shared, so damage can make a small buffer seem to hold any number of them. */
  private tablesLeft: number;

  constructor(bytes: Uint8Array) {
    this.view = viewOf(bytes);
    this.tablesLeft = bytes.length;
  }

  get root(): number {
    return this.follow(0);
  }

  /** The position of a field, or 0 if it or its table is absent. */
  field(table: number, index: number): number {
    if (table === 0) return 0;
    const slots = table - this.view.getInt32(table, true);
    const offset =
      4 + 2 * index < this.view.getInt16(slots, true) ? this.view.getInt16(slots + 4 + 2 * index, true) : 0;
    return offset && table + offset;
  }

  child(table: number, index: number): number {
    const at = this.field(table, index);
    return at && this.follow(at);
  }

  /** The positions of a vector's items. */
  items(table: number, index: number, itemBytes: number): number[] {
    const start = this.child(table, index);
    const length = start && this.view.getUint32(start, true);
    if (start + 4 + length * itemBytes > this.view.byteLength) throw new DamageError('a list is too long');
    return Array.from({ length }, (_, i) => start + 4 + i * itemBytes);
  }

  tables(table: number, index: number): number[] {
    return this.items(table, index, BYTES.offset).map((at) => this.follow(at));
  }

  int64(at: number): number {
    return at && Number(this.view.getBigInt64(at, true));
  }

  private follow(at: number): number {
    const offset = this.view.getInt32(at, true);
    if (offset <= 0 || --this.tablesLeft < 0) throw new DamageError('its tables form a loop');
    return at + offset;
  }
}

function checkFields(buffer: FlatBuffer, fields: readonly number[], depth: number): FieldFacts[] {
  return fields.map((field) => {
    checkLimit('depth', depth, `its columns nest ${depth} levels deep`);
    buffer.tables(field, 6);
    return { typeAt: buffer.field(field, 2), children: checkFields(buffer, buffer.tables(field, 5), depth + 1) };
  });
}

function checkSchema(buffer: FlatBuffer, schema: number): SchemaFacts {
  buffer.tables(schema, 2);
  const orderAt = buffer.field(schema, 0);
  const order = orderAt && buffer.view.getUint16(orderAt, true);
  if (order > 1) throw new DamageError('it has no byte order');
  return { isBigEndian: order === 1, fields: checkFields(buffer, buffer.tables(schema, 1), 1) };
}

function checkBatch(buffer: FlatBuffer, batch: number, bodyBytes: number): void {
  const [firstColumn] = buffer.items(batch, 1, BYTES.node);
  if (firstColumn && buffer.int64(firstColumn) !== buffer.int64(buffer.field(batch, 0))) {
    throw new DamageError('it differs from its columns in length');
  }
  for (const at of buffer.items(batch, 2, BYTES.buffer)) {
    const [start, length] = [buffer.int64(at), buffer.int64(at + 8)];
    if (start < 0 || length < 0 || start + length > bodyBytes) throw new DamageError('a column leaves its batch');
  }
  for (const at of buffer.items(batch, 4, BYTES.count)) {
    if (buffer.int64(at) > buffer.view.byteLength) throw new DamageError('a column has too many parts');
  }
}

/** Checks the header of a message, and gives its kind and the length of the body that follows. */
export function checkMessage(bytes: Uint8Array): { kind: number; bodyBytes: number; schema?: SchemaFacts } {
  const buffer = new FlatBuffer(bytes);
  const { root } = buffer;
  const kindAt = buffer.field(root, 1);
  const [kind, header, bodyBytes] = [
    kindAt && bytes[kindAt],
    buffer.child(root, 2),
    buffer.int64(buffer.field(root, 3)),
  ];
  if (bodyBytes < 0 || !Object.values(KINDS).includes(kind)) throw new DamageError('it is no message of a table');
  buffer.tables(root, 4);
  if (kind === KINDS.schema) return { kind, bodyBytes, schema: checkSchema(buffer, header) };
  checkBatch(buffer, kind === KINDS.batch ? header : buffer.child(header, 1), bodyBytes);
  return { kind, bodyBytes };
}

/** Checks a file's footer, and gives the messages that it lists. */
export function checkFooter(bytes: Uint8Array): { schema: SchemaFacts; blocks: Block[] } {
  const buffer = new FlatBuffer(bytes);
  const { root } = buffer;
  const schema = checkSchema(buffer, buffer.child(root, 1));
  buffer.tables(root, 4);
  const blocks = (index: number, kind: number, noun: string): Block[] =>
    buffer
      .items(root, index, BYTES.block)
      .map((at, i, { length }) => ({ offset: buffer.int64(at), kind, name: `${noun} ${i + 1} of ${length}` }));
  return { schema, blocks: [...blocks(2, KINDS.dictionary, 'dictionary'), ...blocks(3, KINDS.batch, 'record batch')] };
}
