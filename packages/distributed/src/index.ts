export { Communicator } from './mpi/communicator.js';
export { GroupError } from './mpi/errors.js';
export type { GroupOptions } from './mpi/job.js';
export { ProcessGroup, type ReduceOptions, type RootOptions, type TagOptions } from './mpi/process-group.js';
export type { ReduceOp } from './mpi/reduction.js';
