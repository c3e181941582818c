// How a chunk gets to a worker: shared memory and files by reference, and all else in one transferred message.
import { tidy } from '@tensorweave/backend';
import { byteLengthOf, hostArrayOf, type HostArray } from '@tensorweave/host';
import { MemoryMappedTensor, type MappedArray } from '@tensorweave/io';
import { ArrayStorage, type LeafStorage, type TensorDict } from '@tensorweave/tensordict';
import { putTogether, takeApart, type Key, type NumericLeaf, type Part } from '../transfer/layout.js';
import { fromMessage, toMessage } from '../transfer/message.js';
import { isInSharedMemory } from './shared-memory.js';
import { WindowStorage } from './window-storage.js';

/** Which part of the tensordict a chunk is: the positions from `start` up to `stop`, along the mapped dim. */
export interface ChunkInfo {
  readonly index: number;
  readonly start: number;
  readonly stop: number;
}

type Reference = HostArray | Required<MappedArray>;

export interface PackedChunk {
  readonly info: ChunkInfo;
  readonly dim: number;
  readonly message: Uint8Array;
  readonly references: readonly (readonly [Key, Reference])[];
}

function referenceTo({ leaf, dtype, shape }: Part): Reference | undefined {
  if (isInSharedMemory(leaf)) return { dtype, shape, data: leaf.data } as HostArray;
  if (!(leaf instanceof MemoryMappedTensor)) return undefined;
  // A read fails if the path now leads to another file, which a worker could not tell.
  if (!shape.includes(0)) leaf.readRows(Int32Array.of(0), 1);
  return leaf.toJSON();
}

/** It keeps the key's place, and costs nothing to cut. */
const standInFor = ({ dtype, shape }: Part): NumericLeaf =>
  new ArrayStorage(hostArrayOf(dtype, [0], new Uint8Array()).data, [...shape, 0], dtype);

/** Cuts a tensordict into chunks. It has handles of its own, so the caller may dispose theirs. */
export class ChunkSource {
  readonly bytes: number;
  private readonly copied: TensorDict;
  private readonly references: (readonly [Key, Reference])[] = [];
  private readonly referenced: LeafStorage[] = [];

  constructor(
    tensordict: TensorDict,
    private readonly dim: number,
  ) {
    const { layout, parts } = takeApart(tensordict);
    const isDense = tensordict.isContiguous();
    this.bytes = parts.reduce((sum, { dtype, shape }) => sum + byteLengthOf(dtype, shape), 0);
    this.copied = putTogether(layout, (_, position) => {
      const part = parts[position];
      const reference = isDense && referenceTo(part);
      if (!reference) return part.leaf;
      this.references.push([part.key, reference]);
      this.referenced.push(part.leaf as LeafStorage);
      return standInFor(part);
    });
  }

  pack(info: ChunkInfo): PackedChunk {
    const { dim, references } = this;
    const message = tidy(() => toMessage(takeApart(this.copied.narrow(dim, info.start, info.stop - info.start))));
    return { info, dim, message, references };
  }

  /** Makes tensordicts read again what a worker may have written. */
  markChanged(): void {
    for (const storage of this.referenced) storage.markChanged();
  }

  dispose(): void {
    this.copied.dispose();
  }
}

function openRange(reference: Reference, dim: number, { start, stop }: ChunkInfo): LeafStorage {
  const { dtype } = reference;
  // A range of the first dim lies in one piece.
  const [first, end] = dim === 0 ? [start, stop] : [0, reference.shape[0]];
  const shape = reference.shape.with(0, end - first);
  const offsetOf = (row: number): number => byteLengthOf(dtype, shape.with(0, row));
  const width = byteLengthOf(dtype, []);
  const storage =
    'path' in reference
      ? new MemoryMappedTensor({ ...reference, shape, offset: reference.offset + offsetOf(first) })
      : new ArrayStorage(reference.data.subarray(offsetOf(first) / width, offsetOf(end) / width), shape, dtype);
  return dim === 0 ? storage : new WindowStorage(storage, dim, start, stop);
}

export function openChunk({ info, dim, message, references }: PackedChunk): TensorDict {
  return tidy(() => {
    const chunk = fromMessage(message);
    for (const [key, reference] of references) chunk.set(key as string[], openRange(reference, dim, info));
    return chunk;
  });
}
