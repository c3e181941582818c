import { wrap, type Remote } from 'comlink';
import type { Session } from './job/session.js';

export type Api = Remote<Session>;

export interface RunningSession {
  readonly api: Api;
  /** Rejects if the worker cannot start, or dies. */
  readonly failure: Promise<never>;
  stop(): void;
}

// A worker from a blob inherits the page's content security policy. One from a file would not, on a static host.
const source = `import ${JSON.stringify(new URL('worker.js', import.meta.url))};`;
const script = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));

/** Each fit has a worker of its own, so that stopping it is instant and leaves the last result alone. */
export function startSession(): RunningSession {
  const worker = new Worker(script, { type: 'module' });
  const failure = new Promise<never>((_, reject) => {
    worker.onerror = ({ message = 'its script did not load' }) =>
      reject(new Error(`The page's worker failed: ${message}. Reload the page.`));
  });
  return { api: wrap<Session>(worker), failure, stop: () => worker.terminate() };
}
