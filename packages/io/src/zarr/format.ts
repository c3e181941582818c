import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bytesOf } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { inPart, showKey } from '../core/errors.js';
import type { Format } from '../formats/format.js';
import { replacementCheck } from '../fs/identity.js';
import { pathInside } from '../fs/inside.js';
import { parseJsonBytes, toPlain } from '../json/values.js';
import { checkShape, readArray } from '../stored/arrays.js';
import { parseNames } from '../stored/batch-size.js';
import { guardArrays } from '../stored/guard.js';
import { entryCounter } from '../stored/keys.js';
import { group, type Group, type Key, type Leaf } from '../stored/tree.js';
import { openArray } from './array.js';
import { openList } from './lists.js';
import { readNode, type ZarrNode } from './metadata.js';
import { writeZarrStore } from './write.js';

async function openLeaf(node: ZarrNode, key: Key, writable: boolean, batchSize: readonly number[] = []): Promise<Leaf> {
  const { __tensordict_non_tensor__: nonTensor, tensorweave } = node.attributes;
  const leaf = await inPart(showKey(key), () => {
    if (nonTensor && nonTensor.encoding !== 'json')
      throw new DataError('it is a pickle, which is never run. In Python, make it a value that JSON can hold.');
    if (tensorweave && tensorweave.version !== 1)
      throw new DataError(`it has version ${tensorweave.version}. Upgrade tensorweave.`);
    return openArray(node, showKey(key), writable);
  });
  if (!nonTensor || leaf.kind !== 'array') return leaf;
  const list = tensorweave?.perRow && openList(node, batchSize, key);
  if (list) return list;
  const value = toPlain(parseJsonBytes(bytesOf((await readArray(leaf, key)).data), showKey(key)));
  return tensorweave?.perRow && Array.isArray(value) ? { kind: 'values', values: value } : { kind: 'shared', value };
}

/** Whether a folder without metadata is a damaged array or group, and not something that only lies in the store. */
const holdsData = (folder: string): boolean =>
  readdirSync(folder).some(
    (name) =>
      /^(c|\d+)(\.\d+)*$/.test(name) ||
      ['zarr.json', '.zarray', '.zgroup'].some((marker) => existsSync(join(folder, name, marker))),
  );

async function openGroup(node: ZarrNode, key: Key, writable: boolean, count: (key: Key) => void): Promise<Group> {
  const stored = node.attributes.__tensordict__;
  if ((stored?.version ?? 1) !== 1)
    throw new DataError(`its tensordict layout has version ${stored?.version}. Upgrade tensorweave.`);
  const batchSize = stored && checkShape(stored.batch_size, `the group ${showKey(key)}`);
  const level = { ...group([], batchSize), names: batchSize && parseNames(stored.names, batchSize) };
  for (const name of readdirSync(node.folder).sort()) {
    const [folder, childKey] = [pathInside(node.folder, name), [...key, name]];
    if (!statSync(folder).isDirectory()) continue;
    count(childKey);
    const child = await inPart(showKey(childKey), () => readNode(folder));
    if (child)
      level.entries.set(
        name,
        await (child.isArray
          ? openLeaf(child, childKey, writable, batchSize)
          : openGroup(child, childKey, writable, count)),
      );
    else if (holdsData(folder))
      throw new DataError(`${showKey(childKey)} has chunks or arrays, but its metadata is missing.`);
  }
  return level;
}

export const zarr: Format = {
  async open({ path, writable = false }) {
    const check = replacementCheck(path);
    const node = readNode(resolve(path)) as ZarrNode;
    const root = node.isArray
      ? group([['data', await openLeaf(node, ['data'], writable)]])
      : await openGroup(node, [], writable, entryCounter());
    return { root: await guardArrays(root, check) };
  },
  write: (root, staged, options) => writeZarrStore(root as Group, staged, options),
};
