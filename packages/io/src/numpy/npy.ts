import { bytesOf } from '@tensorweave/host';
import { DataError, showShape, sizeOf } from '@tensorweave/host/internal';
import { encodeUtf8, viewOf, type ByteSource } from '../core/bytes.js';
import { parseJsonObject } from '../json/values.js';
import { blocksOf, checkShape, sourceLeaf, withoutBfloat } from '../stored/arrays.js';
import { toRowMajor } from '../stored/strides.js';
import { group, type Leaf, type Stored } from '../stored/tree.js';
import { descrOf, elementOf, fieldReader } from './dtypes.js';

const MAGIC = '\x93NUMPY';

/** The header is a Python literal; this much of that language is JSON in another spelling. */
function parseHeader(text: string): ReturnType<typeof parseJsonObject> {
  const spellings: Record<string, string> = { '(': '[', ')': ']', True: 'true', False: 'false' };
  const json = text.replace(
    /'([^'\\]*)'|"[^"\\]*"|,\s*(?=[)\]}])|[()]|True|False|(?<=\d)L/g,
    (token, quoted?: string) =>
      token[0] === '"' ? token : quoted === undefined ? (spellings[token] ?? '') : JSON.stringify(quoted),
  );
  return parseJsonObject(encodeUtf8(json), 'its header');
}

/** The array of an npy file. A structured array gives a group with an entry per field. */
export function readNpy(source: ByteSource): Stored {
  const lead = source.read(0, 10);
  if (String.fromCharCode(...lead.subarray(0, 6)) !== MAGIC) throw new DataError('it is not an npy file.');
  const version = lead[6];
  if (version < 1 || version > 3) throw new DataError(`npy version ${version} is not supported.`);
  const headerStart = version === 1 ? 10 : 12;
  const length =
    viewOf(lead).getUint16(8, true) + (version === 1 ? 0 : viewOf(source.read(10, 2)).getUint16(0, true) * 2 ** 16);
  if (length > 2 ** 20)
    throw new DataError(`its header claims ${length} bytes, which is over the limit of ${2 ** 20}.`);
  const header = parseHeader(
    new TextDecoder(version === 3 ? 'utf-8' : 'latin1').decode(source.read(headerStart, length)),
  );
  const shape = checkShape(header.get('shape'), 'its header');
  const [descr, fortran] = [header.get('descr'), header.get('fortran_order')];
  if (typeof fortran !== 'boolean') throw new DataError('its header does not give the order of the elements.');

  const fields = (Array.isArray(descr) ? descr : [['', descr]]).map((field) => {
    const [name, type, inner = []] = Array.isArray(field) ? field : [];
    if (typeof name !== 'string' || typeof type !== 'string')
      throw new DataError('its dtype is missing, or has nested fields.');
    const element = elementOf(type);
    const innerShape = checkShape(inner, `the field '${name}'`);
    return { name, type, element, innerShape, bytes: element.bytes * sizeOf(innerShape) };
  });
  const recordBytes = fields.reduce((total, { bytes }) => total + bytes, 0);
  const [offset, size] = [headerStart + length, recordBytes * sizeOf(shape)];
  if (source.size - offset !== size) {
    throw new DataError(
      `it has ${source.size - offset} bytes of data, but its shape ${showShape(shape)} needs ${size}.`,
    );
  }

  const width = recordBytes * sizeOf(shape.slice(1));
  let reordered: Uint8Array | undefined;
  const read = (start: number, stop: number): Uint8Array => {
    if (!fortran) return source.read(offset + start * width, (stop - start) * width);
    reordered ??= toRowMajor(
      source.read(offset, size),
      recordBytes,
      shape,
      shape.map((_, dim) => sizeOf(shape.slice(0, dim))),
    );
    return reordered.subarray(start * width, stop * width);
  };
  if (!Array.isArray(descr)) {
    const leaf = fields[0].element.leaf(shape, read);
    return leaf.kind === 'array' && !fortran && fields[0].type[0] !== '>'
      ? sourceLeaf(source, offset, leaf.dtype, shape)
      : leaf;
  }
  const root = group();
  let position = 0;
  for (const { name, element, innerShape, bytes } of fields) {
    if (root.entries.has(name) || (shape.length === 0 && innerShape.length > 0))
      throw new DataError(`the field '${name}' cannot be read.`);
    root.entries.set(name, element.leaf([...shape, ...innerShape], fieldReader(read, recordBytes, position, bytes)));
    position += bytes;
  }
  return root;
}

export function npyHeader(descr: string, shape: readonly number[]): Uint8Array {
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join(' ')}), }`;
  const text = `${fields.padEnd(Math.ceil((fields.length + 11) / 64) * 64 - 11)}\n`;
  return Uint8Array.from(`${MAGIC}\x01\0${String.fromCharCode(text.length & 255, text.length >> 8)}${text}`, (byte) =>
    byte.charCodeAt(0),
  );
}

/** The flat strings and the shape of non-tensor data, if it is all text that C strings can hold. */
export function stringsOf(
  leaf: Leaf,
  batchSize: readonly number[],
): { strings: string[]; shape: readonly number[] } | undefined {
  if (leaf.kind !== 'shared' && leaf.kind !== 'values') return undefined;
  const strings = leaf.kind === 'shared' ? [leaf.value] : leaf.values.flat(batchSize.length - 1);
  if (!strings.every((value): value is string => typeof value === 'string' && !value.includes('\0'))) return undefined;
  return { strings, shape: leaf.kind === 'shared' ? [] : batchSize };
}

/** The bytes of an npy file, in pieces. `batchSize` is that of the group that holds the leaf. */
export async function* npyPieces(leaf: Leaf, batchSize: readonly number[], name: string): AsyncGenerator<Uint8Array> {
  if (leaf.kind === 'array') {
    const array = withoutBfloat(leaf);
    yield npyHeader(descrOf(array.dtype), array.shape);
    return yield* blocksOf(array);
  }
  const text = stringsOf(leaf, batchSize);
  if (!text)
    throw new DataError(
      `NumPy holds numbers and text without gaps, and '${name}' is neither. Exclude it, or save as Parquet.`,
    );
  const width = text.strings.reduce((longest, value) => Math.max(longest, [...value].length), 1);
  yield npyHeader(`<U${width}`, text.shape);
  const step = Math.ceil(2 ** 20 / width);
  for (let start = 0; start < text.strings.length; start += step) {
    const part = text.strings.slice(start, start + step);
    const points = new Uint32Array(part.length * width);
    part.forEach((value, i) =>
      points.set(
        Array.from(value, (character) => character.codePointAt(0) ?? 0),
        i * width,
      ),
    );
    yield bytesOf(points);
  }
}
