import { InputRangeError, mayStartThreads, UnavailableError } from '@tensorweave/host/internal';
import { assemble } from '../emit/assemble.js';
import type { Kernel } from '../emit/kernel.js';
import { availableThreads, canCompile, isIsolatedWorker } from './features.js';
import { getHeap } from './heap.js';
import { MAX_THREADS, Pool, type WorkerModule } from './pool.js';
import { MAX_ARGUMENTS } from './protocol.js';

export interface ParallelOptions {
  /** Up to eight integers, passed after the task's number. Anything else goes through the heap. */
  args?: readonly number[];
  /** By default one for each core. */
  threads?: number;
  /** Work for the calling thread while the others begin. It must not touch what the tasks do; its own jobs get one thread. */
  meanwhile?: () => void;
}

let pool: Pool | undefined;
let modulesMade = 0;

/** Compiled kernels, bound to the heap. Check `canCompile()` first where the host may forbid WebAssembly. */
export class KernelModule<Name extends string = string> {
  /** Each kernel as a function of its parameters, in the order of its signature, on the calling thread. */
  readonly run: Readonly<Record<Name, (...args: number[]) => void>>;
  private readonly workerModule: WorkerModule;

  constructor(kernels: Readonly<Record<Name, Kernel>>) {
    if (!canCompile())
      throw new UnavailableError('This runtime cannot compile WebAssembly SIMD. Check canCompile() first.');
    const { memory, shared } = getHeap();
    const module = new WebAssembly.Module(assemble(kernels, shared));
    this.run = new WebAssembly.Instance(module, { env: { memory } }).exports as typeof this.run;
    this.workerModule = { id: modulesMade++, module, names: Object.keys(kernels) };
  }

  /**
   * Calls `name(task, ...args)` for each task from 0 to `tasks − 1`, on several threads, and returns when all have ended.
   * Tasks start in order, on whichever thread is free, so no two may write the same memory. A task that traps is an error.
   */
  parallel(name: Name, tasks: number, options: ParallelOptions = {}): void {
    const { args = [], threads: wanted = availableThreads(), meanwhile } = options;
    if (args.length > MAX_ARGUMENTS)
      throw new InputRangeError(`A task takes ${MAX_ARGUMENTS} arguments at most. Put the rest in the heap.`);
    const run = this.run[name];
    const threads = getHeap().shared && !pool?.busy ? Math.min(wanted, tasks, MAX_THREADS) : 1;
    if (threads > 1 && (pool || mayStartThreads() || isIsolatedWorker()))
      return (pool ??= new Pool()).run({ workerModule: this.workerModule, name, run, tasks, args, threads, meanwhile });
    meanwhile?.();
    for (let task = 0; task < tasks; task++) run(task, ...args);
  }

  /** Lets the workers drop their copies. Only programs that compile modules without end need it. */
  dispose(): void {
    pool?.forget(this.workerModule);
  }
}

type CallListener = (callee: Kernel, args: readonly number[]) => void;
const listeners = /* @__PURE__ */ new WeakMap<WebAssembly.Memory, CallListener>();

/** What `compileFor` gives for this memory will tell `listener` of each call, and run nothing. */
export function interceptCompilation(memory: WebAssembly.Memory, listener: CallListener): void {
  listeners.set(memory, listener);
}

/** Compiles kernels that run on the calling thread, in any memory. */
export function compileFor<Name extends string>(
  memory: WebAssembly.Memory,
  kernels: Readonly<Record<Name, Kernel>>,
): KernelModule<Name>['run'] {
  const listener = listeners.get(memory);
  if (listener) {
    const told = Object.entries<Kernel>(kernels).map(([name, each]) => [
      name,
      (...args: number[]) => listener(each, args),
    ]);
    return Object.fromEntries(told);
  }
  const shared = Object.prototype.toString.call(memory.buffer) === '[object SharedArrayBuffer]';
  const module = new WebAssembly.Module(assemble(kernels, shared));
  return new WebAssembly.Instance(module, { env: { memory } }).exports as KernelModule<Name>['run'];
}
