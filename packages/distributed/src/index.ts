export { Communicator } from './mpi/communicator.js';
export { GroupError } from './mpi/errors.js';
export type { GroupOptions } from './mpi/job.js';
export { ProcessGroup, type ReduceOptions, type RootOptions, type TagOptions } from './mpi/process-group.js';
export type { ReduceOp } from './mpi/reduction.js';

export type { ChunkInfo } from './workers/chunks.js';
export { map, mapIter, WorkerError, type MapFunction, type MapOptions } from './workers/map.js';
export { WorkerPool } from './workers/pool.js';
export { isShared, shareMemory } from './workers/shared-memory.js';

export type { ConnectionOptions } from './store/connection.js';
export { StoreError } from './store/errors.js';
export { LazyStackedTensorDictStore } from './store/lazy-stacked-store.js';
export type { CreateStoreOptions } from './store/row-hash.js';
export { TensorDictStore } from './store/tensor-dict-store.js';
