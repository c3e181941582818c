import { castArray, cellOf, type HostArray } from '@tensorweave/host';
import { DataError, nestValues } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { shortestFloat32 } from '../core/number-text.js';
import { readArray } from './arrays.js';
import type { Key, Stored } from './tree.js';

export function elementsOf(array: HostArray): unknown[] {
  if (array.dtype === 'bool') return Array.from(array.data, (value) => value !== 0);
  return Array.from<unknown>(array.dtype.endsWith('float16') ? castArray(array, 'float32').data : array.data);
}

/**
 * One JavaScript value per row: `null` for a gap, a Map for a group, nested lists for trailing dimensions, and a bigint
 * for a 64-bit integer. With `short`, a float32 becomes the shortest decimal that stands for it.
 */
export async function rowValues(node: Stored, numRows: number, short = false, key: Key = []): Promise<unknown[]> {
  const shorten = (values: unknown[], dtype?: string): unknown[] =>
    short && dtype === 'float32'
      ? values.map((value) => (typeof value === 'number' ? shortestFloat32(value) : value))
      : values;
  switch (node.kind) {
    case 'group': {
      const rows = Array.from({ length: numRows }, () => new Map<string, unknown>());
      for (const [name, child] of node.entries) {
        (await rowValues(child, numRows, short, [...key, name])).forEach((value, row) => rows[row].set(name, value));
      }
      return rows;
    }
    case 'array':
      return nestValues(shorten(elementsOf(await readArray(node, key)), node.dtype), node.shape);
    case 'column': {
      const { column } = node;
      if (column.type === 'text')
        return column.values.map((cell) => (column.largeIntegers && cell ? BigInt(cell) : cell));
      return shorten(
        Array.from(column.values, (_, row) => cellOf(column, row)),
        node.dtype,
      );
    }
    case 'values':
      return [...node.values];
    case 'shared':
      return new Array<unknown>(numRows).fill(node.value);
    case 'stack':
      throw new DataError(`the lazy stack ${showKey(key)} has no rows of its own.`);
  }
}
