// For those who install this package alone.
export { selectBackend, tf, tidy } from '@tensorweave/backend';

export { TensorDictBase } from './base.js';
export { LazyStackedTensorDict } from './lazy-stack.js';
export type { Batched } from './leaves/nested-lists.js';
export { PackLayout, type PackedEntry } from './pack-layout.js';
export { TensorDict, type TensorDictConstructor } from './tensor-dict.js';

export { assertClose, type CloseOptions } from './functions/assert-close.js';
export { mirror_, storeNonTensorWrites } from './functions/backing.js';
export {
  fromAny,
  fromDict,
  fromKeys,
  fromList,
  fromSchema,
  fromTree,
  fromTuple,
  fromTypedArrays,
} from './functions/creating.js';
export type { CreateOptions, LeafSpec, SchemaSpec, TensorDictOptions, TensorsOf } from './functions/creating.js';
export { grad, valueAndGrad, type ValueAndGrad } from './functions/gradients.js';
export { groupBy, type Groups } from './functions/group-by.js';
export {
  defaultIsLeaf,
  isLeafNonTensor,
  isNonTensor,
  isTensorCollection,
  isBool,
  isFloating,
  isInexact,
  isInteger,
} from './functions/guards.js';
export { fromRecords, type RecordSchema } from './functions/records.js';
export { padSequence, type PadSequenceOptions, unpadSequence } from './functions/sequences.js';
export {
  cat,
  collate,
  denseStackTds,
  lazyStack,
  maybeDenseStack,
  mergeTensorDicts,
  pad,
  stack,
} from './functions/stacking.js';
export { parseTensorDictString } from './printing/parse.js';
export { getPrintOptions, type PrintOptions, setPrintOptions } from './printing/print.js';

export { DisposedError, IndexError, KeyError, LockError, ShapeError } from './core/errors.js';
export type { RawEntry } from './core/wrapper.js';
export {
  isNestedKey,
  KEY_SEPARATOR,
  type NestedKey,
  unravelKey,
  unravelKeyList,
  unravelKeyToTuple,
} from './core/paths.js';
export type { Names } from './core/shapes.js';
export type { StoredArray } from './leaves/memory.js';
export { MetaData, NonTensorData, NonTensorDataBase, NonTensorStack, TensorAttrs } from './leaves/non-tensor.js';
export { ArrayStorage, LeafStorage } from './leaves/storage.js';
export { UnbatchedTensor } from './leaves/unbatched.js';

export type { Index, IndexArray } from './layout/index-moves.js';
export type { PaddingOptions } from './layout/ragged.js';
export type { ApplyOptions } from './methods/applying.js';
export type { CastOptions, DType } from './methods/casting.js';
export type { MinibatchOptions } from './methods/indexing.js';
export type { BinaryOptions, Operand } from './methods/pointwise.js';
export type { KeysOptions } from './methods/reading.js';
export type { ReduceOptions, ValuesAndIndices } from './methods/reducing.js';
export type { SelectOptions } from './methods/selecting.js';
export type { LoadStateOptions, StateDict } from './methods/state.js';
export type { UpdateOptions } from './methods/writing.js';
export type { Excluded, Flattened, Key, Merged, RemovableKey, Renamed, Selected, Value, With } from './types/keys.js';
export type {
  EntryOf,
  InputOf,
  Nested,
  RecordMark,
  Schema,
  SchemaOf,
  Source,
  SourceOf,
  TensorCollection,
  TensorSource,
  ValueOf,
} from './types/schema.js';

/** The version of this package. */
export const VERSION = '0.1.0';
