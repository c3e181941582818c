import { tf } from '@tensorweave/backend';
import { CircuitError, show } from '../errors.js';
import type { Rows } from '../fused/rows.js';

/** One row, in which entry v is variable v, and NaN or `null` is a gap. */
export type RowData = tf.Tensor | ArrayLike<number | null | undefined>;

/** Rows of values: a `[B, D]` tensor, a list of rows, or a typed array that holds them one after the other. */
export type RowsData =
  | tf.Tensor
  | readonly ArrayLike<number | null | undefined>[]
  | { readonly data: ArrayLike<number>; readonly rows: number; readonly columns: number };

/** Rows that each engine takes in the form that it needs, so that neither pays for the other's. */
export interface Batch {
  readonly rows: number;
  readonly columns: number;
  /** Not to be written to. */
  host(): Rows;
  /** Float32 `[rows, columns]`. Call it in a `tidy`. */
  tensor(): tf.Tensor;
  /** The caller's tensor, if the rows came as one. */
  readonly source?: tf.Tensor;
  /** If the rows have been checked already, the variables that may be missing in them. */
  readonly gaps?: ReadonlySet<number>;
}

export function hostBatch(rows: Rows): Batch {
  const { data, rows: count, columns } = rows;
  return { rows: count, columns, host: () => rows, tensor: () => tf.tensor(data, [count, columns]) };
}

const toFloats = (values: ArrayLike<number>): Float32Array =>
  values instanceof Float32Array ? values : new Float32Array(values);

function tensorBatch(x: tf.Tensor, method: string): Batch {
  if (x.rank !== 2 || x.dtype === 'string' || x.dtype === 'complex64') {
    throw new CircuitError(
      `${method} takes numbers of shape [rows, columns], but got ${x.dtype} of shape ${show(x.shape)}. ` +
        'One row has the shape [1, columns].',
    );
  }
  if (x.isDisposed) throw new CircuitError(`${method} was given a disposed tensor.`);
  const [rows, columns] = x.shape;
  let host: Rows | undefined;
  return {
    rows,
    columns,
    source: x,
    host: () => (host ??= { data: toFloats(x.dataSync()), rows, columns }),
    tensor: () => (x.dtype === 'float32' ? x : tf.cast(x, 'float32')),
  };
}

function listBatch(list: readonly ArrayLike<unknown>[], method: string): Batch {
  const columns = list[0]?.length ?? 0;
  const data = new Float32Array(list.length * columns);
  list.forEach((row, index) => {
    if (typeof row !== 'object' || row?.length !== columns) {
      throw new CircuitError(`${method} takes a list of rows of one length, but row ${index} is ${show(row)}.`);
    }
    for (let column = 0; column < columns; column++) {
      const value = row[column] ?? NaN;
      if (typeof value !== 'number') {
        throw new CircuitError(`Row ${index}, column ${column} is ${show(value)}. Give a number, or null for a gap.`);
      }
      data[index * columns + column] = value;
    }
  });
  return hostBatch({ data, rows: list.length, columns });
}

export function batchOf(x: RowsData, method: string): Batch {
  if (x instanceof tf.Tensor) return tensorBatch(x, method);
  if (Array.isArray(x)) return listBatch(x, method);
  const { data, rows, columns } = (x ?? {}) as Partial<Rows>;
  if (!data || !Number.isInteger(rows) || !Number.isInteger(columns) || data.length !== rows! * columns!) {
    throw new CircuitError(
      `${method} takes a [rows, columns] tensor, a list of rows, or { data, rows, columns } with rows × columns ` +
        `values in data, but got ${show(x)}.`,
    );
  }
  return hostBatch({ data: toFloats(data), rows: rows!, columns: columns! });
}

/** The values of one row. */
export function rowOf(row: RowData, method: string): Float32Array {
  if (!(row instanceof tf.Tensor)) return listBatch([row], method).host().data;
  if (row.rank === 1) return toFloats(row.dataSync());
  throw new CircuitError(`${method} takes one row, of shape [columns], but got the shape ${show(row.shape)}.`);
}

/** `rows` copies of one row. */
export function repeatRow(row: Float32Array, rows: number): Rows {
  const data = new Float32Array(rows * row.length);
  for (let index = 0; index < rows; index++) data.set(row, index * row.length);
  return { data, rows, columns: row.length };
}
