import { readFileSync } from 'node:fs';
import { DataError, nestValues, sizeOf } from '@tensorweave/host/internal';
import { showKey } from '../core/errors.js';
import { pathInside } from '../fs/inside.js';
import { FolderLock } from '../fs/lock.js';
import { parseJsonObject, toPlain } from '../json/values.js';
import { checkShape } from '../stored/arrays.js';
import type { Key, Leaf } from '../stored/tree.js';
import { recover } from './journal.js';
import { childFolder, levelAt } from './levels.js';
import { CLASSES } from './names.js';
import { spreadRows } from './read-layout.js';
import { jsonOf, layoutFiles, textOf } from './write-layout.js';

/** Replaces elements of a folder's non-tensor entry in one step. It starts from the file, which others may have changed. */
export function changeValues(path: string, key: Key, elements: readonly number[], values: readonly unknown[]): void {
  const lock = FolderLock.acquireSync(path);
  try {
    recover(lock);
    lock.replace(...changedFile(path, key, elements, values));
  } finally {
    lock.release();
  }
}

function changedFile(
  path: string,
  key: Key,
  elements: readonly number[],
  values: readonly unknown[],
): [name: string, text: string] {
  const [level, name] = [levelAt(path, key.slice(0, -1)), key[key.length - 1]];
  if (!level.meta.has(name))
    throw new DataError(`${showKey(key)} is stored with the tensorclass, so it cannot change in place.`);
  const batchSize = checkShape(level.meta.get('shape'), `${level.folder}meta.json`);
  const folder = childFolder(path, level.folder, name);
  const meta = parseJsonObject(readFileSync(pathInside(path, `${folder}meta.json`)), `${folder}meta.json`);
  const [data, wasShared] = [toPlain(meta.get('data')), meta.get('_type') === CLASSES.shared];
  const flat = wasShared
    ? new Array<unknown>(sizeOf(batchSize)).fill(data)
    : (spreadRows(data, batchSize) as unknown[]).flat(batchSize.length - 1);
  if (elements.some((element) => element >= flat.length)) throw new DataError('it has lost rows. Call refreshMemmap.');
  elements.forEach((element, i) => (flat[element] = values[i]));
  const isShared = wasShared && new Set(flat.map((value) => jsonOf(value, key))).size === 1;
  const leaf: Leaf = isShared
    ? { kind: 'shared', value: flat[0] }
    : { kind: 'values', values: nestValues(flat, batchSize) };
  return [`${folder}meta.json`, textOf(layoutFiles(leaf, folder, key)[0])];
}
