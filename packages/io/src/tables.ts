// The part of the package that works without tfjs.
export { readBatches, readTable } from './api/read-table.js';
export type { ReadOptions } from './api/scan.js';
export { FileError } from './core/errors.js';
export { LIMITS } from './core/limits.js';
export { formatCsv, type CsvWriteOptions } from './csv/write.js';
export type { FormatName, WriteOptions } from './formats/format.js';
export { writeFileAtomic } from './fs/atomic.js';
