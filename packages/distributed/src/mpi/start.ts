import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { showSeconds } from '../checks.js';
import { startDeadline } from '../deadline.js';
import { GroupError } from './errors.js';
import { ERRORS_RETURN, SELF, WORLD, type Mpi } from './library.js';

// MPI_Init waits for every rank and has no non-blocking form, so a thread calls it. koffi's own asynchronous calls
// will not do: MPICH overflows their stack. 2 is MPI_THREAD_SERIALIZED.
const INIT_SOURCE = `
const { workerData } = process.getBuiltinModule('worker_threads');
const koffi = process.getBuiltinModule('module').createRequire(workerData.koffi)(workerData.koffi);
const init = koffi.load(workerData.file).func('int MPI_Init_thread(void *, void *, int, void *)');
process.exitCode = init(null, null, 2, new Int32Array(1)) && 1;
`;

/** A thread that is inside MPI_Init cannot be stopped, and would keep `process.exit` waiting. */
function giveUp(timeout: number): void {
  const cause = `Not every rank joined the MPI job within ${showSeconds(timeout)}: one has ended or is stuck.`;
  writeSync(2, `${cause} If ranks need longer to start, raise the option "startTimeout".\n`);
  process.kill(process.pid, 'SIGKILL');
}

/** Joins the job that `mpiexec` started. A process that was started without it is a job of one rank. */
export async function joinJob(mpi: Mpi, timeout: number): Promise<{ rank: number; size: number }> {
  const workerData = { koffi: createRequire(import.meta.url).resolve('koffi'), file: mpi.file };
  const cancel = startDeadline(timeout, () => giveUp(timeout));
  const thread = new Worker(INIT_SOURCE, { eval: true, execArgv: [], workerData });
  const [status] = await once(thread, 'exit').finally(cancel);
  if (status !== 0) throw new GroupError('MPI_Init failed. Check that "mpiexec -n 2 hostname" works.');

  const [rank, size] = [new Int32Array(1), new Int32Array(1)];
  // Since MPI 4, the errors of a call that takes no communicator go to SELF.
  for (const communicator of [WORLD, SELF]) mpi.call('Comm_set_errhandler', communicator, ERRORS_RETURN);
  mpi.call('Comm_rank', WORLD, rank);
  mpi.call('Comm_size', WORLD, size);
  // Under another MPI's launcher each process takes itself for the whole job.
  const launched = Number(process.env.OMPI_COMM_WORLD_SIZE ?? process.env.PMI_SIZE ?? 1);
  if (size[0] === 1 && launched > 1) {
    throw new GroupError(
      `mpiexec started ${launched} processes, but ${mpi.file} sees one: they belong to different MPIs. ` +
        'Use the mpiexec of that library, which Debian names mpiexec.mpich.',
    );
  }
  return { rank: rank[0], size: size[0] };
}
