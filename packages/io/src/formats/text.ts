import { CsvScanner } from '../csv/scanner.js';
import { csvPieces } from '../csv/write.js';
import { writeContent } from '../fs/content.js';
import { JsonScanner } from '../json/scanner.js';
import { jsonPieces } from '../json/write.js';
import type { Format } from './format.js';

export const csv: Format = {
  scanner: (options) => new CsvScanner(options),
  writeBatches: (batches, staged, options) => writeContent(staged, csvPieces(batches, options)),
};

const jsonFormat = (lines: boolean): Format => ({
  scanner: () => new JsonScanner(lines),
  writeBatches: (batches, staged) => writeContent(staged, jsonPieces(batches, lines)),
});

export const json = jsonFormat(false);
export const jsonl = jsonFormat(true);
