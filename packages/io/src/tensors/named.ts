// `load` and `save` for one format each, whatever the path's extension.
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import type { SaveOptions } from '../api/write.js';
import { formatOfExtension } from '../formats/detect.js';
import type { FormatName } from '../formats/format.js';
import { load, save, type LoadOptions } from './load.js';

/** Gives a tensordict that is the caller's to dispose. */
export type Reader<Extra = unknown> = <T = TensorDict>(
  path: string,
  options?: Omit<LoadOptions<T>, 'format'> & Extra,
) => Promise<T>;

export type Writer<Extra = unknown> = (
  tensordict: TensorCollection,
  path: string,
  options?: Omit<SaveOptions, 'format'> & Extra,
) => Promise<void>;

const reader =
  (format: FormatName): Reader =>
  (path, options) =>
    load(path, { ...options, format });

const writer =
  (format: FormatName): Writer =>
  (tensordict, path, options) =>
    save(tensordict, path, { ...options, format });

export interface JsonOptions {
  /** One record a line. By default that is so for `.jsonl` and `.ndjson`. */
  lines?: boolean;
}

const jsonFormat = (path: string, { lines }: JsonOptions = {}): FormatName =>
  (lines ?? (typeof path === 'string' && formatOfExtension(path) === 'jsonl')) ? 'jsonl' : 'json';

export const readJson: Reader<JsonOptions> = (path, options) => reader(jsonFormat(path, options))(path, options);
export const writeJson: Writer<JsonOptions> = (tensordict, path, options) =>
  writer(jsonFormat(path, options))(tensordict, path, options);

export const readArrow = reader('arrow');
export const readCsv = reader('csv');
export const readHdf5 = reader('hdf5');
export const readMds = reader('mds');
export const readNpy = reader('npy');
export const readNpz = reader('npz');
export const readParquet = reader('parquet');
export const readSafetensors = reader('safetensors');
export const readZarr = reader('zarr');

export const saveArchive = writer('archive');
export const writeArrow = writer('arrow');
export const writeCsv = writer('csv');
export const writeHdf5 = writer('hdf5');
export const writeMds = writer('mds');
export const writeNpy = writer('npy');
export const writeNpz = writer('npz');
export const writeParquet = writer('parquet');
export const writeSafetensors = writer('safetensors');
export const writeZarr = writer('zarr');
