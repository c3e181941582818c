import { existsSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { sameShape, showShape } from '@tensorweave/host/internal';
import { inPart, showKey } from '../core/errors.js';
import { finishReplacing, flush } from '../fs/atomic.js';
import { parseJsonObject } from '../json/values.js';
import { castLeaf, rowBytes, rowCount } from '../stored/arrays.js';
import { batchSizeOf, withBatchSize } from '../stored/batch-size.js';
import { insert, nodeAt } from '../stored/keys.js';
import { repeatValue } from '../stored/stack.js';
import { group, type ArrayLeaf, type Container, type Group, type Key, type Stored } from '../stored/tree.js';
import { readFolder, writeLayoutFile } from './folder.js';
import { recover, replaceText, withJournal } from './journal.js';
import { childFolder, levelAt, openLevel } from './levels.js';
import { fileNameOf } from './names.js';
import { jsonOf, layoutFiles, type LayoutFile } from './write-layout.js';

type Plan = (root: Container) => LayoutFile[];

let lastChange: Promise<unknown> = Promise.resolve();

/** Changes take turns, in the order of their calls, since each would find the other's journal. */
function changeFolder(path: string, plan: Plan): Promise<void> {
  const change = lastChange.then(() => changeNow(path, plan));
  lastChange = change.catch(() => {});
  return change;
}

/** Plans a change to a memmap folder from its tree, and makes it whole or not at all. */
async function changeNow(path: string, plan: Plan): Promise<void> {
  finishReplacing(path);
  recover(path);
  const planned = plan(readFolder(path)).map(([name]) => name);
  await withJournal(path, planned, async () => {
    // Another process may have changed the folder before the journal kept it out.
    const files = plan(readFolder(path));
    if (files.some(([name]) => !planned.includes(name)))
      throw new Error('another process changed this folder. Try again.');
    for (const file of files.filter(([, content]) => typeof content !== 'string')) {
      await inPart(file[0], () => writeLayoutFile(path, file, 'a'));
      flush(join(path, file[0]));
    }
    for (const [name, content] of files) if (typeof content === 'string') replaceText(join(path, name), content);
  });
}

function checkRows(old: readonly number[], added: readonly number[], key: Key): void {
  if (old.length > 0 && added.length > 0 && sameShape(old.slice(1), added.slice(1))) return;
  const what = key.length > 0 ? showKey(key) : 'the batch size';
  throw new Error(
    `cannot append ${showShape(added)} to ${showShape(old)} in ${what}: they must agree after a first dimension.`,
  );
}

/** The new `meta.json` texts, and the rows to add to each `.memmap`. */
function planAppend(path: string, at: string, old: Stored, added: Group, key: Key): LayoutFile[] {
  if (old.kind !== 'group')
    throw new Error(`cannot append to the lazy stack in ${at || 'this folder'}. Save it as a dense tensordict.`);
  const [oldSize, addedSize] = [batchSizeOf(old), batchSizeOf(added)];
  checkRows(oldSize, addedSize.slice(0, oldSize.length), key);
  const odd = [...old.entries.keys(), ...added.entries.keys()].find(
    (name) => !old.entries.has(name) || !added.entries.has(name),
  );
  if (odd !== undefined)
    throw new Error(
      `${showKey([...key, odd])} is ${old.entries.has(odd) ? 'in the folder, but not in the new rows' : 'in the new rows, but not in the folder'}.`,
    );

  const { folder, meta } = openLevel(path, at);
  const files: LayoutFile[] = [];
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
        throw new Error(`${showKey(entryKey)} is one value for the whole tensorclass, and the new rows have another.`);
      const listOf = (leaf: typeof before, size: readonly number[]): readonly unknown[] =>
        leaf.kind === 'values' ? leaf.values : (repeatValue(leaf.value, size) as unknown[]);
      const values = listOf(before, oldSize).concat(listOf(rows, addedSize.slice(0, oldSize.length)));
      field.set('type', 'NonTensorStack');
      files.push(...layoutFiles({ kind: 'values', values }, childFolder(path, folder, name), entryKey));
    } else throw new Error(`${showKey(entryKey)} is one kind of entry in the folder, and another in the new rows.`);
  }
  meta.set('shape', [oldSize[0] + addedSize[0], ...oldSize.slice(1)]);
  return [...files, [`${folder}meta.json`, jsonOf(meta, key)]];
}

/** Adds rows at the end of the first batch dimension. They are stored in the dtypes that the folder has. */
export function appendRows(path: string, rows: Group): Promise<void> {
  return changeFolder(path, (root) => planAppend(path, '', root, rows, []));
}

/** Adds a tensor, and the levels above it that are missing. */
export function addArray(path: string, key: Key, leaf: ArrayLeaf): Promise<void> {
  return changeFolder(path, (root) => {
    const depth = key.findIndex((_, i) => !nodeAt(root, key.slice(0, i + 1)));
    if (depth < 0) throw new Error(`${showKey(key)} exists. Write into it with set_.`);
    const above = key.slice(0, depth);
    const parent = nodeAt(root, above);
    if (parent?.kind !== 'group') throw new Error(`${showKey(above)} is not a tensordict in this folder.`);
    const added = group();
    insert(added, key.slice(depth), leaf);
    const { folder, meta } = levelAt(path, above);
    const [[metaName, text], ...files] = layoutFiles(withBatchSize(added, batchSizeOf(parent), above), folder, above);
    const obstacle = files.find(([file]) => existsSync(join(path, file)));
    if (obstacle) throw new Error(`${obstacle[0]} is in the way. Delete it.`);
    meta.set(key[depth], parseJsonObject(Buffer.from(text as string), metaName).get(key[depth]) ?? null);
    return [...files, [metaName, jsonOf(meta, above)]];
  });
}
