export { mulOrZero } from '../elementwise/define.js';
export { alias, detach as stopGradient } from '../engine/identity.js';
export { abs, add, clipByValue, div, maximum, minimum, mod, mul, neg, pow, round, sign, sub } from './arithmetic.js';
export { broadcastTo, sum } from './broadcast.js';
export { cast, tensor } from './convert.js';
export { einsum } from './einsum.js';
export {
  asinh,
  atanh,
  elu,
  exp,
  expm1,
  log,
  log1p,
  logAddExp,
  logSigmoid,
  reciprocal,
  sigmoid,
  softplus,
  sqrt,
  square,
  tanh,
} from './functions.js';
export { gather, gatherND, oneHot, scatterND } from './gather.js';
export {
  equal,
  greater,
  greaterEqual,
  less,
  lessEqual,
  logicalAnd,
  logicalNot,
  logicalOr,
  logicalXor,
  notEqual,
  where,
} from './logic.js';
export { bandPart, matMul } from './mat-mul.js';
export { all, any, argMax, argMin, logSoftmax, logSumExp, max, mean, min, prod, softmax } from './reductions.js';
export { cos, sin } from './sines.js';
export { cumprod, cumsum } from './scans.js';
export { pad, reverse, slice, stridedSlice, tile } from './slicing.js';
export { argsort, sort, topk } from './sorting.js';
export { concat, stack } from './joining.js';
export { erf } from '../special/normal.js';
export { matrixTranspose, transpose } from './transpose.js';
