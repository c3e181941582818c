export { castArray } from './cast-array.js';
export {
  DataError,
  InputError,
  InputRangeError,
  InputSyntaxError,
  InputTypeError,
  KernelError,
  OptionError,
  TraceError,
  UnavailableError,
} from './errors.js';
export { byteLengthOf, bytesOf, hostArrayOf, isHostDType, isShape } from './host-array.js';
export type { DataOf, HostArray, HostDType } from './host-array.js';
export * as random from './random/index.js';
export type { RandomKey, Seed } from './random/keys.js';
export { RandomStream } from './random/stream.js';
export {
  decodeSafetensors,
  encodeSafetensors,
  readSafetensorsHeader,
  safetensorsHeader,
  type SafetensorsEntry,
} from './safetensors.js';
export { cellOf, columnOf, concatColumns } from './table/column.js';
export type { Cell, Column, NumberColumn, TextColumn } from './table/column.js';
export { Table, type ColumnSource, type TableOrigin } from './table/table.js';
