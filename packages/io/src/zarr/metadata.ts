import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { castArray, isHostDType, type HostDType } from '@tensorweave/host';
import { quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { closedFile } from '../fs/file-source.js';
import { parseJsonObject, toPlain } from '../json/values.js';
import { dtypeOfCode } from '../numpy/dtypes.js';
import { checkShape } from '../stored/arrays.js';

interface Codec {
  name: string;
  configuration?: { endian?: string; codecs?: Codec[] };
}

/** The fields of `zarr.json` (version 3) or `.zarray` (version 2) that are needed here. zarrita reads the others. */
export interface ZarrDocument {
  node_type?: string;
  shape?: unknown;
  fill_value?: unknown;
  attributes?: Attributes;
  data_type?: unknown;
  codecs?: Codec[];
  chunk_key_encoding?: { name: string; configuration?: { separator?: string } };
  dtype?: unknown;
  order?: string;
  compressor?: { id: string } | null;
  filters?: unknown[] | null;
  dimension_separator?: string;
}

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
  readonly document: ZarrDocument;
  readonly attributes: Attributes;
}

/** The metadata of a folder, or undefined if it is no part of a store. */
export function readNode(folder: string): ZarrNode | undefined {
  const read = (name: string): ZarrDocument | undefined => {
    if (!existsSync(join(folder, name))) return undefined;
    const file = closedFile(join(folder, name));
    checkLimit('jsonBytes', file.size, `${name} has ${file.size} bytes`);
    return toPlain(parseJsonObject(file.read(0, file.size), name)) as ZarrDocument;
  };
  const v3 = read('zarr.json');
  if (v3 && v3.node_type !== 'array' && v3.node_type !== 'group')
    throw new Error('zarr.json is damaged: it has no node_type.');
  if (v3)
    return { folder, version: 3, isArray: v3.node_type === 'array', document: v3, attributes: v3.attributes ?? {} };
  const array = read('.zarray');
  const document = array ?? read('.zgroup');
  return (
    document && {
      folder,
      version: 2,
      isArray: array !== undefined,
      document,
      attributes: (read('.zattrs') ?? {}) as Attributes,
    }
  );
}

export const shapeOf = ({ document }: ZarrNode): number[] => checkShape(document.shape, 'its metadata');

export function dtypeOf({ version, document }: ZarrNode): HostDType | 'text' {
  const name = version === 3 ? document.data_type : document.dtype;
  const dtype = version === 3 ? name : dtypeOfCode(String(name).slice(1));
  if (isHostDType(dtype)) return dtype;
  if (JSON.stringify(document.filters ?? []).includes('pickle'))
    throw new Error('it holds a pickle, which is never run.');
  if (name === 'string' || /^.(O|[US]\d+)$/.test(String(name))) return 'text';
  throw new Error(`the dtype ${quote(JSON.stringify(name) ?? '')} is not supported. Convert it in Python.`);
}

/** zarrita reads such arrays, but cannot write them. */
export const isSharded = ({ document }: ZarrNode): boolean =>
  document.codecs?.some(({ name }) => name === 'sharding_indexed') ?? false;

/** Whether a chunk's file is its elements and nothing else. */
export function isUncompressed({ version, document }: ZarrNode): boolean {
  if (version === 2)
    return (
      !document.compressor &&
      !document.filters?.length &&
      document.order === 'C' &&
      !String(document.dtype).startsWith('>')
    );
  return (
    document.codecs?.length === 1 &&
    document.codecs[0].name === 'bytes' &&
    document.codecs[0].configuration?.endian !== 'big'
  );
}

/** The file of a chunk, relative to the array's folder. */
export function chunkName({ version, document }: ZarrNode, coordinates: readonly number[]): string {
  const encoding =
    version === 3
      ? document.chunk_key_encoding
      : { name: 'v2', configuration: { separator: document.dimension_separator } };
  const isDefault = encoding?.name === 'default';
  const separator = (encoding?.configuration?.separator ?? (isDefault ? '/' : '.')) === '/' ? '/' : '.';
  return (isDefault ? ['c', ...coordinates] : coordinates).join(separator) || '0';
}

/** The metadata with bool and the 16-bit floats as integers of the same bits, which every Node can hold in an array. */
export function asIntegers(node: ZarrNode): ZarrDocument {
  const { document } = node;
  const dtype = dtypeOf(node);
  if (dtype !== 'bool' && dtype !== 'float16' && dtype !== 'bfloat16') return document;
  const given = document.fill_value ?? 0;
  const bits = castArray({ dtype: 'float64', shape: [], data: Float64Array.of(Number(given)) }, dtype).data[0];
  const [name, code] = dtype === 'bool' ? ['uint8', 'u1'] : ['uint16', 'u2'];
  return {
    ...document,
    data_type: name,
    dtype: String(document.dtype)[0] + code,
    fill_value: String(given).startsWith('0x') ? Number(given) : bits,
  };
}
