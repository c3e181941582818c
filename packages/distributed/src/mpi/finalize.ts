// Over TCP, MPI_Finalize of MPICH 4.0 deadlocks if one rank enters it while another still polls: the first gets its
// connections confirmed and goes deaf, and the second then waits for that confirmation in vain. So the ranks first
// tell each other that they have stopped polling, through the launcher's name service, which does not poll.
import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Collectives } from './collectives.js';
import { NO_INFO, type Mpi } from './library.js';

/** The milliseconds after which a rank stops waiting, in case another needs it to poll. MPI_Finalize does that. */
const PATIENCE = 30_000;
const MOST_PORT_BYTES = 1024;

const cString = (text: string): Buffer => Buffer.from(`${text}\0`);

function succeeds(call: () => void): boolean {
  try {
    call();
    return true;
  } catch {
    return false;
  }
}

async function awaitSilence(mpi: Mpi, collectives: Collectives): Promise<void> {
  const { rank, size } = collectives;
  // Jobs may share a name server.
  const job = await collectives.broadcast(rank === 0 ? Buffer.from(randomUUID()) : undefined, 0);
  const nameOf = (stage: number | 'all'): Buffer => cString(`${Buffer.from(job).toString()}-${stage}`);
  const announce = (stage: number | 'all'): boolean =>
    succeeds(() => mpi.call('Publish_name', nameOf(stage), NO_INFO, cString('silent')));
  const deadline = performance.now() + PATIENCE;
  const port = Buffer.alloc(MOST_PORT_BYTES);
  const awaitNews = async (stage: number | 'all'): Promise<void> => {
    const isKnown = (): boolean => succeeds(() => mpi.call('Lookup_name', nameOf(stage), NO_INFO, port));
    for (let pause = 1; !isKnown() && performance.now() < deadline; pause = Math.min(2 * pause, 100)) {
      await setTimeout(pause);
    }
  };
  // Not every launcher has a name service.
  if (!announce(rank)) return;
  if (rank > 0) return awaitNews('all');
  for (let other = 1; other < size; other++) await awaitNews(other);
  announce('all');
}

/** Ends MPI in this process. Every rank calls it, with nothing left on its way. */
export async function finalize(mpi: Mpi, collectives: Collectives): Promise<void> {
  if (collectives.size > 1) await awaitSilence(mpi, collectives);
  mpi.call('Finalize');
}
