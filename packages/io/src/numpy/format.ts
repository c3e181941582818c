import { DataError } from '@tensorweave/host/internal';
import { inPart, quote, showKey } from '../core/errors.js';
import type { Format } from '../formats/format.js';
import { writeContent } from '../fs/content.js';
import { insert, leavesOf, nodeAt, refuseEmptyGroups } from '../stored/keys.js';
import { group, type Container, type Group, type Key } from '../stored/tree.js';
import { openMember, readZip } from '../zip/read.js';
import { writeZip } from '../zip/write.js';
import { npyPieces, readNpy } from './npy.js';

const batchSizeAbove = (root: Container, key: Key): readonly number[] =>
  (nodeAt(root, key.slice(0, -1)) as Group).batchSize ?? [];

export const npy: Format = {
  async open({ source }) {
    const node = readNpy(source);
    return { root: node.kind === 'group' ? node : group([['data', node]]) };
  },

  async write(root, staged) {
    refuseEmptyGroups(root);
    const leaves = leavesOf(root);
    if (leaves.length !== 1)
      throw new DataError(`npy holds one array, not ${leaves.length}. Select one key, or save as npz.`);
    const [[key, leaf]] = leaves;
    await writeContent(staged, npyPieces(leaf, batchSizeAbove(root, key), key.join('.')));
  },
};

export const npz: Format = {
  async open({ source }) {
    const root = group();
    for (const [name, entry] of readZip(source)) {
      const node = await inPart(quote(name), () => readNpy(openMember(source, entry)));
      insert(root, name.replace(/\.npy$/, '').split('/'), node);
    }
    return { root };
  },

  async write(root, staged) {
    refuseEmptyGroups(root);
    const members = leavesOf(root).map(([key, leaf]) => {
      if (key.some((part) => /[/\\\0]|^\.{0,2}$/.test(part)))
        throw new DataError(`npz cannot hold the key ${showKey(key)}, which is no file name. Rename it.`);
      return [`${key.join('/')}.npy`, npyPieces(leaf, batchSizeAbove(root, key), key.join('.'))] as const;
    });
    await writeZip(staged, members);
  },
};
