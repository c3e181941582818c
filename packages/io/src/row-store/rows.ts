// Between tensordicts and the rows of a store. Indexing, broadcasting and casting are left to the tensordict's own rules.
import { tf, tidy } from '@tensorweave/backend';
import { byteLengthOf, bytesOf, hostArrayOf } from '@tensorweave/host';
import { InputError } from '@tensorweave/host/internal';
import {
  ArrayStorage,
  LeafStorage,
  NonTensorStack,
  TensorDict,
  type Index,
  type NonTensorDataBase,
  type Source,
} from '@tensorweave/tensordict';
import { showKey } from '../core/errors.js';
import { stringifyJson } from '../json/values.js';
import { memoryLeaf, rowCount } from '../stored/arrays.js';
import { repeatValue } from '../stored/stack.js';
import type { ArrayLeaf } from '../stored/tree.js';
import { entryOfArray, fromTree } from '../tensors/from-tree.js';
import { treeOfLayout, type DataField, type RowLayout } from './layout.js';

/** Some rows of one field: an array's little-endian bytes, or a list with a JSON value (or nested lists) for each row. */
export type RowData = Uint8Array | readonly unknown[];

/** What an index picks: each row once and in rising order, and where each element of the result is among those. */
export interface Picked {
  readonly rows: Int32Array;
  readonly positions: Int32Array;
  readonly shape: number[];
}

/** The numbers 0, 1, 2, … without the memory. */
class RowNumbers extends LeafStorage {
  readonly storedType = 'int32';

  constructor(readonly shape: readonly number[]) {
    super();
  }

  readRows(rows: Int32Array, rowSize: number): Int32Array {
    return new Int32Array(rows.length * rowSize).map((_, i) => rows[Math.floor(i / rowSize)] * rowSize + (i % rowSize));
  }

  writeRows(): void {}
}

export function pickRows(length: number, index: Index): Picked {
  let wanted!: Int32Array;
  let shape!: number[];
  tidy(() => {
    const picked = new TensorDict({ row: new RowNumbers([length]) }, { batchSize: [length] }).at(index);
    [wanted, shape] = [picked.toTypedArrays().row as Int32Array, picked.batchSize];
  });
  if (wanted.every((row, i) => i === 0 || row > wanted[i - 1]))
    return { rows: wanted, positions: wanted.map((_, i) => i), shape };
  const rows = Int32Array.from(new Set(wanted)).sort();
  const places = new Map(Array.from(rows, (row, i) => [row, i]));
  return { rows, positions: wanted.map((row) => places.get(row) as number), shape };
}

const indexOf = ({ positions, shape }: Picked): Index => tf.tensor(positions, shape, 'int32');

/** The tensordict of what was fetched, arranged as the index asks. */
export function assemble(layout: RowLayout, pick: Picked, data: ReadonlyMap<DataField, RowData>): TensorDict {
  const count = pick.rows.length;
  const root = treeOfLayout(layout, count, (field) =>
    field.kind === 'array'
      ? memoryLeaf(hostArrayOf(field.dtype, [count, ...field.shape], data.get(field) as Uint8Array))
      : { kind: 'values', values: data.get(field) as unknown[] },
  );
  const make = (leaf: ArrayLeaf): unknown =>
    entryOfArray(hostArrayOf(leaf.dtype, leaf.shape, leaf.read(0, rowCount(leaf)) as Uint8Array));
  return tidy(() => fromTree(root, (leaf) => make(leaf as ArrayLeaf)).at(indexOf(pick)));
}

const UNWRITTEN = Object.freeze({});

/** The rows that `values` gives each field that it names. */
export function disassemble(layout: RowLayout, pick: Picked, values: Source): Map<DataField, RowData> {
  const count = pick.rows.length;
  const buffers = new Map<DataField, ArrayStorage>();
  const sizes = new Map<DataField, readonly number[]>();
  const storage = new Map<unknown, ArrayStorage>();
  const root = treeOfLayout(layout, count, (field, outer) => {
    sizes.set(field, outer);
    if (field.kind === 'values') return { kind: 'values', values: repeatValue(UNWRITTEN, outer) as unknown[] };
    const shape = [count, ...field.shape];
    const array = hostArrayOf(field.dtype, shape, new Uint8Array(byteLengthOf(field.dtype, shape)));
    const [leaf, buffer] = [memoryLeaf(array), new ArrayStorage(array.data, shape, field.dtype)];
    buffers.set(field, buffer);
    storage.set(leaf, buffer);
    return leaf;
  });
  const data = new Map<DataField, RowData>();
  tidy(() => {
    const blank = fromTree(root, (leaf) => storage.get(leaf)).updateAt_(values, indexOf(pick));
    for (const field of layout.fields) {
      if (field.kind === 'level') continue;
      if (field.kind === 'array') {
        const buffer = buffers.get(field) as ArrayStorage;
        if (buffer.version > 0) data.set(field, bytesOf(buffer.data));
        continue;
      }
      const entry = blank.getEntry(field.key) as NonTensorDataBase;
      const elements = entry instanceof NonTensorStack ? entry.values : [entry.toList()];
      if (field.kind === 'shared') {
        const text = stringifyJson(field.value);
        if (elements.some((value) => stringifyJson(value) !== text))
          throw new InputError(`${showKey(field.key)} is one value for the whole store, so a row cannot have another.`);
      } else if (count > 0 && elements[0] !== UNWRITTEN) {
        const list =
          entry instanceof NonTensorStack ? entry.toList() : repeatValue(elements[0], sizes.get(field) ?? []);
        data.set(field, list as unknown[]);
      }
    }
  });
  return data;
}
