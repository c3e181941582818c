import { tf, tidy } from '@tensorweave/backend';
import type { HostArray } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import {
  fromTypedArrays,
  lazyStack,
  NonTensorData,
  NonTensorStack,
  TensorDict,
  type RawEntry,
} from '@tensorweave/tensordict';
import type { Container, Key, Leaf, Stored } from '../stored/tree.js';

/** A tensorclass, or any class that can be made from a tensordict. */
export interface TensorClassLike<T> {
  readonly prototype: T;
  fromTensorDict(source: TensorDict): unknown;
}

/** Makes the entry of a leaf that holds numbers. Tensors that it makes are freed once the tensordict has them. */
export type MakeEntry = (leaf: Leaf, key: Key) => unknown;

/** A tensor where one holds the array exactly, and otherwise a buffer. */
export function entryOfArray(array: HostArray): RawEntry {
  if (array.dtype === 'float32' || array.dtype === 'int32') return tf.tensor(array.data, [...array.shape], array.dtype);
  return fromTypedArrays({ array }).getEntry('array') as RawEntry;
}

function build(node: Stored, key: Key, make: MakeEntry): unknown {
  switch (node.kind) {
    case 'stack':
      return lazyStack(
        node.members.map((member, i) => build(member, [...key, String(i)], make) as TensorDict),
        node.dim,
      );
    case 'group': {
      const entries = [...node.entries].map(([name, child]) => [name, build(child, [...key, name], make)] as const);
      return new TensorDict(new Map(entries), { batchSize: node.batchSize, names: node.names });
    }
    case 'shared':
      return new NonTensorData(node.value);
    case 'values':
      // Shared, so that the list is copied only if it is written to.
      return NonTensorStack.over(node.values as unknown[], [node.values.length]).share();
    default:
      return make(node, key);
  }
}

/** The tensordict of a tree that has its batch sizes, as an instance of `as` if that is given. It is the caller's. */
export function fromTree<T = TensorDict>(root: Container, make: MakeEntry, as?: TensorClassLike<T>): T {
  if (as !== undefined && typeof as.fromTensorDict !== 'function')
    throw new InputTypeError('the option as must be a tensorclass.');
  return tidy(() => {
    const tensordict = build(root, [], make) as TensorDict;
    return as ? as.fromTensorDict(tensordict) : tensordict;
  }) as T;
}
