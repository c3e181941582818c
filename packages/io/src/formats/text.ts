import { CsvScanner } from '../csv/scanner.js';
import { csvPieces } from '../csv/write.js';
import { writeContent } from '../fs/atomic.js';
import { JsonScanner } from '../json/scanner.js';
import { jsonPieces } from '../json/write.js';
import type { TableFormat } from './format.js';

export const csv: TableFormat = {
  kind: 'table',
  scanner: (options) => new CsvScanner(options),
  write: (batches, staged, options) => writeContent(staged, csvPieces(batches, options)),
};

const jsonFormat = (lines: boolean): TableFormat => ({
  kind: 'table',
  scanner: () => new JsonScanner(lines),
  write: (batches, staged) => writeContent(staged, jsonPieces(batches, lines)),
});

export const json = jsonFormat(false);
export const jsonl = jsonFormat(true);
