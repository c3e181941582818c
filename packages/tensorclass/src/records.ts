// Reads records into a class, whose declaration says what their cells alone cannot.
import { tf, tidy } from '@tensorweave/backend';
import { fromRecords as inferColumns, isTensorCollection, type TensorDict } from '@tensorweave/tensordict';
import { toTypedLeaf } from '@tensorweave/tensordict/internal';
import type { Field } from './fields.js';
import type { AnyClass } from './types.js';
import { instantiate } from './values.js';

type Row = Record<string, unknown> | null | undefined;

/** A column without a value: NaN in the declared shape. With no rows, a dim of any size is 0. */
function blankColumn({ kind, declared }: Field, key: string, count: number): unknown {
  if (kind === 'nonTensor') return new Array(count).fill(null);
  if (kind === 'nested') return declared.class ? blankColumns(declared.class, count) : {};
  const gaps = tf.fill([count, ...(declared.shape ?? []).map((size) => size ?? 0)], NaN);
  return declared.dtype ? toTypedLeaf(gaps, declared.dtype, key) : gaps;
}

function blankColumns({ fields }: AnyClass, count: number): Map<string, unknown> {
  const required = Object.entries(fields).filter(([, { presence }]) => presence === 'required');
  return new Map(required.map(([key, field]) => [key, blankColumn(field, key, count)]));
}

/** The columns of records, read again from their cells wherever the class declares what they hold. */
function columnsFor({ fields }: AnyClass, inferred: TensorDict, rows: readonly Row[]): Map<string, unknown> {
  const column = (key: string, field: Field | undefined): unknown => {
    const entry = inferred.getEntry(key);
    if (!field) return entry;
    const cells = rows.map((row) => (row && Object.hasOwn(row, key) ? (row[key] ?? null) : null));
    const { dtype, class: inner } = field.declared;
    if (field.kind === 'nonTensor') return cells;
    if (cells.every((cell) => cell === null)) {
      return field.presence === 'optional' ? undefined : blankColumn(field, key, rows.length);
    }
    if (inner && isTensorCollection(entry)) return columnsFor(inner, entry, cells as Row[]);
    if (!dtype) return entry;
    return toTypedLeaf(cells.flat(Infinity).includes(null) ? entry : cells, dtype, key);
  };
  return new Map(
    inferred.keys().map((key) => [key, column(key, Object.hasOwn(fields, key) ? fields[key] : undefined)]),
  );
}

export function fromRecords(this: AnyClass, records: readonly object[]): TensorDict {
  return tidy(() => {
    const inferred = inferColumns(records).loose();
    const { batchSize } = inferred;
    if (batchSize[0] === 0) return instantiate(this, blankColumns(this, 0), { batchSize });
    // A Table has no rows to read again.
    const rows = (Array.isArray(records) ? records : inferred.toRecords()) as Row[];
    return instantiate(this, columnsFor(this, inferred, rows), { batchSize });
  });
}
