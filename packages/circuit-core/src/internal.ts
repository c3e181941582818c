// What the other packages need of this one. Users' programs cannot rely on it.
export * from './internal/inference.js';
export { logBinomialCoefficients } from './binomial-coefficients.js';
export { type AdamState, FusedModel, whyNotFused } from './fused/fused-model.js';
export { initialValues } from './fused/initial-values.js';
export type { GaussianUnits } from './fused/layers/gaussian-units.js';
export type { HostLayers } from './fused/layers/host-layers.js';
export { addInto } from './fused/learning/accumulate.js';
export {
  ADAM_OPTIONS,
  type AdamOptions,
  adamSettings,
  adamStepSettings,
  EM_OPTIONS,
  type EmOptions,
  emSettings,
} from './fused/learning/options.js';
export type { CountSmoothing, RunningCounts } from './fused/learning/running-counts.js';
export { impossibleRow } from './fused/row-view.js';
export * as unitFormulas from './fused/simd/kernels/unit-formulas.js';
export { addonKernels } from './fused/simd/link.js';
export { checkRows, emptyRow, gatherRows, sliceRows, widthOf } from './fused/rows.js';
export { inputWithoutKernel } from './fused/simd/slots.js';
export { type Cells, readCells, readRows } from './matrix.js';
export { rootAtCentre, turnEdges } from './regions/chow-liu.js';
export { dependenceOf } from './regions/mutual-information.js';
export { compactWeights, isNormalised, mixingWeights } from './symbolic/analysis.js';
export { sameList, type Shape, sizeOf } from './symbolic/checks.js';
export { type EmRole, emRoles, type Link } from './symbolic/em-roles.js';
export { type BuiltInLayerType, defineLayer, type InputRules } from './symbolic/layer-definitions.js';
export { writeLayer } from './symbolic/layer-json.js';
export { domainSize, freeVariable } from './symbolic/layer.js';
export { type BuiltInOp, defineNode } from './symbolic/node-definitions.js';
export type { ParameterNode } from './symbolic/parameter-graph.js';
export { Registry } from './symbolic/registry.js';
export { longestRow, type Pattern, sparseWeights } from './symbolic/sparse.js';
export { reachableLayers } from './symbolic/structure.js';
export { addTensor, packedValues } from './symbolic/tensor-spec.js';
export { type EpochResult, type Learner, runEpochs } from './training/epochs.js';
export { sumFlows } from './pruning/flows.js';
export { growCircuit, type GrowOptions } from './pruning/grow.js';
export { pruneCircuit } from './pruning/prune.js';
