import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';

/** The absolute path of a store's file, whose `name` has `/`. A symbolic link on the way must stay in `folder`. */
export function pathInside(folder: string, name: string): string {
  let path = resolve(folder);
  for (const part of name.split('/')) {
    const stats = lstatSync((path = join(path, part)), { throwIfNoEntry: false });
    if (stats?.isDirectory()) continue;
    if (!stats?.isSymbolicLink()) break;
    if (existsSync(path) && join(realpathSync(path), sep).startsWith(join(realpathSync(folder), sep))) continue;
    throw new DataError(
      `${quote(name)} leads out of its folder through a symbolic link. Copy the store with its links resolved (cp -rL).`,
    );
  }
  return join(resolve(folder), name);
}
