export type { TensorFunction } from './inverse/chain.js';
export { invert, isAffine, logDerivative, registerInverse } from './inverse/invert.js';
export type { InverseRule, InverseStep } from './inverse/rules.js';
export { jit } from './jit/jit.js';
export type { JitOptions, Jitted } from './jit/jit.js';
export { addTraceContext } from './jit/signature.js';
export type { AxisSpec } from './vmap/axes.js';
export { vmap } from './vmap/vmap.js';
export type { Mapped, VmapOptions } from './vmap/vmap.js';
