import type { ArrayFormat, FormatName, TableFormat } from './format.js';

interface Registration {
  readonly extensions: readonly string[];
  /** For a folder, the files of which one marks it. */
  readonly markers?: readonly string[];
  /** Each format, with its library, is loaded on first use. */
  load(): Promise<TableFormat | ArrayFormat>;
}

export const FORMATS = {
  csv: {
    extensions: ['.csv', '.tsv', '.txt', '.tab', '.psv', '.data'],
    load: async () => (await import('./text.js')).csv,
  },
  json: { extensions: ['.json'], load: async () => (await import('./text.js')).json },
  jsonl: { extensions: ['.jsonl', '.ndjson'], load: async () => (await import('./text.js')).jsonl },
} as Record<string, Registration> as Record<FormatName, Registration>;
