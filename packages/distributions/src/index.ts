export type { BatchIndex } from './core/batch-maps.js';
export { Distribution } from './core/distribution.js';
export type { DistributionShapes, EventShape, Input, SampleOptions } from './core/distribution.js';
export { NoFormulaError } from './core/errors.js';
export { registerKL } from './core/kl-registry.js';
export type { Numeric, ParameterSpec, Validated } from './core/parameters.js';
export type { Shape } from './core/shapes.js';
