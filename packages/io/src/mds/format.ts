import type { Format } from '../formats/format.js';
import type { Group } from '../stored/tree.js';
import { MdsScanner } from './scanner.js';
import { writeMdsFolder } from './write.js';

export const mds: Format = {
  scanner: (options) => new MdsScanner(options),
  write: (root, staged) => writeMdsFolder(root as Group, staged),
};
