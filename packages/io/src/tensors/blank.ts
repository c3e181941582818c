import { InputTypeError } from '@tensorweave/host/internal';
import { fromSchema, TensorDictBase, type SchemaSpec, type TensorCollection } from '@tensorweave/tensordict';
import { checkShape, zerosLeaf } from '../stored/arrays.js';
import { batchSizeOf } from '../stored/batch-size.js';
import { dense, repeatValue } from '../stored/stack.js';
import { group, type Container, type Stored } from '../stored/tree.js';
import { toTree } from './to-tree.js';

/** The tree with its first `dims` dimensions replaced. `outer` is the new batch size of the level that holds `node`. */
function resized(node: Stored, dims: number, batchSize: readonly number[], outer: readonly number[]): Stored {
  if (node.kind === 'array') return zerosLeaf(node.dtype, [...batchSize, ...node.shape.slice(dims)]);
  if (node.kind === 'values')
    return outer.length > 0
      ? { kind: 'values', values: repeatValue(null, outer) as unknown[] }
      : { kind: 'shared', value: null };
  if (node.kind !== 'group') return node;
  const own = [...batchSize, ...batchSizeOf(node).slice(dims)];
  const level = group(
    [...node.entries].map(([name, child]) => [name, resized(child, dims, batchSize, own)]),
    own,
  );
  return { ...level, names: dims === batchSize.length ? node.names : undefined };
}

/** Zeros with the entries of a tensordict or a schema. With a new batch size, values by row become `null`. */
export function blankTree(template: TensorCollection | SchemaSpec, batchSize?: readonly number[]): Container {
  if (!(template instanceof TensorDictBase)) {
    if (!batchSize) throw new InputTypeError('a schema needs the option batchSize.');
    const row = fromSchema(template as SchemaSpec);
    try {
      return blankTree(row, batchSize);
    } finally {
      row.dispose();
    }
  }
  const tree = toTree(template as TensorCollection, { zeros: true });
  if (!batchSize) return tree;
  return resized(dense(tree), batchSizeOf(tree).length, checkShape(batchSize, 'the option batchSize'), []) as Container;
}
