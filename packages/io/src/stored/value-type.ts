import { byteLengthOf, castArray, hostArrayOf, type Column, type HostDType } from '@tensorweave/host';
import { DataError, InputRangeError, isList } from '@tensorweave/host/internal';
import { checkLimit, LIMITS } from '../core/limits.js';
import { toPlain } from '../json/values.js';
import { memoryLeaf } from './arrays.js';
import { group, type ArrayLeaf, type FieldType, type Stored } from './tree.js';

const [BOOLEAN, INTEGER, LARGE, FLOAT, TEXT, LIST, STRUCT, GAP] = [1, 2, 4, 8, 16, 32, 64, 128];
const NUMBERS = INTEGER | LARGE | FLOAT;

const [MIN_SAFE, MAX_SAFE] = [BigInt(Number.MIN_SAFE_INTEGER), BigInt(Number.MAX_SAFE_INTEGER)];
const wide = new BigInt64Array(1);
const halves = new Int32Array(wide.buffer);

/** Several times as fast as `Number`, which leaves compiled code for a bigint. */
function safeNumber(value: bigint): number {
  wide[0] = value;
  return halves[1] * 2 ** 32 + (halves[0] >>> 0);
}
const only = (seen: number, kinds: number): boolean => (seen & ~(kinds | GAP)) === 0;

function kindOf(value: unknown): number {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? INTEGER : Number.isNaN(value) ? GAP : FLOAT;
  if (typeof value === 'string') return TEXT;
  if (value === null || value === undefined) return GAP;
  if (typeof value === 'boolean') return BOOLEAN;
  if (typeof value === 'bigint') return value <= MAX_SAFE && value >= MIN_SAFE ? INTEGER : LARGE;
  return isList(value) ? LIST : STRUCT;
}

export function fieldOf(struct: unknown, name: string): unknown {
  if (struct instanceof Map) return struct.get(name);
  return struct && Object.hasOwn(struct, name) ? (struct as Record<string, unknown>)[name] : undefined;
}

/** The type of a column whose rows are JavaScript values: what its file declares, widened by the values it has seen. */
export class ValueType {
  private seen = 0;
  private dtype: HostDType | undefined;
  /** The length that every list has, or -1 if they differ. */
  private length: number | undefined;
  private item: ValueType | undefined;
  private readonly fields = new Map<string, ValueType>();

  /** A type that starts as a file declares it. */
  static declared(field: FieldType): ValueType {
    const type = new ValueType();
    if (field.kind === 'struct') {
      type.seen = STRUCT;
      for (const [name, child] of field.fields) type.fields.set(name, ValueType.declared(child));
    } else if (field.kind === 'list') {
      [type.seen, type.length, type.item] = [LIST, field.length, ValueType.declared(field.item)];
    } else if (field.dtype === 'text') type.seen = TEXT;
    else if (field.dtype !== 'json') {
      type.dtype = field.dtype;
      type.seen = field.dtype === 'bool' ? BOOLEAN : field.dtype.includes('float') ? FLOAT : INTEGER;
    }
    return type;
  }

  /** The one type that holds every value so far. */
  get fieldType(): FieldType {
    if (this.isStruct() && this.fields.size > 0) {
      return { kind: 'struct', fields: [...this.fields].map(([name, type]) => [name, type.fieldType]) };
    }
    if ((this.seen & ~GAP) === LIST && this.item) return { kind: 'list', item: this.item.fieldType };
    if (only(this.seen, TEXT)) return { kind: 'scalar', dtype: 'text' };
    if (only(this.seen, BOOLEAN)) return { kind: 'scalar', dtype: 'bool' };
    if (!only(this.seen, NUMBERS)) return { kind: 'scalar', dtype: 'json' };
    return { kind: 'scalar', dtype: this.dtype ?? (this.seen & FLOAT ? 'float64' : 'int64') };
  }

  static of(values: readonly unknown[]): FieldType {
    return ValueType.ofBlocks([values]);
  }

  static ofBlocks(blocks: Iterable<readonly unknown[]>): FieldType {
    const type = new ValueType();
    for (const values of blocks) for (const value of values) type.add(value);
    return type.fieldType;
  }

  get fieldCount(): number {
    return this.fields.size;
  }

  get hasLists(): boolean {
    return (this.seen & LIST) !== 0 || [...this.fields.values()].some((type) => type.hasLists);
  }

  add(value: unknown, depth = 0): void {
    if (depth > LIMITS.depth) throw new InputRangeError(`a value is nested deeper than the limit of ${LIMITS.depth}.`);
    const kind = kindOf(value);
    this.seen |= kind;
    if (kind === LIST) {
      const list = value as ArrayLike<unknown>;
      this.length = (this.length ?? list.length) === list.length ? list.length : -1;
      this.item ??= new ValueType();
      for (let i = 0; i < list.length; i++) this.item.add(list[i], depth + 1);
    } else if (kind === STRUCT) {
      for (const [name, item] of value instanceof Map ? value : Object.entries(value as object))
        this.field(name).add(item, depth + 1);
    }
  }

  private field(name: string): ValueType {
    let type = this.fields.get(name);
    if (!type) {
      this.fields.set(name, (type = new ValueType()));
      checkLimit('entries', this.fields.size, `its records have ${this.fields.size} fields or more`);
    }
    return type;
  }

  /** Widens the type by these rows, and gives them as a part of a tree. */
  read(rows: ArrayLike<unknown>): Stored {
    for (let row = 0; row < rows.length; row++) this.add(rows[row]);
    return this.build(rows);
  }

  /** As `read`, for a column that is to stay non-tensor data whatever it holds. */
  readValues(rows: readonly unknown[]): Stored {
    for (const value of rows) this.add(value);
    return this.buildValues(rows);
  }

  private buildValues(rows: ArrayLike<unknown>): Stored {
    return { kind: 'values', values: Array.from(rows, toPlain), type: this.fieldType };
  }

  /** Changes whenever `read` would lay out the same rows in a way that cannot be joined with the last. */
  signature(): string {
    if (this.isStruct()) return `{${[...this.fields].map(([name, type]) => `${name}:${type.signature()}`).join()}}`;
    if (this.seen & (LIST | STRUCT)) return JSON.stringify(this.tensorLayout() ?? 'values');
    return this.columnType() === 'text' ? `text${only(this.seen, NUMBERS)}` : 'number';
  }

  private isStruct(): boolean {
    return (this.seen & ~GAP) === STRUCT;
  }

  /** Rows that have been added, as a part of a tree. */
  build(rows: ArrayLike<unknown>): Stored {
    if (this.isStruct()) {
      return group(
        [...this.fields].map(([name, type]) => [name, type.build(Array.from(rows, (row) => fieldOf(row, name)))]),
      );
    }
    if (!(this.seen & (LIST | STRUCT))) return { kind: 'column', column: this.buildColumn(rows), dtype: this.dtype };
    for (let row = 0; row < rows.length; row++) if (!isList(rows[row])) this.seen |= GAP; // an absent field
    const layout = this.tensorLayout();
    if (!layout) return this.buildValues(rows);
    return { ...tensorOf(rows, layout.dtype, [rows.length, ...layout.shape]), large: layout.large };
  }

  private columnType(): Column['type'] {
    if (only(this.seen, 0) || (only(this.seen, NUMBERS) && this.seen & FLOAT)) return 'float';
    return only(this.seen, INTEGER) ? 'integer' : only(this.seen, BOOLEAN) ? 'boolean' : 'text';
  }

  private buildColumn(rows: ArrayLike<unknown>): Column {
    const type = this.columnType();
    if (type === 'text') {
      const values = new Array<string | null>(rows.length);
      for (let row = 0; row < rows.length; row++) {
        const value = rows[row];
        values[row] = typeof value === 'string' ? value : kindOf(value) === GAP ? null : String(value);
      }
      return only(this.seen, NUMBERS) ? { type, values, largeIntegers: true } : { type, values };
    }
    const values = new Float64Array(rows.length);
    const areSafe = !(this.seen & LARGE);
    for (let row = 0; row < rows.length; row++) {
      const value = rows[row];
      values[row] = typeof value === 'bigint' && areSafe ? safeNumber(value) : Number(value ?? NaN);
    }
    return { type, values };
  }

  /** Lists of numbers that all have one shape are trailing dimensions. */
  private tensorLayout(): { dtype: HostDType; shape: number[]; large?: boolean } | undefined {
    if (this.seen === LIST) {
      const inner = this.length === -1 ? undefined : this.item?.tensorLayout();
      return inner && { ...inner, shape: [this.length ?? 0, ...inner.shape] };
    }
    if (this.seen === 0 || !(only(this.seen, NUMBERS) || only(this.seen, BOOLEAN))) return undefined;
    if (this.seen & FLOAT) return { dtype: this.dtype ?? 'float64', shape: [] };
    if (this.seen & GAP) return this.seen & LARGE ? undefined : { dtype: 'float64', shape: [] };
    return {
      dtype: this.dtype ?? (this.seen === BOOLEAN ? 'bool' : 'int64'),
      shape: [],
      large: (this.seen & LARGE) !== 0,
    };
  }
}

function tensorOf(rows: ArrayLike<unknown>, dtype: HostDType, shape: number[]): ArrayLeaf {
  const carrier = dtype === 'int64' || dtype === 'uint64' ? dtype : 'float64';
  const array = hostArrayOf(carrier, shape, new Uint8Array(byteLengthOf(carrier, shape)));
  const out = array.data as { [index: number]: number | bigint };
  let count = 0;
  const fill = (list: ArrayLike<unknown>): void => {
    for (let i = 0; i < list.length; i++) {
      const value = list[i];
      if (isList(value)) fill(value);
      else if (carrier === 'float64') out[count++] = Number(value ?? NaN);
      else if ((out[count] = BigInt(value as number)) !== out[count++])
        throw new DataError(`${dtype} cannot hold ${value}.`);
    }
  };
  fill(rows);
  return memoryLeaf(castArray(array, dtype));
}
