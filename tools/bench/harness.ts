import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** One table of results. A benchmark is a file `NAME.bench.ts` whose default export gives these. */
export interface Section {
  title: string;
  rows: Record<string, string | number | undefined>[];
}

export function median(values: readonly number[]): number {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export function secondsOf(work: () => unknown): number {
  const start = performance.now();
  work();
  return (performance.now() - start) / 1000;
}

/** Median seconds of a call, after one to warm up, over at least three calls and `budget` seconds. */
export function medianSeconds(work: (call: number) => unknown, budget = 1): number {
  work(0);
  const times: number[] = [];
  for (let spent = 0; times.length < 3 || spent < budget; spent += times[times.length - 1]) {
    times.push(secondsOf(() => work(times.length + 1)));
  }
  return median(times);
}

/** The Python that runs the peers, or undefined when the product is timed alone. */
export const PEER_PYTHON = process.env.TENSORWEAVE_PYTHON || undefined;

/** Runs a script of `tools/bench/peers` and parses the JSON on its last line. */
export function runPeer<T = Record<string, number>>(script: string, args: readonly string[] = []): T | undefined {
  if (!PEER_PYTHON) return undefined;
  const path = fileURLToPath(new URL(`../../bench/peers/${script}`, import.meta.url));
  const output = execFileSync(PEER_PYTHON, [path, ...args], { encoding: 'utf8' });
  return JSON.parse(output.trim().split('\n').pop() ?? '') as T;
}
