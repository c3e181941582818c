// What the other packages build on. It follows the insides of this package, and may change in any release.
export { type HostDType, isHostDType } from '@tensorweave/host';
export { checkInteger, checkOptions, InputTypeError, sizeOf } from '@tensorweave/host/internal';
export { isPlainObject, refuseMisspelt } from './core/arguments.js';
export { toTypedLeaf } from './core/convert.js';
export { describe, showKey, showShape, suggestKey } from './core/errors.js';
export { RECORD_RULES, type RecordRules } from './core/wrapper.js';
export type { Batch } from './core/fit.js';
export { isTensor } from './core/ownership.js';
export { checkNames, checkShape, sameShape, type Shape, startsWith } from './core/shapes.js';
export { CREATE_OPTIONS } from './functions/creating.js';
export { allocate, borrowValues, hasDirectMemory, isTensorDType } from './leaves/memory.js';
export { leafOver } from './leaves/numeric.js';
