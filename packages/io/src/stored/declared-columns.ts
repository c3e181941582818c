import { DataError } from '@tensorweave/host/internal';
import { decodeUtf8 } from '../core/bytes.js';
import { asDamage, partError, quote } from '../core/errors.js';
import type { Selection } from '../core/options.js';
import type { Batch } from './batches.js';
import { neededColumns } from './select.js';
import { group, type FieldType } from './tree.js';
import { ValueType } from './value-type.js';

/** Says why a table cannot hold a column that is sound. */
export class UnsupportedColumn extends Error {}

/** Bytes that are not marked as text often are: old writers never mark them. */
export function textOfBytes(bytes: Uint8Array): string {
  try {
    return decodeUtf8(bytes);
  } catch {
    throw new UnsupportedColumn('it holds bytes that are not text.');
  }
}

export function uuidText(bytes: Uint8Array): string {
  const digits = bytes.reduce((text, byte) => text + byte.toString(16).padStart(2, '0'), '');
  return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function decimalOf(digits: bigint | number, scale: number): number {
  const number = Number(digits);
  // A division rounds once only if both numbers are exact.
  return Number.isSafeInteger(number) && scale >= 0 && scale <= 22
    ? number / POWERS[scale]
    : Number(`${digits}e${-scale}`);
}

const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

export function structType(fields: readonly (readonly [string, FieldType])[]): FieldType {
  if (new Map(fields).size < fields.length) throw new UnsupportedColumn('two of its fields have one name.');
  return { kind: 'struct', fields };
}

/** The selected columns of a file with a schema. One that no table can hold is left out, unless it was asked for. */
export class DeclaredColumns<T> {
  readonly kept = new Map<string, { column: T; type: ValueType }>();
  private readonly leftOut: string[] = [];
  private readonly count: number;

  constructor(
    all: readonly (readonly [string, T])[],
    typeOf: (column: T) => FieldType,
    private readonly selection: Selection,
    private readonly fileName: string,
  ) {
    const needed = neededColumns(all, selection);
    this.count = needed.length;
    for (const [name, column] of needed)
      this.attempt(name, () => this.kept.set(name, { column, type: ValueType.declared(typeOf(column)) }));
  }

  batch(numRows: number, valuesOf: (column: T) => ArrayLike<unknown>): Omit<Batch, 'progress'> {
    const root = group();
    for (const [name, { column, type }] of this.kept) {
      this.attempt(name, () => {
        const values = numRows === 0 ? [] : valuesOf(column);
        if (values.length !== numRows) throw new DataError(`it has ${values.length} values for ${numRows} rows.`);
        root.entries.set(name, type.read(values));
      });
    }
    return { root, numRows, types: [...this.kept.values()].map(({ type }) => type.signature()).join() };
  }

  notices(): string[] {
    return this.leftOut;
  }

  private attempt(name: string, work: () => void): void {
    try {
      work();
    } catch (cause) {
      const part = `the column ${quote(name)}`;
      if (!(cause instanceof UnsupportedColumn)) throw partError(part, asDamage(cause));
      if (this.selection.columns || this.leftOut.length + 1 === this.count)
        throw new DataError(`${part}: ${cause.message} Convert it in Python to numbers or strings.`, { cause });
      this.kept.delete(name);
      this.leftOut.push(`${this.fileName}: ${part} is left out, because ${cause.message}`);
    }
  }
}
