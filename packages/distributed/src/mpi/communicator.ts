import { InputTypeError } from '@tensorweave/host/internal';
import { Job, type GroupOptions } from './job.js';

/**
 * The processes of an MPI job, and what they can do together without tensors. It is a `group` for `TableModel.fit`.
 * Every rank must make the same collective calls in the same order; if they do not, each gets a `GroupError`.
 */
export class Communicator {
  /** This process, from 0 to `size` − 1. */
  readonly rank: number;
  readonly size: number;

  protected constructor(protected readonly job: Job) {
    this.rank = job.rank;
    this.size = job.size;
  }

  /** Joins the job that `mpiexec` started. Without `mpiexec` the group has one rank. */
  static async init(options: GroupOptions = {}): Promise<Communicator> {
    return new Communicator(await Job.join(options));
  }

  /** Resolves once every rank has called it. */
  barrier(): Promise<void> {
    return this.job.together('barrier', () => ({ run() {} }));
  }

  /** Rejects on every rank, and names the first difference, unless all give the same values. */
  assertSame(values: Readonly<Record<string, string | number | boolean>>): Promise<void> {
    return this.job.together('assertSame', () => ({
      facts: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)])),
      run() {},
    }));
  }

  /** Overwrites `values` with the entrywise sum over the ranks, and resolves to it. */
  sum(values: Float64Array): Promise<Float64Array> {
    return this.job.together('sum', () => {
      if (!(values instanceof Float64Array)) throw new InputTypeError('sum takes a Float64Array.');
      let [read, written] = [0, 0];
      const fill = (segment: Float64Array): void => segment.set(values.subarray(read, (read += segment.length)));
      const drain = (segment: Float64Array): void => values.set(segment, (written += segment.length) - segment.length);
      return {
        facts: { 'the length': String(values.length) },
        run: (collectives) =>
          collectives.reduce({ dtype: 'float64', length: values.length, fill, drain }, 'sum').then(() => values),
      };
    });
  }

  /** Makes the next collective call of every other rank reject with this error's message, and rejects with the error. */
  fail(error: unknown): Promise<never> {
    return this.job.together('fail', () => {
      throw error;
    });
  }

  /** Waits for every rank to close, and leaves the job. A program that ends by itself need not call it. */
  close(): Promise<void> {
    return this.job.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
