import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Usage } from './run-command.js';

export const FLIGHTS = fileURLToPath(
  new URL('../../../../node_modules/vega-datasets/data/flights-3m.parquet', import.meta.url),
);

/** Runs the command in a process of its own, and times it from start to exit. */
export function tensorweave(...argv: string[]): Usage & { seconds: number } {
  const script = fileURLToPath(new URL('run-command.js', import.meta.url));
  const start = performance.now();
  const output = execFileSync(process.execPath, [script, ...argv], { encoding: 'utf8', stdio: 'pipe' });
  return { ...(JSON.parse(output) as Usage), seconds: (performance.now() - start) / 1000 };
}

/** Gives `work` the paths of a folder that is removed afterwards. */
export async function inScratch<T>(work: (path: (name: string) => string) => T | Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'tensorweave-bench-'));
  try {
    return await work((name) => join(folder, name));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
