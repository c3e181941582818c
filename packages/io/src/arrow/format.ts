import type { Format } from '../formats/format.js';
import { writeContent } from '../fs/content.js';
import { ArrowScanner } from './scanner.js';
import { arrowPieces } from './write.js';

export const arrow: Format = {
  scanner: (options) => new ArrowScanner(options),
  writeBatches: (batches, staged) => writeContent(staged, arrowPieces(batches)),
};
