// @tensorweave/distributed/mpi: what a shared `TableModel.fit` needs. It imports no tfjs.
export { Communicator } from './mpi/communicator.js';
export { GroupError } from './mpi/errors.js';
export type { GroupOptions } from './mpi/job.js';
