import { DataError, InputTypeError, sizeOf } from '@tensorweave/host/internal';
import { partError, showKey } from '../core/errors.js';
import { checkLimit, LIMITS } from '../core/limits.js';
import type { Content } from '../fs/content.js';
import { stringifyJson } from '../json/values.js';
import { blocksOf } from '../stored/arrays.js';
import type { ArrayLeaf, Key, Stored } from '../stored/tree.js';
import { listFilePieces } from './list-file.js';
import { CLASSES, fileNameOf, shortClassName } from './names.js';
import { LEVEL_FIELDS } from './read-layout.js';

/** The text of a non-tensor column, which may be too long to hold. */
interface ListContent {
  readonly kind: 'list';
  pieces(): Iterable<string>;
}

/** A file of a memmap folder: its path with `/`, and the text of a `meta.json` or the array of a `.memmap`. */
export type LayoutFile = readonly [path: string, content: string | ListContent | ArrayLeaf];

export const contentOf = ([, content]: LayoutFile): Content =>
  typeof content === 'string' ? [content] : content.kind === 'list' ? content.pieces() : blocksOf(content);

/** The whole of a `meta.json`. */
export const textOf = (file: LayoutFile): string => [...(contentOf(file) as Iterable<string>)].join('');

/** A value as metadata, within the limits that let it be read again. */
export function jsonOf(value: unknown, key: Key): string {
  try {
    const text = stringifyJson(value, LIMITS.depth);
    const bytes = Buffer.byteLength(text);
    checkLimit('jsonBytes', bytes, `as JSON it has ${bytes} bytes`);
    return text;
  } catch (cause) {
    throw partError(showKey(key), cause);
  }
}

/** The files that hold a tree as Python's tensordict lays them out. No array is read. */
export function layoutFiles(node: Stored, folder = '', key: Key = []): LayoutFile[] {
  const meta = (fields: object): LayoutFile => [`${folder}meta.json`, jsonOf(fields, key)];
  if (node.kind === 'shared')
    return [meta({ _type: CLASSES.shared, data: node.value, _is_non_tensor: true, _metadata: null })];
  if (node.kind === 'values')
    return [[`${folder}meta.json`, { kind: 'list', pieces: () => listFilePieces(node, key) }]];
  if (node.kind === 'stack') {
    const members = node.members.flatMap((member, i) => layoutFiles(member, `${folder}${i}/`, [...key, String(i)]));
    return [meta({ _type: CLASSES.stack, stack_dim: node.dim }), ...members];
  }
  if (node.kind !== 'group') throw new InputTypeError(`${showKey(key)} has no folder of its own.`);

  const fields = new Map<string, unknown>();
  const taken = new Set(['meta.json']);
  const files = [...node.entries].flatMap(([name, child]): LayoutFile[] => {
    const fileName = fileNameOf(name) + (child.kind === 'array' ? '.memmap' : '');
    if (LEVEL_FIELDS.includes(name) || taken.has(fileName)) {
      throw new DataError(`the key ${showKey([...key, name])} is reserved in this format. Rename it.`);
    }
    taken.add(fileName);
    if (child.kind === 'array') {
      fields.set(name, { device: 'cpu', shape: child.shape, dtype: `torch.${child.dtype}`, is_nested: false });
      return sizeOf(child.shape) === 0 ? [] : [[folder + fileName, child]];
    }
    fields.set(name, { type: shortClassName(CLASSES[child.kind as keyof typeof CLASSES]) });
    return layoutFiles(child, `${folder}${fileName}/`, [...key, name]);
  });
  return [meta(fields.set('shape', node.batchSize).set('device', 'cpu').set('_type', CLASSES.group)), ...files];
}
