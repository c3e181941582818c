import assert from 'node:assert/strict';
import type { Browser } from 'playwright-core';
import { ROOT } from '../../testing/root.js';
import { bundle, serve } from '../site.js';

/** While the caller waits in `meanwhile`, only another thread can mark a task. Each round has a module that it lacks. */
const WORKER = `
import { getHeap, I32, kernel, KernelModule } from '@tensorweave/kernels';

const heap = getHeap();
function isHelped(round, milliseconds) {
  const mark = kernel({ task: I32, at: I32 }, ({ task, at }) => task.add(round).store(at.add(task.mul(4))));
  const at = heap.allocate(round * 2 ** 20); // which grows the memory
  const read = (task) => Atomics.load(heap.i32, at / 4 + task);
  let helped = false;
  const meanwhile = () => {
    for (const end = Date.now() + milliseconds; !helped && Date.now() < end; ) helped = read(0) === round;
  };
  new KernelModule({ mark }).parallel('mark', 4, { args: [at], threads: 2, meanwhile });
  if ([0, 1, 2, 3].some((task) => read(task) !== round + task)) throw new Error('A task was not done.');
  return helped;
}

onmessage = async () => {
  for (let tries = 0; !isHelped(1, 50) && crossOriginIsolated && tries < 300; tries++)
    await new Promise((resolve) => setTimeout(resolve, 100));
  postMessage([2, 3].map((round) => isHelped(round, crossOriginIsolated ? 20_000 : 50)));
};`;

/** Other threads take a worker's tasks if the page is isolated, and the worker does them all if not. */
export async function checkThreads(browser: Browser): Promise<void> {
  const site = await bundle({ stdin: { contents: WORKER, resolveDir: ROOT } });
  for (const isolated of [true, false]) {
    const { url, server } = await serve(site.set('/index.html', '<!doctype html>'), { isolated });
    await using page = await browser.newPage();
    await page.goto(url);
    const helped = await page
      .evaluate(() => {
        const worker = new Worker('stdin.js', { type: 'module' });
        worker.postMessage('');
        return new Promise((resolve) => {
          worker.onmessage = ({ data }) => resolve(data);
          worker.onerror = ({ message }) => resolve(message);
        });
      })
      .finally(() => server.close());
    assert.deepEqual(helped, [isolated, isolated]);
  }
}
