import type { tf } from '@tensorweave/backend';
import { Table } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import { isPlainObject } from '../core/arguments.js';
import { toNode } from '../core/convert.js';
import { describe, KeyError, showKey } from '../core/errors.js';
import { isWrapper, produce } from '../core/wrapper.js';
import { isTensor } from '../core/ownership.js';
import { MAX_DEPTH, type Path } from '../core/paths.js';
import { repeated, sizeOf } from '../core/shapes.js';
import { leadingShape, nest, unnest } from '../leaves/nested-lists.js';
import { NonTensorStack } from '../leaves/non-tensor.js';
import type { TensorDict } from '../tensor-dict.js';
import type { EntryOf, IsLoose, Nested } from '../types/schema.js';

type ColumnSchema<V> = [NonNullable<V>] extends [Nested<number | boolean | null>]
  ? tf.Tensor
  : [NonNullable<V>] extends [Record<string, unknown>]
    ? RecordSchema<NonNullable<V>>
    : EntryOf<V>;

/** The schema of the tensordict that records of the type `R` give. */
export type RecordSchema<R> = IsLoose<R> extends true ? unknown : { -readonly [K in keyof R]: ColumnSchema<R[K]> };

/** One column of records: a level, numbers with NaN for gaps, or non-tensor data with null for gaps. */
function columnOf(cells: readonly unknown[], path: Path): unknown {
  const present = cells.filter((cell) => cell !== undefined && cell !== null);
  const all = (test: (cell: unknown) => boolean): boolean => present.length > 0 && present.every(test);
  if (present.some((cell) => isTensor(cell) || isWrapper(cell))) {
    throw new InputTypeError(`The field ${showKey(path)} holds tensors. Use fromList to stack them.`);
  }
  if (all(isPlainObject)) return columnsOf(cells as readonly Record<string, unknown>[], path);
  if (all((cell) => typeof cell === 'number' || typeof cell === 'boolean')) {
    return present.length === cells.length ? cells : cells.map((cell) => cell ?? NaN);
  }
  if (present.length === cells.length && all((cell) => typeof cell === 'bigint')) return cells;
  return numericRows(cells) ?? new NonTensorStack(cells.map((cell) => cell ?? null));
}

/** Cells that are arrays of numbers of one shape, with NaN for every gap; otherwise undefined. */
function numericRows(cells: readonly unknown[]): unknown {
  const shape = leadingShape(cells.find((cell) => cell !== undefined && cell !== null));
  if (shape.length === 0 || shape.length > MAX_DEPTH) return undefined;
  const rows = cells.map((cell) =>
    cell === undefined || cell === null ? repeated(NaN, sizeOf(shape)) : unnest(cell, shape),
  );
  const items = rows.flatMap((row) => row ?? ['']).map((item) => item ?? NaN);
  const isNumeric = items.every((item) => typeof item === 'number' || typeof item === 'boolean');
  return isNumeric && items.length > 0 ? nest(items, [cells.length, ...shape]) : undefined;
}

function columnsOf(records: readonly (Record<string, unknown> | null | undefined)[], path: Path): Map<string, unknown> {
  if (path.length >= MAX_DEPTH) throw new KeyError(`The field ${showKey(path.slice(0, 1))} has a cycle.`);
  const keys = new Set<string>();
  for (const record of records) for (const key of Object.keys(record ?? {})) keys.add(key);
  const cellsOf = (key: string): unknown[] =>
    records.map((record) => (record && Object.hasOwn(record, key) ? record[key] : undefined));
  return new Map([...keys].map((key) => [key, columnOf(cellsOf(key), [...path, key])]));
}

/**
 * One row for each record, or for each row of a Table. Numbers and arrays of them become tensors, objects nested
 * levels, and all else non-tensor data. A null or absent number is NaN.
 *
 * @example
 * ```ts
 * import { fromRecords, selectBackend } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using birds = fromRecords([{ mass: 3800 }, { mass: null }]);
 * console.log(birds.toJSON().mass); // => [3800, NaN]
 * ```
 */
export function fromRecords<R extends object>(records: readonly R[]): TensorDict<RecordSchema<R>>;
export function fromRecords(records: Table | readonly object[]): TensorDict;
export function fromRecords(source: Table | readonly object[]): TensorDict {
  const records: readonly unknown[] = source instanceof Table ? source.toRecords() : source;
  if (!Array.isArray(records)) {
    throw new InputTypeError(`fromRecords takes an array of records, such as [{a: 1}], but got ${describe(records)}.`);
  }
  const odd = records.findIndex((record) => typeof record !== 'object' || record === null);
  if (odd >= 0) throw new InputTypeError(`Record ${odd} is ${describe(records[odd])}, not an object.`);
  const columns = columnsOf(records as Record<string, unknown>[], []);
  return produce(() => toNode(columns, { batchSize: [records.length], names: [null] }));
}
