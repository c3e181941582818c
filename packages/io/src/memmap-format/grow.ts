// Plans what an append or a new entry changes in a memmap folder.
import { existsSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { DataError, sameShape, showShape } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { closedFile } from '../fs/file-source.js';
import { listItems } from '../json/list.js';
import { parseJsonObject } from '../json/values.js';
import { castLeaf, rowBytes, rowCount } from '../stored/arrays.js';
import { batchSizeOf, withBatchSize } from '../stored/batch-size.js';
import { insert, nodeAt } from '../stored/keys.js';
import { repeatValue } from '../stored/stack.js';
import { group, type ArrayLeaf, type Group, type Key, type Stored } from '../stored/tree.js';
import { changeFolder, type Change, type ListGrowth } from './change-folder.js';
import { childFolder, levelAt, openLevel } from './levels.js';
import { listRange } from './list-file.js';
import { fileNameOf } from './names.js';
import { jsonOf, layoutFiles, textOf, type LayoutFile } from './write-layout.js';

const changeOf = (file: LayoutFile): Change =>
  typeof file[1] !== 'string' && file[1].kind === 'array' ? [file[0], file[1]] : [file[0], textOf(file)];

function checkRows(old: readonly number[], added: readonly number[], key: Key): void {
  if (old.length > 0 && added.length > 0 && sameShape(old.slice(1), added.slice(1))) return;
  const what = key.length > 0 ? showKey(key) : 'the batch size';
  throw new DataError(
    `cannot append ${showShape(added)} to ${showShape(old)} in ${what}: they must agree after a first dimension.`,
  );
}

/** The new `meta.json` texts, and the rows to add to each `.memmap` and list. */
function planAppend(path: string, at: string, old: Stored, added: Group, key: Key): Change[] {
  if (old.kind !== 'group')
    throw new DataError(`cannot append to the lazy stack in ${at || 'this folder'}. Save it as a dense tensordict.`);
  const [oldSize, addedSize] = [batchSizeOf(old), batchSizeOf(added)];
  checkRows(oldSize, addedSize.slice(0, oldSize.length), key);
  const odd = [...old.entries.keys(), ...added.entries.keys()].find(
    (name) => !old.entries.has(name) || !added.entries.has(name),
  );
  if (odd !== undefined)
    throw new DataError(
      `${showKey([...key, odd])} is ${old.entries.has(odd) ? 'in the folder, but not in the new rows' : 'in the new rows, but not in the folder'}.`,
    );

  const { folder, meta } = openLevel(path, at);
  const files: Change[] = [];
  for (const [name, before] of old.entries) {
    const [rows, entryKey] = [added.entries.get(name) as Stored, [...key, name]];
    const field = meta.get(name) as Map<string, unknown> | undefined;
    if (before.kind === 'array' && rows.kind === 'array') {
      checkRows(before.shape, rows.shape, entryKey);
      field?.set('shape', [rowCount(before) + rowCount(rows), ...before.shape.slice(1)]);
      const file = before.place
        ? relative(resolve(path), before.place.path).split(sep).join('/')
        : `${folder}${fileNameOf(name)}.memmap`;
      if (rowBytes(rows) * rowCount(rows) > 0) files.push([file, castLeaf(rows, before.dtype)]);
    } else if ((before.kind === 'group' || before.kind === 'stack') && rows.kind === 'group') {
      files.push(...planAppend(path, childFolder(path, folder, name), before, rows, entryKey));
    } else if (
      (before.kind === 'shared' || before.kind === 'values') &&
      (rows.kind === 'shared' || rows.kind === 'values')
    ) {
      if (
        before.kind === 'shared' &&
        rows.kind === 'shared' &&
        jsonOf(before.value, entryKey) === jsonOf(rows.value, entryKey)
      )
        continue;
      if (!field)
        throw new DataError(
          `${showKey(entryKey)} is one value for the whole tensorclass, and the new rows have another.`,
        );
      const listOf = (leaf: typeof before, size: readonly number[]): readonly unknown[] =>
        leaf.kind === 'values' ? leaf.values : (repeatValue(leaf.value, size) as unknown[]);
      const [values, inner] = [listOf(rows, addedSize.slice(0, oldSize.length)), childFolder(path, folder, name)];
      field.set('type', 'NonTensorStack');
      if (oldSize[0] > 0 && listRange(closedFile(join(path, inner, 'meta.json')))) {
        const text = [...listItems({ kind: 'values', values }, entryKey)].join('');
        if (text) files.push([`${inner}meta.json`, { kind: 'items', text }]);
      } else {
        const all = listOf(before, oldSize).concat(values);
        files.push(...layoutFiles({ kind: 'values', values: all }, inner, entryKey).map(changeOf));
      }
    } else throw new DataError(`${showKey(entryKey)} is one kind of entry in the folder, and another in the new rows.`);
  }
  meta.set('shape', [oldSize[0] + addedSize[0], ...oldSize.slice(1)]);
  return [...files, [`${folder}meta.json`, jsonOf(meta, key)]];
}

/** Adds rows at the end of the first batch dimension. They are stored in the dtypes that the folder has. */
export function appendRows(path: string, rows: Group): Promise<ListGrowth[]> {
  return changeFolder(path, (root) => planAppend(path, '', root, rows, []));
}

/** Adds a tensor, and the levels above it that are missing. */
export async function addArray(path: string, key: Key, leaf: ArrayLeaf): Promise<void> {
  await changeFolder(path, (root) => {
    const depth = key.findIndex((_, i) => !nodeAt(root, key.slice(0, i + 1)));
    if (depth < 0) throw new DataError(`${showKey(key)} exists. Write into it with set_.`);
    const above = key.slice(0, depth);
    const parent = nodeAt(root, above);
    if (parent?.kind !== 'group') throw new DataError(`${showKey(above)} is not a tensordict in this folder.`);
    const added = group();
    insert(added, key.slice(depth), leaf);
    const { folder, meta } = levelAt(path, above);
    const [[metaName, text], ...files] = layoutFiles(withBatchSize(added, batchSizeOf(parent), above), folder, above);
    const obstacle = files.find(([file]) => existsSync(join(path, file)));
    if (obstacle) throw new DataError(`${obstacle[0]} is in the way. Delete it.`);
    meta.set(key[depth], parseJsonObject(Buffer.from(text as string), metaName).get(key[depth]) ?? null);
    return [...files.map(changeOf), [metaName, jsonOf(meta, above)]];
  });
}
