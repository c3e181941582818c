import type { CsvWriteOptions } from '../csv/write.js';
import type { FileSource } from '../fs/file-source.js';
import type { Batch, ScanOptions, TableScanner } from '../stored/batches.js';
import type { Group, Stack } from '../stored/tree.js';

export type FormatName =
  | 'memmap'
  | 'consolidated'
  | 'archive'
  | 'safetensors'
  | 'hdf5'
  | 'zarr'
  | 'npy'
  | 'npz'
  | 'parquet'
  | 'arrow'
  | 'csv'
  | 'json'
  | 'jsonl'
  | 'mds';

/** An open file or folder. For a folder, `source` is the file that marks its format. */
export interface Input {
  readonly path: string;
  readonly format: FormatName;
  readonly source: FileSource;
}

export interface WriteOptions extends CsvWriteOptions {
  /** By default, the one that the path's extension names. */
  format?: FormatName;
  /** For zarr: 3, as tensordict writes, or 2 for tools that lack it. */
  zarrVersion?: 2 | 3;
  /** For zarr and HDF5: rows per chunk. By default an array is one chunk, unless it is over 64 MB. */
  chunkRows?: number;
}

/** A format that holds rows, and is read in order. */
export interface TableFormat {
  readonly kind: 'table';
  scanner(options: ScanOptions): TableScanner<FileSource>;
  /** `staged` is a new file's path, or an empty folder. The batches have equal columns, and there is at least one. */
  write(batches: AsyncIterable<Batch>, staged: string, options: WriteOptions): Promise<void>;
}

/** A format that holds arrays, of which any part can be read. */
export interface ArrayFormat {
  readonly kind: 'arrays';
  /** Reads the structure only. The arrays can be read until `close` is called and the input's source is closed. */
  open(input: Input): Promise<{ root: Group | Stack; close?(): void }>;
  /** `root` has a batch size at every level, and no columns with gaps. */
  write(root: Group, staged: string, options: WriteOptions): Promise<void>;
}
