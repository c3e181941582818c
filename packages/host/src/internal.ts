// What the other packages build on. It follows the insides of this package, and may change in any release.
export { checkInteger, isPlainObject } from './arguments.js';
export { crc32, portableCrc32 } from './crc32.js';
export { describe, messageOf } from './describe.js';
export * from './errors.js';
export { firstLengths, isList, nestValues } from './nested-lists.js';
export { splitAmount, type Amount } from './numbers/amount.js';
export {
  asciiDigits,
  GAP_WORDS,
  hasLeadingZero,
  readInfinity,
  readNumeral,
  readPlainNumber,
  type DecimalMark,
  type Numeral,
} from './numbers/numeral.js';
export { shorten } from './numbers/shorten.js';
export { checkOptions, unknownNames } from './options.js';
export { drawLogGamma } from './random/gamma.js';
export { runLength, runsOf } from './runs.js';
export {
  aroundAxis,
  broadcastShapes,
  commonPrefix,
  padShape,
  range,
  sameShape,
  showShape,
  sizeOf,
  startsWith,
} from './shapes.js';
export { bareName, closestName, editDistance } from './spelling.js';
export { mayStartThreads, usableCores } from './threads.js';
// By name, so that a bundle can leave out the rest of `random`.
export { foldIn, key, split } from './random/keys.js';
