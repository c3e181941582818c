// A tensordict whose tensors all lie in one consolidated file or buffer.
import { hostArrayOf, type HostArray } from '@tensorweave/host';
import { ArrayStorage, type TensorCollection, type TensorDict } from '@tensorweave/tensordict';
import { arrange } from '../api/read-tree.js';
import { concatBytes, memorySource } from '../core/bytes.js';
import { atPath } from '../core/errors.js';
import { dropChecksumOfBytes } from '../memmap-format/checksum.js';
import { consolidatedPieces, readConsolidated } from '../memmap-format/consolidated.js';
import { rowCount } from '../stored/arrays.js';
import type { ArrayLeaf } from '../stored/tree.js';
import { fromTree } from '../tensors/from-tree.js';
import { save } from '../tensors/load.js';
import { toTree } from '../tensors/to-tree.js';
import { classOf, numericEntries } from './memmap.js';
import { MemoryMappedTensor } from './memory-mapped-tensor.js';
import { openMapped, origins, type MemmapOptions } from './open.js';

/** The buffers that hold all the tensors of a tensordict. */
const consolidatedBuffers = new WeakSet<ArrayBufferLike>();

/** An array within consolidated bytes, whose checksum a write outdates. */
class ViewOfBytes extends ArrayStorage {
  readonly #bytes: Uint8Array;

  constructor({ data, shape, dtype }: HostArray, bytes: Uint8Array) {
    super(data, shape, dtype);
    this.#bytes = bytes;
  }

  override markChanged(): void {
    dropChecksumOfBytes(this.#bytes);
    super.markChanged();
  }
}

/** Opens a consolidated file as `loadMemmap` does, or its bytes, which are then shared and not copied. */
export function fromConsolidated<T = TensorDict>(
  source: string | Uint8Array,
  options: Omit<MemmapOptions<T>, 'format'> = {},
): Promise<T> {
  const { verify = true } = options;
  if (typeof source === 'string') return openMapped(source, { ...options, verify, format: 'consolidated' });
  return atPath('The consolidated data', () => {
    const bytes = source.byteOffset % 8 === 0 ? source : new Uint8Array(source);
    const view = (leaf: ArrayLeaf): ArrayStorage => {
      return new ViewOfBytes(hostArrayOf(leaf.dtype, leaf.shape, leaf.read(0, rowCount(leaf)) as Uint8Array), bytes);
    };
    consolidatedBuffers.add(bytes.buffer);
    const root = arrange(readConsolidated(memorySource(bytes, 'it'), verify), options);
    const tensordict = fromTree(root, (leaf) => view(leaf as ArrayLeaf), options.as);
    (tensordict as TensorDict).lock_();
    return tensordict;
  });
}

/** A locked copy whose tensors all lie in one file or, without a path, in one buffer. It is the caller's to dispose. */
export async function consolidate<T extends TensorCollection>(tensordict: T, path?: string): Promise<T> {
  const as = classOf<T>(tensordict);
  if (path !== undefined) {
    await save(tensordict, path, { format: 'consolidated' });
    return fromConsolidated(path, { as, verify: false });
  }
  const pieces: Uint8Array[] = [];
  await atPath('The tensordict', async () => {
    for await (const piece of consolidatedPieces(toTree(tensordict))) pieces.push(piece);
  });
  return fromConsolidated(concatBytes(pieces), { as, verify: false });
}

/** Whether all its tensors lie in one consolidated file or buffer. */
export function isConsolidated(tensordict: TensorCollection): boolean {
  const entries = numericEntries(tensordict);
  if (origins.get(tensordict)?.format === 'consolidated')
    return entries.every((entry) => entry instanceof MemoryMappedTensor);
  const [buffer, ...others] = new Set(
    entries.map((entry) => (entry instanceof ArrayStorage ? entry.data.buffer : undefined)),
  );
  return buffer !== undefined && others.length === 0 && consolidatedBuffers.has(buffer);
}
