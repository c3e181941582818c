import { readSafetensorsHeader, safetensorsHeader } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';
import { writeContent } from '../fs/content.js';
import { blocksOf, checkShape, sourceLeaf } from '../stored/arrays.js';
import { flatLeaves, nest, refuseEmptyGroups } from '../stored/keys.js';
import { group, type ArrayLeaf, type Group } from '../stored/tree.js';
import type { Format } from './format.js';

export const safetensors: Format = {
  async open({ source }) {
    const { entries } = readSafetensorsHeader(source.read, source.size, 'it');
    const leaves = [...entries].map(
      ([name, { dtype, shape, start }]) =>
        [name, sourceLeaf(source, start, dtype, checkShape(shape, quote(name)))] as const,
    );
    // With both `a` and `a.b`, the names cannot nest.
    const clash = leaves.some(([name]) =>
      [...name.matchAll(/\./g)].slice(0, 100).some(({ index }) => entries.has(name.slice(0, index))),
    );
    return { root: { ...(clash ? group(leaves) : nest(leaves, '.')), batchSize: [] } };
  },

  async write(root, staged) {
    refuseEmptyGroups(root);
    const arrays = new Map<string, ArrayLeaf>();
    for (const [name, leaf] of flatLeaves(root as Group, '.')) {
      if (leaf.kind !== 'array')
        throw new DataError(`safetensors holds only tensors, and ${quote(name)} is not one. Exclude it.`);
      arrays.set(name, leaf);
    }
    const { header, order } = safetensorsHeader([...arrays]);
    await writeContent(staged, header);
    for (const leaf of order) await writeContent(staged, blocksOf(leaf), 'a');
  },
};
