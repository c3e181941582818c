import type { tf } from '@tensorweave/backend';
import { isPlainObject } from '../core/arguments.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { MAX_DEPTH, type Path } from '../core/paths.js';
import { repeated, sameShape, type Shape, sizeOf } from '../core/shapes.js';
import { type Batched, leadingShape, nest, unnest } from './nested-lists.js';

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

  /** Takes over a flat, row-major array. What is added to its end later is no part of the stack. */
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
    const size = sizeOf(this.#shape);
    if (this.#values.length > size) this.#values = this.#values.slice(0, size);
    return this.#values;
  }

  toList(): Batched<T> {
    return nest(this.values, this.#shape);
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
