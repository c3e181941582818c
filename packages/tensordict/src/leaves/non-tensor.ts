import type { tf } from '@tensorweave/backend';
import { firstLengths, isList, nestValues } from '@tensorweave/host/internal';
import { isPlainObject } from '../core/arguments.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { MAX_DEPTH, type Path } from '../core/paths.js';
import { repeated, sameShape, type Shape, sizeOf } from '../core/shapes.js';

/** One value for the whole batch, or nested arrays with one for each element. */
export type Batched<T> = T | Batched<T>[];

/** An entry that holds JavaScript values. They follow indexing and stacking, and are never copied or changed. */
export abstract class NonTensorDataBase<T = unknown> {
  /** What `get` gives for this entry. */
  abstract toList(): Batched<T>;
}

/** One value that the whole batch shares. Stacking gives one for each element. */
export class NonTensorData<T = unknown> extends NonTensorDataBase<T> {
  constructor(readonly data: T) {
    super();
  }

  toList(): T {
    return this.data;
  }
}

/** A value that describes the whole tensordict. It stays one value when stacked, and must then be the same in all. */
export class MetaData<T = unknown> extends NonTensorData<T> {}

/** What `attrs()` records of a tensor, and what `to` can restore. */
export class TensorAttrs extends NonTensorData<{ shape: number[]; dtype: tf.DataType; backend: string | undefined }> {}

/** Nests flat values by a shape. */
export function nest<T>(values: readonly T[], shape: Shape): Batched<T> {
  if (shape.length === 0) return values[0];
  return (shape.length === 1 ? values.slice() : nestValues(values, shape)) as Batched<T>;
}

/** The items `shape.length` levels down, or undefined if the arrays do not have that shape. */
export function unnest(list: unknown, shape: Shape): unknown[] | undefined {
  let items = [list];
  for (const size of shape) {
    const next: unknown[] = [];
    for (const item of items) {
      if (!isList(item) || item.length !== size) return undefined;
      for (let i = 0; i < size; i++) next.push(item[i]);
    }
    items = next;
  }
  return items;
}

/** The lengths of the first array at each level, up to one level past the limit. */
export function leadingShape(list: unknown): number[] {
  return firstLengths(list, MAX_DEPTH + 1);
}

/** One value of any kind for each element of the batch. */
export class NonTensorStack<T = unknown> extends NonTensorDataBase<T> {
  #values: T[];
  #shape: Shape;
  #shared = false;

  /** `list` has one level of arrays for each batch dim of the tensordict that takes it. */
  constructor(list: readonly T[]) {
    super();
    this.#values = [...list];
    this.#shape = [list.length];
  }

  /** Takes over a flat, row-major array. */
  static over<T>(values: T[], shape: Shape): NonTensorStack<T> {
    const stack = new NonTensorStack<T>([]);
    stack.#values = values;
    stack.#shape = shape;
    return stack;
  }

  get shape(): readonly number[] {
    return this.#shape;
  }

  /** The values in row-major order. */
  get values(): readonly T[] {
    return this.#values;
  }

  toList(): Batched<T> {
    return nest(this.#values, this.#shape);
  }

  /** The same values for another holder. Whichever writes first copies them. */
  share(shape: readonly number[] = this.#shape): NonTensorStack<T> {
    const other = NonTensorStack.over(this.#values, shape);
    this.#shared = other.#shared = true;
    return other;
  }

  /** Sees the values as rows of `rowSize`, and replaces the listed ones. Only the holder may call it. */
  writeRows(rows: Int32Array, rowSize: number, values: readonly T[]): void {
    if (this.#shared) [this.#values, this.#shared] = [this.#values.slice(), false];
    rows.forEach((row, i) => {
      for (let k = 0; k < rowSize; k++) this.#values[row * rowSize + k] = values[i * rowSize + k];
    });
  }
}

/** A stack of the values, or the value itself where there is no batch. */
export function nonTensorOver(values: unknown[], shape: Shape): NonTensorDataBase {
  return shape.length === 0 ? new NonTensorData(values[0]) : NonTensorStack.over(values, shape);
}

/** One value for each element of a batch, in row-major order. */
export function elementsOf(entry: NonTensorDataBase, batchSize: Shape, path: Path): readonly unknown[] {
  if (!(entry instanceof NonTensorStack)) return repeated(entry.toList(), sizeOf(batchSize));
  if (sameShape(entry.shape, batchSize)) return entry.values;
  const list = entry.toList();
  const values = unnest(list, batchSize);
  if (values) return values;
  throw new ShapeError(
    `Cannot set ${showKey(path)}: its nested arrays, of shape ${showShape(leadingShape(list))}, do not have one value ` +
      `for each element of the batch size ${showShape(batchSize)}. Use setNonTensor to share one value.`,
  );
}

/** Equality by content for arrays, plain objects and dates, and by identity for all else. */
export function sameValue(a: unknown, b: unknown, depth = 0): boolean {
  if (a === b || Object.is(a, b)) return true;
  if (a instanceof Date && b instanceof Date) return a.getTime() === b.getTime();
  const comparable = Array.isArray(a) ? Array.isArray(b) : isPlainObject(a) && isPlainObject(b);
  if (!comparable || depth > MAX_DEPTH) return false;
  const [items, other] = [Object.entries(a as object), b as Record<string, unknown>];
  return (
    items.length === Object.keys(other).length &&
    items.every(([key, item]) => Object.hasOwn(other, key) && sameValue(item, other[key], depth + 1))
  );
}
