// Starts the conformance suites' own runners, and reads their counts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { constants, setPriority } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './root.js';

const SUITES = join(ROOT, 'tools/conformance');

export interface SuiteRun {
  readonly name: string;
  readonly passed: number;
  readonly failed: number;
  readonly output: string;
}

async function runSuite(suite: string, args: readonly string[]): Promise<SuiteRun> {
  const argv = [join(SUITES, suite, 'run.mjs'), ...args];
  const child = spawn(process.execPath, argv, { cwd: ROOT, stdio: ['ignore', 'pipe', 'pipe'] });
  // The suites run beside jest, in the time that it leaves idle.
  setPriority(child.pid!, constants.priority.PRIORITY_BELOW_NORMAL);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const [status] = await once(child, 'close');
  const [, passed = 0, failed = 0] = /^(\d+) passed, (\d+) failed$/m.exec(output)?.map(Number) ?? [];
  const name = ['conformance', suite, ...args].join(' ');
  return { name, passed, failed: Math.max(failed, Number(status !== 0 || passed === 0)), output };
}

/** One run for each list of arguments in a suite's `runs.json`, at most `width` at a time. */
export async function runConformance(width: number): Promise<SuiteRun[]> {
  const waiting = readdirSync(SUITES).flatMap((suite) => {
    const list = join(SUITES, suite, 'runs.json');
    const runs: string[][] = existsSync(list) ? JSON.parse(readFileSync(list, 'utf8')) : [];
    return runs.map((args) => [suite, args] as const);
  });
  const done: SuiteRun[] = [];
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (let next; (next = waiting.shift());) done.push(await runSuite(...next));
    }),
  );
  return done;
}
