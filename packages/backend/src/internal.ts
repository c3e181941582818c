// What the other packages build on. It follows the insides of this package, and may change in any release.
export {
  allocate,
  backendHolding,
  hasDirectMemory,
  hasFlatMemory,
  isStarted,
  type Span,
  spanOf,
  tensorOver,
} from './engine/direct-memory.js';
export { isTensor, nextTensorId, share, snapshot, variablesByName } from './engine/handles.js';
export { arrayTypeOf, canReadAtOnce, isOnHost, tensorOf, valuesOf } from './engine/host-data.js';
export type { HostValues } from './engine/host-data.js';
export { fillNow } from './engine/lazy-variable.js';
export { type CustomGradientHandler, type Observer, observeTfjs, type StockOperation } from './engine/observe.js';
export { primitive } from './engine/primitive.js';
export type { Operation, Primitive } from './engine/primitive.js';
export {
  currentMoment,
  type Handle,
  homeScope,
  isInsideScope,
  isTemporary,
  keepHandle,
  keepingOnlyResult,
  Lease,
  moveToScope,
  openScope,
  scoped,
  transient,
} from './engine/scopes.js';
export {
  freeAbandonedTape,
  gradientsOf,
  isRecording,
  isRecordingSecondOrder,
  lastStepGradient,
  offTape,
  pullback,
  recordOnTape,
  startTape,
  variablesBehind,
  withOwnTape,
} from './engine/tape.js';
export { activeTracer, withTracer } from './engine/tracer.js';
export { gatherInHeap } from './engine/wasm-gather.js';
export { moveAxis } from './ops/move-axis.js';
export { atAnyRank, reducedShape } from './ops/broadcast.js';
export { segmentSum } from './ops/gather.js';
export { sliceAxis } from './ops/slicing.js';
export { foldInEach, tracedKey, wordsOf } from './random/keys.js';
export { broadcastStrides, normalizeAxes, normalizeAxis } from './shapes.js';
export { isLowerable, LAYERS, MOVES, PRODUCTS, SUMS } from './lowerings/index.js';
export { isBiasOf, type Lowering } from './lowerings/lowering.js';
export { MOST_SUMMED_ROWS } from './lowerings/sums.js';
export { type LinkedPlan, PlanBuilder, type Ref, walk } from './plan/builder.js';
export { runnerOf } from './plan/run.js';
export { formulaOfStock } from './stock/formulas.js';
export { canDisposeLayer, initialValue, shortName, swapWeight } from './stock/layer-fields.js';
export {
  applyInOrder,
  bakedIn,
  checkRate,
  learningRateOf,
  movesOf,
  dropSlot,
  optimizerState,
  slotsOf,
  setIterations,
  setLearningRate,
} from './stock/optimizers.js';
export { isInsideOperation, replaceDraw } from './stock/unseeded-draws.js';
export { wrapMethod } from './stock/wrap-method.js';
export { asFloats, asIntegers, asMask, constantLanes, packFloats, vectorRuleOf } from './elementwise/packed.js';
export type { Packed, VectorRule } from './elementwise/packed.js';
