import { DataError } from '@tensorweave/host/internal';
import { openArff } from '../arff/read.js';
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

export const arff: Format = {
  scanner: (options) => new CsvScanner(options, openArff),
  writeBatches: () => Promise.reject(new DataError('ARFF is read, but not written. Weka opens CSV too.')),
};

const jsonFormat = (lines: boolean): Format => ({
  scanner: (options) => new JsonScanner(lines, options),
  writeBatches: (batches, staged) => writeContent(staged, jsonPieces(batches, lines)),
});

export const json = jsonFormat(false);
export const jsonl = jsonFormat(true);
