import { registerGradients } from './stock/gradients.js';
import { registerKernels } from './stock/kernels.js';

export type { RandomKey, Seed } from '@tensorweave/host';
export { defineElementwise } from './elementwise/define.js';
export type { Derivative, ElementwiseSpec } from './elementwise/define.js';
export type { Formula, Lanes } from './elementwise/lanes.js';
export type { BackendName, BackendOptions } from './engine/backend-loaders.js';
export { isOnHost } from './engine/host-data.js';
export { detach } from './engine/identity.js';
export { assignLazily, discardVariable, lazyVariable, variableVersion } from './engine/lazy-variable.js';
export { probeBackends, selectBackend } from './engine/select-backend.js';
export type { BackendStatus } from './engine/select-backend.js';
export { isRecordingGradients, pullback, withOwnTape } from './engine/tape.js';
export { tidy } from './engine/tidy.js';
export { isTracing } from './engine/tracer.js';
export * as linalg from './linalg/index.js';
export type { Numeric } from './ops/convert.js';
export * as ops from './ops/index.js';
export * as random from './random/index.js';
export type { Axes, Shape } from './shapes.js';
export * as special from './special/index.js';
export { tf, tfLayers } from './tf.js';
export * as tree from './tree/index.js';
export { FLATTEN } from './tree/protocol.js';
export type { AxisChange, NodeParts, TreeNode } from './tree/protocol.js';

registerKernels();
registerGradients();
