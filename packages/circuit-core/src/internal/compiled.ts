// What `tensorweave compile` needs, and what the table models that it writes do.
export type { CircuitData } from '../compiled/circuit-model.js';
export { type CircuitToLink, linkAhead, plainCircuitOf } from '../compiled/link-ahead.js';
export { type Instance, type LinkedPasses, packData, unpackData } from '../compiled/linked.js';
export { StoredEngine, type StoredTables } from '../compiled/stored-engine.js';
export { QUERIES } from '../fused/evaluator.js';
