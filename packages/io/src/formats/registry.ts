import type { Format, FormatName } from './format.js';

interface Registration {
  readonly extensions: readonly string[];
  /** For a folder, the files of which one marks it. */
  readonly markers?: readonly string[];
  /** For a folder, the names that its own files have. */
  readonly members?: RegExp;
  /** Each format, with its library, is loaded on first use. */
  load(): Promise<Format>;
}

export const FORMATS: Record<FormatName, Registration> = {
  memmap: {
    extensions: ['.memmap'],
    markers: ['meta.json'],
    members: /^(meta\.json|other\.pickle|pickle\.pkl)$|\.memmap$/,
    load: async () => (await import('../memmap-format/folder.js')).memmap,
  },
  consolidated: { extensions: [], load: async () => (await import('../memmap-format/consolidated.js')).consolidated },
  archive: { extensions: ['.tdz'], load: async () => (await import('../memmap-format/archive.js')).archive },
  safetensors: { extensions: ['.safetensors'], load: async () => (await import('./safetensors.js')).safetensors },
  hdf5: { extensions: ['.h5', '.hdf5'], load: async () => (await import('../hdf5/format.js')).hdf5 },
  zarr: {
    extensions: ['.zarr'],
    markers: ['zarr.json', '.zgroup', '.zarray'],
    members: /^(zarr\.json|\.z(array|group|attrs|metadata)|(c|\d+)(\.\d+)*)$/,
    load: async () => (await import('../zarr/format.js')).zarr,
  },
  npy: { extensions: ['.npy'], load: async () => (await import('../numpy/format.js')).npy },
  npz: { extensions: ['.npz'], load: async () => (await import('../numpy/format.js')).npz },
  parquet: { extensions: ['.parquet', '.pq'], load: async () => (await import('../parquet/format.js')).parquet },
  arrow: { extensions: ['.arrow', '.feather', '.ipc'], load: async () => (await import('../arrow/format.js')).arrow },
  csv: { extensions: ['.csv', '.tsv', '.txt'], load: async () => (await import('./text.js')).csv },
  json: { extensions: ['.json'], load: async () => (await import('./text.js')).json },
  jsonl: { extensions: ['.jsonl', '.ndjson'], load: async () => (await import('./text.js')).jsonl },
  xlsx: {
    extensions: ['.xlsx'],
    load: async () => (await import('../excel/format.js')).xlsx,
  },
  arff: { extensions: ['.arff'], load: async () => (await import('./text.js')).arff },
  mds: {
    extensions: ['.mds'],
    markers: ['index.json'],
    members: /^index\.json$|\.mds(\.\w+)?$/,
    load: async () => (await import('../mds/format.js')).mds,
  },
};
