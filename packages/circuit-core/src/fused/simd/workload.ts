// Work is counted in multiply-adds, of which a core does ten thousand a microsecond, or natively up to ten times that.
import { activeTarget } from '@tensorweave/kernels';

/** Less than this is over before another thread has woken. */
const WORTH_SHARING = { wasm: 400_000, native: 4_000_000 };
/** A thread that learns from a share of the rows has its own sums to collect, and fetches the weights anew each step. */
const WORTH_OWN_SUMS = { wasm: 0, native: 30_000_000 };
/** Starting a worker takes milliseconds, so a model that has done less than this does without. */
const WORTH_STARTING = { wasm: 100_000_000, native: 0 };

export const worthOwnSums = (work: number): boolean => work >= WORTH_OWN_SUMS[activeTarget().name];

/** Decides how many threads each job of a model gets. Results never depend on it. */
export class Workload {
  private done = 0;

  constructor(readonly threads: number) {}

  threadsFor(work: number): number {
    this.done += work;
    const { name } = activeTarget();
    return work >= WORTH_SHARING[name] && this.done >= WORTH_STARTING[name] ? this.threads : 1;
  }

  /** Cuts `items` into runs of like cost, enough of them to even out among the threads. */
  share<T>(items: readonly T[], cost: (item: T) => number): T[][] {
    const limit = items.reduce((total, item) => total + cost(item), 0) / (8 * this.threads);
    const runs: T[][] = [];
    let filled = Infinity;
    for (const item of items) {
      if (filled > limit) {
        runs.push([]);
        filled = 0;
      }
      runs[runs.length - 1].push(item);
      filled += cost(item);
    }
    return runs;
  }
}
