import { hostArrayOf } from '@tensorweave/host';
import { ArrayStorage, type TensorCollection } from '@tensorweave/tensordict';
import { asTensorDict, borrowBytes, putTogether, takeApart, type NumericLeaf } from '../transfer/layout.js';

export function isInSharedMemory(leaf: NumericLeaf): leaf is ArrayStorage {
  return leaf instanceof ArrayStorage && leaf.data.buffer instanceof SharedArrayBuffer;
}

/**
 * A tensordict whose tensors are copied, once, to memory that threads share; it is the caller's. `map` hands workers
 * their rows of it without a copy, and what they write there in place is seen here.
 */
export function shareMemory<T extends TensorCollection>(tensordict: T): T {
  const { layout, parts, classes } = takeApart(asTensorDict(tensordict, 'shareMemory'));
  const toShared = (position: number): NumericLeaf => {
    const { kind, leaf, dtype, shape } = parts[position];
    if (kind === 'unbatched' || isInSharedMemory(leaf)) return leaf;
    const bytes = borrowBytes(leaf);
    const shared = new Uint8Array(new SharedArrayBuffer(bytes.length));
    shared.set(bytes);
    return new ArrayStorage(hostArrayOf(dtype, shape, shared).data, shape, dtype);
  };
  return putTogether(layout, (_, position) => toShared(position), classes) as unknown as T;
}

/** Whether it has batched tensors, and all of them lie in shared memory. */
export function isShared(tensordict: TensorCollection): boolean {
  const batched = takeApart(asTensorDict(tensordict, 'isShared')).parts.filter(({ kind }) => kind === 'array');
  return batched.length > 0 && batched.every(({ leaf }) => isInSharedMemory(leaf));
}
