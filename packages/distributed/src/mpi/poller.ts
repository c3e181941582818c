import { setImmediate, setTimeout } from 'node:timers/promises';
import { showSeconds } from '../checks.js';
import { GroupError } from './errors.js';
import { STATUS, type Argument, type FunctionName, type Mpi } from './library.js';

/** The most milliseconds of polling between two turns of the event loop. */
const BURST = 1;
/** After this many milliseconds in which no wait began or ended, polling sleeps unless data is on its way. */
const PATIENCE = 20;

/** Polling naps this long after as long without a result, since the awaited rank may need this very core. */
const NAP = 0.05;
const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));

export interface Waiting {
  /** Completes "waited 10 s for …". */
  what: string;
  /** Data moves only while MPI is polled, so a transfer never sleeps. */
  isTransfer?: boolean;
  timeout?: number;
}

interface Wait extends Waiting {
  deadline: number;
  isDone(): boolean;
  resolve(): void;
  reject(error: unknown): void;
}

/** Waits for MPI's non-blocking calls, and lets the event loop turn meanwhile. */
export class Poller {
  /** Set by a time-out or an error of MPI, after which the ranks cannot get back in step. */
  failure: Error | undefined;
  private readonly waits = new Set<Wait>();
  /** Buffers that MPI may still write to, and that the garbage collector must therefore leave. */
  private readonly lent = new Set<Argument[]>();
  private readonly flag = new Int32Array(1);
  private readonly status = new Int32Array(STATUS.words);
  private isRunning = false;
  private turnedAt = 0;
  private activeAt = 0;
  private nappedAt = 0;

  constructor(
    private readonly mpi: Mpi,
    private readonly timeout: number,
  ) {}

  /** Starts a call whose last argument is a request, and gives the test of whether it is complete. */
  start(name: FunctionName, ...args: Argument[]): () => boolean {
    if (this.failure) throw this.failure;
    const request = new Int32Array(1);
    this.mpi.call(name, ...args, request);
    this.lent.add(args);
    return () => {
      this.mpi.call('Test', request, this.flag, this.status);
      if (this.flag[0]) this.lent.delete(args);
      return this.flag[0] !== 0;
    };
  }

  until(isDone: () => boolean, waiting: Waiting): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      const { timeout = this.timeout } = waiting;
      this.activeAt = performance.now();
      this.waits.add({ ...waiting, timeout, deadline: this.activeAt + timeout, isDone, resolve, reject });
      if (!this.isRunning) void this.run();
    });
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    try {
      // The caller may have more to start, or work of its own to do first.
      await undefined;
      while (this.waits.size > 0) {
        const now = performance.now();
        const isIdle = now - this.activeAt > PATIENCE && ![...this.waits].some((wait) => wait.isTransfer);
        if (isIdle || now - this.turnedAt > BURST) {
          await (isIdle ? setTimeout(1) : setImmediate());
          this.turnedAt = performance.now();
        }
        if (this.poll()) {
          if (this.waits.size > 0) await undefined;
        } else if (!isIdle && now - Math.max(this.activeAt, this.nappedAt) > NAP) {
          Atomics.wait(NEVER_SET, 0, 0, NAP);
          this.nappedAt = performance.now();
        }
      }
    } catch (error) {
      this.failure = error as Error;
      for (const { reject } of this.waits) reject(error);
      this.waits.clear();
    }
    this.isRunning = false;
  }

  /** Whether some wait ended. */
  private poll(): boolean {
    const [before, now] = [this.waits.size, performance.now()];
    for (const wait of this.waits) {
      if (wait.isDone()) {
        this.waits.delete(wait);
        this.activeAt = now;
        wait.resolve();
      } else if (now > wait.deadline) {
        throw new GroupError(
          `This rank waited ${showSeconds(wait.timeout!)} for ${wait.what}. ` +
            'Another is stuck, or waits for something else. If it is only slow, raise the option "timeout".',
        );
      }
    }
    return this.waits.size < before;
  }
}
