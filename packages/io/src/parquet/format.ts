import type { Format } from '../formats/format.js';
import { ParquetScanner } from './scanner.js';

export const parquet: Format = {
  scanner: (options) => new ParquetScanner(options),
  writeBatches: async (batches, staged) => (await import('./write.js')).writeParquetFile(batches, staged),
};
