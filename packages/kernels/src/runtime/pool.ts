import type { MessagePort } from 'node:worker_threads';
import { KernelError } from '@tensorweave/host/internal';
import { isIsolatedWorker, workerThreads } from './features.js';
import { getHeap } from './heap.js';
import {
  ARGUMENTS,
  FAILED,
  KERNEL,
  MODULE,
  SPINS,
  TASKS,
  UNCLAIMED,
  UNFINISHED,
  WAKE,
  WEB_WORKER_SOURCE,
  WORKER_SOURCE,
} from './protocol.js';

export const MAX_THREADS = 256;

/** What a worker needs to run a module's kernels. */
export interface WorkerModule {
  readonly id: number;
  readonly module: WebAssembly.Module;
  readonly names: readonly string[];
}

export interface Job {
  workerModule: WorkerModule;
  name: string;
  run: (...args: number[]) => void;
  tasks: number;
  args: readonly number[];
  threads: number;
  meanwhile?: () => void;
}

interface Port {
  postMessage(message: unknown): void;
}

/** It starts once the caller's event loop has had a turn. If the page's policy forbids it, the caller does every task. */
function startWebWorker(start: object): Port {
  try {
    const worker = new Worker(URL.createObjectURL(new Blob([WEB_WORKER_SOURCE], { type: 'text/javascript' })));
    worker.onerror = (event) => event.preventDefault();
    worker.postMessage(start);
    return worker;
  } catch {
    return { postMessage() {} };
  }
}

/** Workers that take tasks beside the calling thread. They start on first need and never keep the process alive. */
export class Pool {
  /** Whether a job is under way, as it is during its `meanwhile`. */
  busy = false;
  private readonly control = new Int32Array(new SharedArrayBuffer(4 * (WAKE + MAX_THREADS)));
  private readonly ports: Port[] = [];
  private readonly sent = new Set<WorkerModule>();
  private crash: unknown;

  /** Returns when every task has ended. The caller takes tasks too, so a worker that is still starting delays nothing. */
  run(job: Job): void {
    this.offer(job);
    this.busy = true;
    try {
      job.meanwhile?.();
    } finally {
      this.busy = false;
      this.finish(job);
    }
  }

  forget(workerModule: WorkerModule): void {
    if (this.sent.delete(workerModule)) for (const port of this.ports) port.postMessage({ id: workerModule.id });
  }

  private offer({ workerModule, name, tasks, args, threads }: Job): void {
    const { control } = this;
    this.throwIfCrashed();
    while (this.ports.length < threads - 1) this.startWorker();
    if (!this.sent.has(workerModule)) for (const port of this.ports) port.postMessage(workerModule);
    this.sent.add(workerModule);

    control[MODULE] = workerModule.id;
    control[KERNEL] = workerModule.names.indexOf(name);
    control[TASKS] = control[UNFINISHED] = tasks;
    control.set(args, ARGUMENTS);
    Atomics.store(control, UNCLAIMED, tasks);
    for (let worker = 0; worker < threads - 1; worker++) {
      Atomics.add(control, WAKE + worker, 1);
      Atomics.notify(control, WAKE + worker);
    }
  }

  private finish({ name, run, tasks, args }: Job): void {
    const { control } = this;
    const errors: unknown[] = [];
    for (let left; (left = Atomics.load(control, UNCLAIMED)) > 0;) {
      if (Atomics.compareExchange(control, UNCLAIMED, left, left - 1) !== left) continue;
      try {
        run(tasks - left, ...args);
      } catch (error) {
        errors.push(error);
      }
      Atomics.sub(control, UNFINISHED, 1);
    }
    for (let spin = 0, left; (left = Atomics.load(control, UNFINISHED)) > 0; spin++) {
      if (spin > SPINS) Atomics.wait(control, UNFINISHED, left);
    }

    if (Atomics.exchange(control, FAILED, 0)) errors.unshift(...this.workerErrors());
    if (errors.length > 0) throw new KernelError(`Kernel "${name}" failed: ${errors[0]}`, { cause: errors[0] });
  }

  private startWorker(): void {
    const start = { control: this.control, memory: getHeap().memory, index: this.ports.length };
    const port = isIsolatedWorker() ? startWebWorker(start) : this.startNodeWorker(start);
    for (const workerModule of this.sent) port.postMessage(workerModule);
    this.ports.push(port);
  }

  private startNodeWorker(start: object): Port {
    const { MessageChannel, Worker } = workerThreads();
    const { port1, port2: port } = new MessageChannel();
    const workerData = { ...start, port };
    const worker = new Worker(WORKER_SOURCE, { eval: true, execArgv: [], workerData, transferList: [port] });
    worker.on('error', (error) => (this.crash = error)).unref();
    return port1;
  }

  private workerErrors(): string[] {
    if (isIsolatedWorker()) return ['in a worker thread, which wrote the cause to the console'];
    const messages: string[] = [];
    for (const port of this.ports as MessagePort[]) {
      for (let next; (next = workerThreads().receiveMessageOnPort(port));)
        messages.push(`in a worker thread, ${next.message}`);
    }
    return messages;
  }

  /** Reports a lost worker once; later jobs are shared among the threads that are left. */
  private throwIfCrashed(): void {
    const { crash } = this;
    this.crash = undefined;
    if (crash)
      throw new KernelError(`A worker thread failed: ${crash}. Pass threads: 1 to do without workers.`, {
        cause: crash,
      });
  }
}
