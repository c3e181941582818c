import { InputError, usableCores } from '@tensorweave/host/internal';
import type { Piscina } from 'piscina';
import { checkInteger, checkOptions } from '../checks.js';
import type { PackedChunk } from './chunks.js';

export interface Task {
  readonly module: string;
  readonly name: string;
  readonly args: unknown;
  readonly backend: string | undefined;
  readonly chunk: PackedChunk;
}

// Through dist, so that it is also found when this file runs from the source.
const WORKER = new URL('../../dist/workers/worker.js', import.meta.url).href;

async function startThreads(count: number): Promise<Piscina> {
  const { Piscina } = (await import('piscina')).default;
  // Threads inherit Node's flags, and cannot load a file under this one.
  const execArgv = process.execArgv.some((flag) => flag.startsWith('--input-type')) ? [] : undefined;
  const threads = new Piscina({
    filename: WORKER,
    minThreads: count,
    maxThreads: count,
    atomics: 'disabled',
    execArgv,
  });
  // A thread that dies with no chunk in hand is replaced, and no call has lost anything.
  return threads.on('error', () => {});
}

export const RUN = Symbol('run');

/** Threads that several calls of `map` share, so that they start, and import tfjs and your module, only once. */
export class WorkerPool {
  readonly workers: number;
  #threads: Promise<Piscina> | undefined;
  #isClosed = false;

  /** `workers` is the number of cores by default. They start with the first chunk, and when idle keep no process alive. */
  constructor(options: { workers?: number } = {}) {
    checkOptions('WorkerPool', options, ['workers']);
    this.workers = checkInteger('workers', options.workers ?? usableCores(), 1, 1024);
  }

  /** @internal An abort stops the thread that has the task. */
  async [RUN](task: Task, signal: AbortSignal): Promise<Uint8Array | undefined> {
    if (this.#isClosed) throw new InputError('The pool is closed. Make a new one.');
    const threads = await (this.#threads ??= startThreads(this.workers));
    const transferList = [task.chunk.message.buffer as ArrayBuffer];
    const buffer: ArrayBuffer | undefined = await threads.run(task, { signal, transferList });
    return buffer && new Uint8Array(buffer);
  }

  /** Stops the threads. Calls that are still running reject. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#threads)?.destroy();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
