export * from './tables.js';
export { parseCsv, parseJson, parseTable, replaceCells, type ParseOptions } from './formats/parse.js';

export { fromArrow, toArrow } from './tensors/arrow.js';
export { load, save, type LoadOptions } from './tensors/load.js';
export {
  readArrow,
  readCsv,
  readHdf5,
  readJson,
  readMds,
  readNpy,
  readNpz,
  readParquet,
  readSafetensors,
  readZarr,
  saveArchive,
  writeArrow,
  writeCsv,
  writeHdf5,
  writeJson,
  writeMds,
  writeNpy,
  writeNpz,
  writeParquet,
  writeSafetensors,
  writeZarr,
} from './tensors/named.js';

export {
  isMemmapArchive,
  loadArchive,
  packMemmap,
  refreshArchiveChecksums,
  unpackMemmap,
} from './file-backed/archive.js';
export { consolidate, fromConsolidated, isConsolidated } from './file-backed/consolidated.js';
export { appendMemmap, makeMemmap } from './file-backed/grow.js';
export { isMemmap, loadMemmap, memmapLike, refreshMemmap, savedPath, saveMemmap } from './file-backed/memmap.js';
export { MemoryMappedTensor, type MappedArray } from './file-backed/memory-mapped-tensor.js';
export type { MemmapOptions } from './file-backed/open.js';

export { rowLayoutOf, type DataField, type RowField, type RowLayout } from './row-store/layout.js';
export { PersistentTensorDict, type PersistentOptions } from './row-store/persistent.js';
export { RowStore } from './row-store/row-store.js';
export type { RowData } from './row-store/rows.js';
