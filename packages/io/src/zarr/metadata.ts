import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import { checkLimit } from '../core/limits.js';
import { closedFile } from '../fs/file-source.js';
import { pathInside } from '../fs/inside.js';
import { parseJsonObject, toPlain } from '../json/values.js';

/** `zarr.json` (version 3), `.zarray` or `.zgroup` (version 2), or the settings of something in them. */
export type Settings = Record<string, unknown>;

export interface Attributes {
  __tensordict__?: { batch_size?: unknown; names?: unknown; version?: number };
  __tensordict_non_tensor__?: { encoding?: string };
  /** Ours: marks a JSON list as one value per row. Python reads it as one list. */
  tensorweave?: { version?: number; perRow?: boolean };
}

export interface ZarrNode {
  readonly folder: string;
  readonly version: 2 | 3;
  readonly isArray: boolean;
  readonly document: Settings;
  readonly attributes: Attributes;
}

/** The metadata of a folder, or undefined if it is no part of a store. */
export function readNode(folder: string): ZarrNode | undefined {
  const read = (name: string): Settings | undefined => {
    if (!statSync(join(folder, name), { throwIfNoEntry: false })?.isFile()) return undefined;
    const file = closedFile(pathInside(folder, name));
    checkLimit('jsonBytes', file.size, `${name} has ${file.size} bytes`);
    return toPlain(parseJsonObject(file.read(0, file.size), name)) as Settings;
  };
  const v3 = read('zarr.json');
  if (v3 && v3.node_type !== 'array' && v3.node_type !== 'group')
    throw new DataError('zarr.json is damaged: it has no node_type.');
  if (v3)
    return { folder, version: 3, isArray: v3.node_type === 'array', document: v3, attributes: v3.attributes ?? {} };
  const array = read('.zarray');
  const document = array ?? read('.zgroup');
  return document && { folder, version: 2, isArray: array !== undefined, document, attributes: read('.zattrs') ?? {} };
}
