import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathInside } from '../fs/inside.js';
import type { Json } from '../json/parser.js';
import { parseJsonObject } from '../json/values.js';
import type { Key } from '../stored/tree.js';
import { fileNameOf, staysInFolder } from './names.js';

/** A level's folder and metadata. A tensorclass keeps them one folder further down. */
export function openLevel(path: string, folder: string): { folder: string; meta: Map<string, Json> } {
  const meta = parseJsonObject(readFileSync(pathInside(path, `${folder}meta.json`)), `${folder}meta.json`);
  return meta.has('shape') || meta.has('stack_dim') ? { folder, meta } : openLevel(path, `${folder}_tensordict/`);
}

/** The folder of a nested level, which an older writer did not escape. */
export function childFolder(path: string, folder: string, name: string): string {
  const escaped = `${folder}${fileNameOf(name)}/`;
  return existsSync(join(path, escaped)) || !staysInFolder(name) ? escaped : `${folder}${name}/`;
}

export const levelAt = (path: string, key: Key): ReturnType<typeof openLevel> =>
  key.reduce((level, name) => openLevel(path, childFolder(path, level.folder, name)), openLevel(path, ''));
