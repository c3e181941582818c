import { firstLengths, isList, nestValues } from '@tensorweave/host/internal';
import { MAX_DEPTH } from '../core/paths.js';
import type { Shape } from '../core/shapes.js';

/** One value for the whole batch, or nested arrays with one for each element. */
export type Batched<T> = T | Batched<T>[];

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
