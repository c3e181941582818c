// What answering from a model file needs. It is apart from `internal` so that a cold start loads nothing that learns.
export { compilesOnlyAtStart } from '@tensorweave/kernels';
export { quoteDot } from '../draw/to-dot.js';
export { CircuitError, locate, show } from '../errors.js';
export type { Rows } from '../fused/rows.js';
export type { TabularEngine } from '../fused/tabular-engine.js';
export { TabularModel } from '../fused/tabular-model.js';
export { integrate } from '../operators/integrate.js';
export { accumulate, argMax, firstAbove, searchCumulative } from '../search.js';
export { decodeCircuitFile, encodeCircuitFile } from '../storage/circuit-file.js';
export { requireDistribution } from '../symbolic/analysis.js';
export {
  checkBoolean,
  checkChoice,
  checkFields,
  checkFinite,
  checkInteger,
  checkList,
  checkObject,
  checkOptions,
} from '../symbolic/checks.js';
export { Circuit } from '../symbolic/circuit.js';
export type { Layer } from '../symbolic/layer.js';
export type { ParameterGraph } from '../symbolic/parameter-graph.js';
