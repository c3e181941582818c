// h5wasm 0.10 tells only the class and size of a type, and not which bits mean what. That is in the object's header.
import { DataError } from '@tensorweave/host/internal';
import { hasMagic, uintAt, type ByteSource } from '../core/bytes.js';

const MESSAGES = { datatype: 3, continuation: 16 };
/** The flag of a message that only says where the real one is. */
const SHARED = 2;

export class ObjectHeaders {
  /** Where the superblock is, from which addresses count. */
  private readonly base: number = 0;
  private readonly addressBytes: number;
  private readonly lengthBytes: number;

  constructor(private readonly source: ByteSource) {
    while (!hasMagic(source, '\x89HDF', this.base) && this.base < source.size) this.base = 2 * this.base || 512;
    const superblock = source.read(this.base, 16);
    [this.addressBytes, this.lengthBytes] = superblock.subarray(superblock[8] < 2 ? 13 : 9);
  }

  /** The datatype message of the object at an address. */
  datatype(address: number, mayBeShared = true): Uint8Array {
    for (const { kind, flags, body } of this.messages(this.base + address)) {
      if (kind !== MESSAGES.datatype) continue;
      if (!(flags & SHARED)) return body;
      const [version, place] = body;
      if (!mayBeShared || (version === 3 && place !== 2))
        throw new DataError("its type is in the file's table of shared messages. Copy it into a new file with h5py.");
      return this.datatype(uintAt(body, version === 1 ? 8 + this.lengthBytes : 2, this.addressBytes), false);
    }
    throw new DataError('its header is damaged: it has no type.');
  }

  private *messages(position: number): Generator<{ kind: number; flags: number; body: Uint8Array }> {
    const { source, addressBytes } = this;
    const isNew = hasMagic(source, 'OHDR', position);
    const [options] = source.read(position + 5, 1);
    const [sizeAt, sizeBytes] = isNew
      ? [6 + (options & 32 ? 16 : 0) + (options & 16 ? 4 : 0), 1 << (options & 3)]
      : [8, 4];
    const size = uintAt(source.read(position + sizeAt, sizeBytes), 0, sizeBytes);
    const blocks = new Map([[position + (isNew ? sizeAt + sizeBytes : 16), size]]);
    const [kindBytes, prefix] = isNew ? [1, options & 4 ? 6 : 4] : [2, 8];
    // In the new form, a further block has four bytes of signature before it and four of checksum after.
    const frame = isNew ? 4 : 0;
    for (const [start, length] of blocks) {
      const block = source.read(start, length);
      for (let at = 0; at + prefix <= length;) {
        const [kind, flags] = [uintAt(block, at, kindBytes), block[at + kindBytes + 2]];
        const body = block.subarray(at + prefix, at + prefix + uintAt(block, at + kindBytes, 2));
        if (kind === MESSAGES.continuation)
          blocks.set(
            this.base + uintAt(body, 0, addressBytes) + frame,
            uintAt(body, addressBytes, this.lengthBytes) - 2 * frame,
          );
        yield { kind, flags, body };
        at += prefix + body.length;
      }
    }
  }
}
