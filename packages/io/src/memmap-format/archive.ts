import { fsyncSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { blocksOfSource, type ByteSource, viewOf } from '../core/bytes.js';
import type { Format } from '../formats/format.js';
import { writeFully } from '../fs/content.js';
import { withDescriptor } from '../fs/file-source.js';
import { openMember, readZip, SIGNATURES } from '../zip/read.js';
import { record, writeZip } from '../zip/write.js';
import { readLayout, type Files } from './read-layout.js';
import { contentOf, layoutFiles } from './write-layout.js';

export function archiveFiles(source: ByteSource): Files {
  const entries = readZip(source);
  // Zipping the folder itself, and not its content, puts everything one level down.
  const top = entries.has('meta.json')
    ? ''
    : ([...entries.keys()].find((name) => /^[^/]+\/meta\.json$/.test(name))?.slice(0, -9) ?? '');
  return {
    open(name) {
      const entry = entries.get(top + name);
      return entry && openMember(source, entry);
    },
    list(folder) {
      const inside = [...entries.keys()].filter((name) => name.startsWith(top + folder));
      return [...new Set(inside.map((name) => name.slice((top + folder).length).split('/')[0]))];
    },
  };
}

export const archive: Format = {
  keepsStacks: true,
  open: async ({ source }) => ({ root: readLayout(archiveFiles(source)) }),
  write: (root, staged) =>
    writeZip(
      staged,
      layoutFiles(root).map((file) => [file[0], contentOf(file)]),
    ),
};

/** Makes the checksum of each uncompressed member that of its present bytes. */
export function rewriteChecksums(path: string, source: ByteSource): void {
  withDescriptor(path, 'r+', (fd) => {
    for (const entry of readZip(source).values()) {
      const member = openMember(source, entry);
      if (member.offset === undefined) continue;
      let crc = 0;
      for (const block of blocksOfSource(source, member.offset, member.size)) crc = crc32(block, crc);
      if (crc === entry.crc) continue;
      // A streaming writer puts the local copy after the data, behind an optional signature.
      const end = member.offset + member.size;
      const local =
        entry.flags & 8
          ? end + (viewOf(source.read(end, 4)).getUint32(0, true) === SIGNATURES.descriptor ? 4 : 0)
          : entry.local + 14;
      for (const position of [local, entry.central + 16]) writeFully(fd, record([4, crc]), position);
    }
    fsyncSync(fd);
  });
}
