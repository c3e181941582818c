// What @tensorweave/transforms builds on. It follows the insides of this package, and may change in any release.
export * as formulas from './elementwise/formulas.js';
export { share, snapshot } from './engine/handles.js';
export { arrayTypeOf, isOnHost, tensorOf, valuesOf } from './engine/host-data.js';
export type { HostValues } from './engine/host-data.js';
export { primitive } from './engine/primitive.js';
export type { Operation, Primitive } from './engine/primitive.js';
export { offTape, pullback, recordOnTape, withOwnTape } from './engine/tape.js';
export { activeTracer, withTracer } from './engine/tracer.js';
export type { Tracer } from './engine/tracer.js';
export { atAnyRank } from './ops/broadcast.js';
export { segmentSum } from './ops/gather.js';
export { sliceAxis } from './ops/slicing.js';
export { tracedKey, wordsOf } from './random/keys.js';
export {
  broadcastStrides,
  normalizeAxes,
  normalizeAxis,
  padShape,
  range,
  sameShape,
  showShape,
  sizeOf,
} from './shapes.js';
export type { Element, Reducer } from './simd/emit-loop.js';
export { Loop, onThisThread } from './simd/loop.js';
export type { Launcher, LoopCall, LoopInput, LoopOutput } from './simd/loop.js';
export { asFloats, asIntegers, asMask, constantLanes, packFloats, vectorRuleOf } from './simd/packed.js';
export type { Packed, VectorRule } from './simd/packed.js';
export { erf as erfFormula } from './special/formulas.js';
