import { proxy } from 'comlink';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { OnProgress } from '../job/slices.js';
import { problemOf } from '../wording.js';

export interface Work<T> {
  /** The last one, while the next is under way. */
  readonly value?: T;
  readonly problem?: string;
  readonly busy: boolean;
  readonly fraction?: number;
}

type Task<T> = (onProgress: OnProgress) => Promise<T>;

/** Runs one task at a time. Of those that are asked for meanwhile only the last runs, so typing builds no queue. */
export function useWork<T>(): [Work<T>, (task: Task<T>) => void] {
  const [work, setWork] = useState<Work<T>>({ busy: false });
  const queue = useRef<{ next?: Task<T>; running?: boolean }>({}).current;
  async function run(task: Task<T>): Promise<void> {
    queue.next = task;
    if (queue.running) return;
    queue.running = true;
    for (let current; (current = queue.next);) {
      queue.next = undefined;
      setWork(({ value }) => ({ value, busy: true }));
      const onProgress = proxy((fraction?: number) => setWork((now) => (now.busy ? { ...now, fraction } : now)));
      await current(onProgress).then(
        (value) => setWork({ value, busy: false }),
        (error) => setWork(({ value }) => ({ value, problem: problemOf(error), busy: false })),
      );
    }
    queue.running = false;
  }
  return [work, run];
}

/** The answer of a task that runs again when `inputs` change. */
export function useAnswer<T>(task: Task<T>, inputs: readonly unknown[]): Work<T> {
  const [work, run] = useWork<T>();
  useEffect(() => void run(task), inputs);
  return work;
}
