import { DataError, runsOf, sizeOf } from '@tensorweave/host/internal';
import * as h5 from 'h5wasm/node';
import { decodeUtf8, uintAt } from '../core/bytes.js';
import { partError, showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { parseJsonBytes, toPlain } from '../json/values.js';
import { fieldReader, storedTextLeaf } from '../numpy/dtypes.js';
import { checkShape } from '../stored/arrays.js';
import { aroundReads } from '../stored/lazy-values.js';
import { group, type Group, type Key, type Leaf, type Stored } from '../stored/tree.js';
import type { ObjectHeaders } from './header.js';
import { guarded, RawRows, TypeClass, type Hdf5 } from './library.js';
import { elementType, leafOf, memberTypes } from './types.js';

/** What all the objects of an open file need. */
export interface Reading {
  readonly library: Hdf5;
  readonly headers: ObjectHeaders;
  readonly writable: boolean;
  count(key: Key): void;
}

function inDataset<T>(key: Key, work: () => T): T {
  try {
    return guarded(work);
  } catch (cause) {
    throw partError(showKey(key), cause);
  }
}

/** UTF-8, but for halves of surrogate pairs, which h5wasm 0.10 stores as three bytes each. Files of ours hold those. */
function decodeText(bytes: Uint8Array): string {
  let [text, start] = ['', 0];
  for (let at = bytes.indexOf(0xed); at >= 0; at = bytes.indexOf(0xed, at + 1)) {
    const [high, low] = [bytes[at + 1], bytes[at + 2]];
    if (high >> 5 !== 0b101 || low >> 6 !== 0b10) continue;
    text += decodeUtf8(bytes.subarray(start, at)) + String.fromCharCode(0xd000 | ((high & 63) << 6) | (low & 63));
    start = at + 3;
  }
  return text + decodeUtf8(start ? bytes.subarray(start) : bytes);
}

function stringLeaf(rows: RawRows, shape: number[], key: Key, isJson: boolean): Leaf {
  const decode = isJson ? (bytes: Uint8Array) => toPlain(parseJsonBytes(bytes, 'its JSON')) : decodeText;
  const leaf = storedTextLeaf(shape, (start, stop) => rows.readStrings(start, stop, decode));
  return leaf.kind === 'values' ? aroundReads(leaf, (later) => inDataset(key, later)) : leaf;
}

function openDataset({ library, headers, writable }: Reading, dataset: h5.Dataset, key: Key): Stored {
  const { metadata } = dataset;
  if (metadata.virtual_sources?.length)
    throw new DataError('it is a virtual dataset, whose data may be in other files. Copy it into this one.');
  if (metadata.shape === null) return { kind: 'shared', value: null };
  const shape = checkShape(metadata.shape, 'it');
  const marked = library.get_attribute_names(dataset.file_id, dataset.path).includes('dtype')
    ? dataset.get_attribute('dtype', true)
    : undefined;
  const width = metadata.size * sizeOf(shape.slice(1));
  const rows = new RawRows(library, dataset, shape, width);
  if (metadata.type === TypeClass.string && metadata.vlen) return stringLeaf(rows, shape, key, marked === 'json');

  const read = (start: number, stop: number): Uint8Array =>
    inDataset(key, () => {
      checkLimit('memoryBytes', (stop - start) * width, `it has ${(stop - start) * width} bytes`);
      return rows.read(start, stop);
    });
  const address = Uint8Array.from(library.create_object_reference(dataset.file_id, dataset.path));
  const message = headers.datatype(uintAt(address, 0, 8));
  if (metadata.compound_type) {
    const { members } = metadata.compound_type;
    return group(
      memberTypes(message, members).map((type, i) => {
        const { name, offset, size } = members[i];
        return [name, leafOf(type, shape, fieldReader(read, metadata.size, offset, size))];
      }),
    );
  }
  const type = elementType(message, metadata, marked === 'bool');
  const leaf = leafOf(type, shape, read);
  if (!writable || leaf.kind !== 'array' || type.convert) return leaf;
  const write = (indices: Int32Array, bytes: Uint8Array): void =>
    inDataset(key, () => {
      for (const [at, row, count] of runsOf(indices)) rows.write(row, bytes.subarray(at * width, (at + count) * width));
      library.flush(dataset.file_id);
    });
  return { ...leaf, write };
}

export function openGroup(reading: Reading, source: h5.Group, key: Key): Group {
  const { library, count } = reading;
  const level = group();
  for (const name of source.keys()) {
    const childKey = [...key, name];
    count(childKey);
    // The library would follow a link to any other file.
    const link = inDataset(childKey, () => library.get_external_link(source.file_id, `${source.path}/${name}`));
    const child = link.filename === undefined ? inDataset(childKey, () => source.get(name)) : null;
    if (child instanceof h5.Group) level.entries.set(name, openGroup(reading, child, childKey));
    else if (child instanceof h5.Dataset)
      level.entries.set(
        name,
        inDataset(childKey, () => openDataset(reading, child, childKey)),
      );
    else if (!(child instanceof h5.Datatype))
      throw new DataError(
        `${showKey(childKey)} is a link that leads to another file, or nowhere. Copy its data into this one.`,
      );
  }
  return level;
}
