import type { tf } from '@tensorweave/backend';
import type { HostArray } from '@tensorweave/host';
import { DataError, InputTypeError } from '@tensorweave/host/internal';
import {
  LazyStackedTensorDict,
  LeafStorage,
  NonTensorDataBase,
  NonTensorStack,
  TensorDictBase,
  UnbatchedTensor,
  type RawEntry,
  type TensorCollection,
  type TensorDict,
} from '@tensorweave/tensordict';
import { showKey } from '../core/errors.js';
import { MemoryMappedTensor } from '../file-backed/memory-mapped-tensor.js';
import { memoryLeaf, zerosLeaf } from '../stored/arrays.js';
import { group, type ArrayLeaf, type Container, type Key, type Stored } from '../stored/tree.js';

export interface TreeRules {
  /** Gives zeros in place of every array, and reads none. */
  zeros?: boolean;
  /** Set where the format has no batch size, so that an unbatched tensor is like any other. */
  unbatched?: boolean;
}

/** Numbers in memory are taken as they are now, so that the caller may change or free them at once. Files stay on disk. */
export function arrayLeafOf(leaf: tf.Tensor | LeafStorage, key: Key, zeros = false): ArrayLeaf {
  const dtype = leaf instanceof LeafStorage ? leaf.storedType : leaf.dtype;
  if (dtype === 'complex64' || dtype === 'string')
    throw new DataError(`${showKey(key)} is ${dtype}, which no format here holds. Store its real parts apart.`);
  if (zeros) return zerosLeaf(dtype, leaf.shape);
  if (leaf instanceof MemoryMappedTensor) return leaf.toLeaf();
  if (leaf instanceof LeafStorage) return memoryLeaf(leaf.readAll());
  return memoryLeaf({ dtype, shape: leaf.shape, data: leaf.dataSync() } as HostArray);
}

function entryToStored(entry: RawEntry, holder: TensorDict, key: Key, rules: TreeRules): Stored {
  if (entry instanceof TensorDictBase) return levelToStored(entry as TensorDict, key, rules);
  if (entry instanceof NonTensorStack && entry.shape.length > 0)
    return { kind: 'values', values: entry.toList() as unknown[] };
  if (entry instanceof NonTensorDataBase) return { kind: 'shared', value: entry.toList() };
  if (!(entry instanceof UnbatchedTensor)) return arrayLeafOf(entry, key, rules.zeros);
  if (rules.unbatched || holder.batchSize.length === 0) return arrayLeafOf(entry.data, key, rules.zeros);
  throw new DataError(
    `${showKey(key)} is an unbatched tensor, which only safetensors holds. Exclude it, or expand it.`,
  );
}

function levelToStored(level: TensorDict, key: Key, rules: TreeRules): Container {
  if (level instanceof LazyStackedTensorDict) {
    const members = level.tensorDicts.map((member, i) => levelToStored(member, [...key, String(i)], rules));
    return { kind: 'stack', dim: level.stackDim, members };
  }
  const entries = level
    .keys()
    .map((name) => [name, entryToStored(level.getEntry(name) as RawEntry, level, [...key, name], rules)] as const);
  return { ...group(entries, level.batchSize), names: level.names };
}

/** What a tensordict, a lazy stack or a tensorclass holds, in its exact types. */
export function toTree(tensordict: TensorCollection, rules: TreeRules = {}): Container {
  if (!(tensordict instanceof TensorDictBase)) {
    const remedy = typeof tensordict === 'string' ? 'Swap the arguments' : 'For a Table, use writeTable';
    throw new InputTypeError(`a tensordict is needed, but got ${typeof tensordict}. ${remedy}.`);
  }
  return levelToStored(tensordict as TensorDict, [], rules);
}
