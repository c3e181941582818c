import { byteLengthOf } from '@tensorweave/host';
import { DataError, showShape } from '@tensorweave/host/internal';
import type { ByteSource } from '../core/bytes.js';
import { partError, quote, showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { listSource, SMALL_LIST_BYTES } from '../json/list.js';
import type { Json } from '../json/parser.js';
import { asObject, parseJsonObject, toPlain } from '../json/values.js';
import { checkShape, sourceLeaf } from '../stored/arrays.js';
import { batchSizeOf } from '../stored/batch-size.js';
import { entryCounter } from '../stored/keys.js';
import { lazyValues } from '../stored/lazy-values.js';
import { repeatValue, stackOf } from '../stored/stack.js';
import { group, type ArrayLeaf, type Container, type Key, type Stored } from '../stored/tree.js';
import { listRange } from './list-file.js';
import { fileNameOf, parseTorchDType, shortClassName, staysInFolder } from './names.js';

/** The files of a memmap folder, on disk or in a zip, by their paths with `/`. */
export interface Files {
  open(path: string): ByteSource | undefined;
  /** The names in a folder, which is `''` or ends in `/`. */
  list(folder: string): string[];
  /** Differs once the file has changed. */
  stamp?(path: string): string | undefined;
}

export const LEVEL_FIELDS = ['shape', 'device', '_type'];

/** The tree of a memmap folder. Every tensor's file is checked for its size, and none is read, nor is a long list. */
export function readLayout(files: Files): Container {
  const root = new LayoutReader(files).level('', [], []);
  if (root.kind === 'group' || root.kind === 'stack') return root;
  throw new DataError('meta.json describes non-tensor data, not a tensordict. Open the folder above.');
}

class LayoutReader {
  private readonly count = entryCounter();

  constructor(private readonly files: Files) {}

  level(folder: string, key: Key, outerSize: readonly number[]): Stored {
    const name = `${folder}meta.json`;
    const file = this.files.open(name);
    if (!file) throw new DataError(`${name} is missing.`);
    const range = file.size > SMALL_LIST_BYTES && outerSize[0] > 0 && listRange(file);
    if (range) {
      const inner = outerSize.slice(1);
      const rows = listSource(file, range, outerSize, name, (row) => (inner.length > 0 ? spreadRows(row, inner) : row));
      return lazyValues({ ...rows, stamp: this.files.stamp?.(name) });
    }
    checkLimit('jsonBytes', file.size, `${name} has ${file.size} bytes`);
    const meta = parseJsonObject(file.read(0, file.size), name);
    const type = meta.get('_type');
    if (typeof type !== 'string') throw new DataError(`${name} has no _type, so this is not a tensordict's folder.`);
    const className = shortClassName(type);
    if (className === 'NonTensorData' || className === 'NonTensorStack') {
      const data = meta.get('data');
      if (data === undefined || !Array.isArray(data)) this.refusePickles(folder, key);
      if (data !== undefined && className === 'NonTensorData') return { kind: 'shared', value: toPlain(data) };
      if (Array.isArray(data)) return { kind: 'values', values: spreadRows(toPlain(data), outerSize) as unknown[] };
      throw new DataError(`${name} is damaged: it has no data.`);
    }
    if (className === 'LazyStackedTensorDict') {
      const numbers = this.files.list(folder).filter((entry) => /^\d+$/.test(entry));
      const members = numbers.map((_, i) => this.child(`${folder}${i}/`, [...key, String(i)], []));
      return stackOf(meta.get('stack_dim'), members, name);
    }
    if (className !== 'TensorDict' && this.files.open(`${folder}_tensordict/meta.json`))
      return this.tensorclass(folder, key, meta);

    const level = group([], checkShape(meta.get('shape'), name));
    for (const [entry, field] of meta) {
      if (LEVEL_FIELDS.includes(entry)) continue;
      const [fields, entryKey] = [asObject(field, name), [...key, entry]];
      const suffix = fields.has('type') ? '/meta.json' : '.memmap';
      const stems = [fileNameOf(entry), ...(staysInFolder(entry) ? [entry] : [])].map((stem) => folder + stem);
      const stem = stems.find((path) => this.files.open(path + suffix)) ?? stems[0];
      const node = fields.has('type')
        ? this.child(`${stem}/`, entryKey, batchSizeOf(level))
        : this.tensor(stem + suffix, entryKey, fields);
      level.entries.set(entry, node);
    }
    return level;
  }

  private child(folder: string, key: Key, outerSize: readonly number[]): Stored {
    this.count(key);
    return this.level(folder, key, outerSize);
  }

  /** Its fields are in `_tensordict`, but those that are no tensors may be beside its class name. */
  private tensorclass(folder: string, key: Key, meta: Map<string, Json>): Stored {
    this.refusePickles(folder, key);
    this.count(folder.split('/'));
    const fields = this.level(`${folder}_tensordict/`, key, []);
    for (const [name, value] of meta) {
      if (name !== '_type' && value !== null && fields.kind === 'group')
        fields.entries.set(name, { kind: 'shared', value: toPlain(value) });
    }
    return fields;
  }

  private refusePickles(folder: string, key: Key): void {
    const pickle = ['other.pickle', 'pickle.pkl'].find((name) => this.files.open(folder + name));
    if (pickle)
      throw new DataError(
        `${showKey(key)} is in ${folder}${pickle}, and a pickle is never run. In Python, make it a value that JSON can hold.`,
      );
  }

  private tensor(path: string, key: Key, fields: Map<string, Json>): ArrayLeaf {
    this.count(key);
    if (fields.get('is_nested') === true)
      throw new DataError(`${showKey(key)} is a nested tensor, which is not supported. Pad it in Python.`);
    const dtype = parseTorchDType(fields.get('dtype'), showKey(key));
    const shape = checkShape(fields.get('shape'), showKey(key));
    const size = byteLengthOf(dtype, shape);
    const file = this.files.open(path);
    if (size === 0 && !file?.size) return { kind: 'array', dtype, shape, read: () => new Uint8Array() };
    if (!file) throw new DataError(`${path} is missing.`);
    if (file.size !== size)
      throw new DataError(`${path} has ${file.size} bytes, but ${dtype} of shape ${showShape(shape)} takes ${size}.`);
    const leaf = sourceLeaf(file, 0, dtype, shape);
    const read = (start: number, stop: number): ReturnType<ArrayLeaf['read']> => {
      try {
        return leaf.read(start, stop);
      } catch (cause) {
        throw partError(quote(path), cause);
      }
    };
    return { ...leaf, read };
  }
}

/** Python stores one value for a row that has further batch dimensions, if they all share it. */
export function spreadRows(values: unknown, batchSize: readonly number[]): unknown {
  if (!Array.isArray(values)) return repeatValue(values, batchSize);
  return batchSize.length > 1 ? values.map((row) => spreadRows(row, batchSize.slice(1))) : values;
}
