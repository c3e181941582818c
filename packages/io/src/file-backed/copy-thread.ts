// Copying scattered rows waits on memory, not on the processor, so a second thread nearly halves the time.
import { Worker } from 'node:worker_threads';
import { usableCores } from '@tensorweave/host/internal';

export type Memcpy = (to: number, from: number, length: number) => void;

export const MEMCPY = 'void memcpy(intptr_t, intptr_t, size_t)';
const [CHUNK_ROWS, JOB_ROWS] = [16, 4096];
/** The chunks of the job that nobody has taken, and those that are not yet copied. */
const [UNTAKEN, UNFINISHED] = [0, 1];

interface Shared {
  readonly counts: Int32Array;
  /** The address to copy to, that of row 0, the bytes in a row, and the number of rows. */
  readonly job: Float64Array;
  readonly rows: Int32Array;
}

/** The same loop as `takeChunks`, as text, because a worker's file would not be found from a bundle. */
const SOURCE = `
const { koffi, counts, job, rows } = require('node:worker_threads').workerData;
const memcpy = require(koffi).load(null).func('${MEMCPY}');
for (let idle = 0; ; ) {
  const left = Atomics.load(counts, ${UNTAKEN});
  if (left === 0) {
    // The next leaf or batch comes sooner than a sleeping thread wakes.
    if (++idle > 30000) Atomics.wait(counts, ${UNTAKEN}, (idle = 0));
  } else if (Atomics.compareExchange(counts, ${UNTAKEN}, left, left - 1) === left) {
    for (let i = (left - 1) * ${CHUNK_ROWS}; i < Math.min(left * ${CHUNK_ROWS}, job[3]); i++)
      memcpy(job[0] + i * job[2], job[1] + rows[i] * job[2], job[2]);
    if (Atomics.sub(counts, ${UNFINISHED}, 1) === 1) Atomics.notify(counts, ${UNFINISHED});
    idle = 0;
  }
}`;

/** A chunk is taken before the job is read, and the job stays as it is until every chunk is finished. */
function takeChunks({ counts, job, rows }: Shared, memcpy: Memcpy): void {
  for (let left: number; (left = Atomics.load(counts, UNTAKEN)) > 0;) {
    if (Atomics.compareExchange(counts, UNTAKEN, left, left - 1) !== left) continue;
    for (let i = (left - 1) * CHUNK_ROWS; i < Math.min(left * CHUNK_ROWS, job[3]); i++)
      memcpy(job[0] + i * job[2], job[1] + rows[i] * job[2], job[2]);
    Atomics.sub(counts, UNFINISHED, 1);
  }
}

/** Shares copies with a thread that never keeps the process alive. Until that runs, or if it fails, the caller does all. */
export class CopyThread {
  private readonly shared: Shared = {
    counts: new Int32Array(new SharedArrayBuffer(8)),
    job: new Float64Array(new SharedArrayBuffer(32)),
    rows: new Int32Array(new SharedArrayBuffer(4 * JOB_ROWS)),
  };

  /** `koffi` is the path of that package. */
  constructor(
    koffi: string,
    private readonly memcpy: Memcpy,
  ) {
    if (usableCores() < 2) return;
    const worker = new Worker(SOURCE, { eval: true, execArgv: [], workerData: { koffi, ...this.shared } });
    worker.on('error', () => {}).unref();
  }

  /** Copies the listed rows, counted from the address `from`, to the address `to`. */
  gather(to: number, from: number, rows: Int32Array, width: number): void {
    const { counts, job } = this.shared;
    for (let at = 0; at < rows.length; at += JOB_ROWS) {
      const part = rows.subarray(at, at + JOB_ROWS);
      const chunks = Math.ceil(part.length / CHUNK_ROWS);
      this.shared.rows.set(part);
      job.set([to + at * width, from, width, part.length]);
      Atomics.store(counts, UNFINISHED, chunks);
      Atomics.store(counts, UNTAKEN, chunks);
      Atomics.notify(counts, UNTAKEN);
      takeChunks(this.shared, this.memcpy);
      for (let spins = 0, left: number; (left = Atomics.load(counts, UNFINISHED)) > 0; spins++)
        if (spins > 10_000) Atomics.wait(counts, UNFINISHED, left);
    }
  }
}
