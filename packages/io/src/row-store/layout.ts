import type { HostDType } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import type { SchemaSpec, TensorCollection } from '@tensorweave/tensordict';
import { batchSizeOf } from '../stored/batch-size.js';
import { dense } from '../stored/stack.js';
import { group, type Group, type Key, type Leaf, type Stored } from '../stored/tree.js';
import { blankTree } from '../tensors/blank.js';

/** An entry of a row store. Each `shape` is that of one row: it leaves out the first batch dimension. */
export type RowField = { readonly key: readonly string[] } & (
  | { readonly kind: 'array'; readonly dtype: HostDType; readonly shape: readonly number[] }
  /** A JSON value for each element of the batch. */
  | { readonly kind: 'values' }
  /** One JSON value for the whole store. */
  | { readonly kind: 'shared'; readonly value: unknown }
  /** A nested tensordict, listed before its entries. */
  | { readonly kind: 'level'; readonly shape: readonly number[]; readonly names: readonly (string | null)[] }
);

/** A field that differs from row to row. */
export type DataField = Extract<RowField, { kind: 'array' | 'values' }>;

/** The structure of a row store, as plain JSON. */
export interface RowLayout {
  readonly batchSize: readonly number[];
  readonly names: readonly (string | null)[];
  readonly fields: readonly RowField[];
}

const namesOf = (level: Group): readonly (string | null)[] => level.names ?? batchSizeOf(level).map(() => null);

function fieldsOf(node: Stored, key: Key): RowField[] {
  if (node.kind === 'array') return [{ key, kind: 'array', dtype: node.dtype, shape: node.shape.slice(1) }];
  if (node.kind === 'shared') return [{ key, kind: 'shared', value: node.value }];
  if (node.kind !== 'group') return [{ key, kind: 'values' }];
  return [
    { key, kind: 'level', shape: batchSizeOf(node).slice(1), names: namesOf(node) },
    ...[...node.entries].flatMap(([name, child]) => fieldsOf(child, [...key, name])),
  ];
}

export function layoutOfTree(root: Group): RowLayout {
  const batchSize = batchSizeOf(root);
  if (batchSize.length === 0)
    throw new DataError('a row store needs a batch dimension, and there is none. Give the option batchSize.');
  return { batchSize, names: namesOf(root), fields: fieldsOf(root, []).slice(1) };
}

/** The layout of a tensordict, or of a schema such as `{obs: [[4], 'float32']}`. `batchSize` replaces the template's. */
export function rowLayoutOf(
  template: TensorCollection | SchemaSpec,
  options: { batchSize?: readonly number[] } = {},
): RowLayout {
  return layoutOfTree(dense(blankTree(template, options.batchSize)));
}

/** The tree of `count` rows. `leafOf` gets each data field, and the batch size of the level that holds it. */
export function treeOfLayout(
  { batchSize, names, fields }: RowLayout,
  count: number,
  leafOf: (field: DataField, outer: readonly number[]) => Leaf,
): Group {
  const root = { ...group([], [count, ...batchSize.slice(1)]), names };
  for (const field of fields) {
    const holder = field.key.slice(0, -1).reduce<Group>((level, name) => level.entries.get(name) as Group, root);
    const node: Stored =
      field.kind === 'level'
        ? { ...group([], [count, ...field.shape]), names: field.names }
        : field.kind === 'shared'
          ? { kind: 'shared', value: field.value }
          : leafOf(field, batchSizeOf(holder));
    holder.entries.set(field.key[field.key.length - 1], node);
  }
  return root;
}
