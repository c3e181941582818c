import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** The outcome of one group of checks. `report` explains the failures. */
export interface Tally {
  name: string;
  passed: number;
  failed: number;
  skipped?: number;
  report: string;
}

export type Check = () => Promise<Tally>;

/** Runs Node to the end, and gives all that it printed. */
export function runNode(args: string[], cwd: string = ROOT): Promise<{ ok: boolean; output: string }> {
  return new Promise((resolve, reject) => {
    const child = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'pipe'] });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    child.on('error', reject).on('close', (status) => resolve({ ok: status === 0, output }));
  });
}

/** Calls `work` on every item, at most `width` at a time, and keeps the order of the results. */
export async function mapConcurrently<T, R>(items: T[], width: number, work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const lane = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}
