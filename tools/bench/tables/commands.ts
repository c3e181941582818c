import { execFileSync } from 'node:child_process';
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
