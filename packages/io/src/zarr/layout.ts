// An array's metadata of either version, in one form. What would change its meaning and is unknown is refused.
import { isShape } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { decodeUtf8 } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { checkShape } from '../stored/arrays.js';
import type { Cells } from './cells.js';
import { ANY_TEXT, fillOf, showJson, typeOfDescr, typeOfExtension, type ElementType } from './elements.js';
import type { Settings, ZarrNode } from './metadata.js';

/** A codec, a data type or the like, with its settings. */
export type Named = readonly [name: string, settings: Settings];

/** What a codec is given to encode. */
export interface ChunkSpec {
  readonly shape: readonly number[];
  readonly type: ElementType;
  /** Unknown once a codec has changed the values. */
  readonly fill?: Cells;
}

export interface Layout {
  readonly shape: readonly number[];
  readonly chunk: Required<ChunkSpec>;
  /** In the order in which they encode. */
  readonly codecs: readonly Named[];
  /** The file of a chunk, relative to the array's folder. */
  fileOf(coordinates: readonly number[]): string;
}

const FIELDS =
  /^(zarr_format|node_type|shape|data_type|chunk_grid|chunk_key_encoding|fill_value|codecs|attributes|storage_transformers|dimension_names)$/;

const unsupported = (what: string, name: unknown): Error =>
  new DataError(`its ${what} ${showJson(name)} is not supported. Save it again with zarr's defaults.`);

function named(value: unknown, what: string): Named {
  const { name, configuration } = (typeof value === 'string' ? { name: value } : (value ?? {})) as Settings;
  if (typeof name !== 'string') throw new DataError(`its metadata has no valid ${what}.`);
  return [name, (configuration ?? {}) as Settings];
}

function listOf(value: unknown, what: string): unknown[] {
  if (Array.isArray(value)) return value;
  throw new DataError(`its metadata has no valid ${what}.`);
}

/** In version 3 a filter passes on numbers, so the byte order of a dtype in its settings means nothing. */
export function codecsOf(value: unknown): Named[] {
  const unordered = ([key, setting]: [string, unknown]): [string, unknown] => [
    key,
    typeof setting === 'string' ? setting.replace(/^>/, '<') : setting,
  ];
  return listOf(value, 'codecs').map((codec) => {
    const [name, settings] = named(codec, 'codec');
    return [name, Object.fromEntries(Object.entries(settings).map(unordered))];
  });
}

export function chunkShapeOf(value: unknown, shape: readonly number[]): number[] {
  if (isShape(value) && value.length === shape.length && value.every((size, dim) => size > 0 || shape[dim] === 0))
    return value;
  throw new DataError('its metadata has no valid chunk shape.');
}

function fileNamer(encoding: string, separator: unknown): Layout['fileOf'] {
  if (encoding !== 'default' && encoding !== 'v2') throw unsupported('chunk key encoding', encoding);
  const mark = separator ?? (encoding === 'default' ? '/' : '.');
  if (mark !== '/' && mark !== '.') throw unsupported('separator', mark);
  return (coordinates) => (encoding === 'default' ? ['c', ...coordinates] : coordinates).join(mark) || '0';
}

function version3(document: Settings, shape: number[]): Layout {
  for (const [field, value] of Object.entries(document))
    if (!FIELDS.test(field) && (value as Settings | null)?.must_understand !== false) throw unsupported('field', field);
  const [transformer] = listOf(document.storage_transformers ?? [], 'storage transformers');
  if (transformer) throw unsupported('storage transformer', named(transformer, 'storage transformer')[0]);
  const [grid, { chunk_shape: chunks }] = named(document.chunk_grid, 'chunk grid');
  if (grid !== 'regular') throw unsupported('chunk grid', grid);
  const [encoding, { separator }] = named(document.chunk_key_encoding, 'chunk key encoding');
  const dataType = named(document.data_type, 'data type');
  const type = typeOfExtension(...dataType);
  const given = document.fill_value;
  const fill = type === ANY_TEXT && dataType[0] !== 'string' ? textOfBytes(given) : given;
  return {
    shape,
    chunk: { shape: chunkShapeOf(chunks, shape), type, fill: fillOf(fill, type) },
    codecs: codecsOf(document.codecs),
    fileOf: fileNamer(encoding, separator),
  };
}

const textOfBytes = (value: unknown): string =>
  decodeUtf8(Array.isArray(value) ? Uint8Array.from(value) : Buffer.from(String(value ?? ''), 'base64'));

function version2(document: Settings, shape: number[]): Layout {
  const { dtype, order, compressor, fill_value: given } = document;
  if (order !== 'C' && order !== 'F') throw unsupported('order', order);
  const codecs = [...listOf(document.filters ?? [], 'filters'), ...(compressor ? [compressor] : [])].map(
    (codec): Named => [`numcodecs.${(codec as Settings | null)?.id}`, (codec ?? {}) as Settings],
  );
  const first = codecs[0]?.[0];
  if (first === 'numcodecs.pickle') throw new DataError('it holds a pickle, which is never run.');
  const type = first?.startsWith('numcodecs.vlen-') ? ANY_TEXT : typeOfDescr(dtype);
  // The filters of version 2 see the elements as they would be stored.
  if (type !== ANY_TEXT) codecs.unshift(['bytes', { endian: String(dtype).startsWith('>') ? 'big' : 'little' }]);
  if (order === 'F') codecs.unshift(['transpose', { order }]);
  const fill = first === 'numcodecs.vlen-bytes' && given ? textOfBytes(given) : given;
  return {
    shape,
    chunk: { shape: chunkShapeOf(document.chunks, shape), type, fill: fillOf(fill, type) },
    codecs,
    fileOf: fileNamer('v2', document.dimension_separator),
  };
}

export function layoutOf({ version, document }: ZarrNode): Layout {
  if (document.zarr_format !== version)
    throw new DataError(`its zarr_format is ${quote(String(document.zarr_format))}, where ${version} is expected.`);
  return (version === 3 ? version3 : version2)(document, checkShape(document.shape, 'its metadata'));
}
