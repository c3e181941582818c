import type { Category, CategorySpec } from './category-model.js';
import type { ColumnKind, ColumnModel } from './column-model.js';

export interface ColumnSummary {
  readonly name: string;
  readonly kind: ColumnKind;
  /** Of a category, the most frequent first; of a boolean, false and true or 0 and 1. */
  readonly categories?: readonly Category[];
  /** Of a number or a date, how its cells were written, in words. */
  readonly spelling?: string;
  /** The share of the training rows that had a gap here. */
  readonly gaps?: number;
}

export const gapShareOf = ({ count }: ColumnModel, rows: number): number => Math.max(0, 1 - count / rows);

export function summarise(column: ColumnModel, rows: number): ColumnSummary {
  const [{ name, kind, spec, spelling }, gaps] = [column, gapShareOf(column, rows)];
  if (spelling) return { name, kind, spelling: spelling.describe(), gaps };
  return { name, kind, categories: (spec as CategorySpec).categories, gaps };
}
