import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Check, ROOT, runNode } from './tally.js';

const SUITES = join(ROOT, 'tools/conformance');

/** One check for each list of arguments in a suite's `runs.json`. */
export function conformanceChecks(): Check[] {
  return readdirSync(SUITES).flatMap((suite) => {
    const list = join(SUITES, suite, 'runs.json');
    const runs: string[][] = existsSync(list) ? JSON.parse(readFileSync(list, 'utf8')) : [];
    return runs.map((args) => async () => {
      const { ok, output } = await runNode([join(SUITES, suite, 'run.mjs'), ...args]);
      const [, passed = 0, failed = 0] = /^(\d+) passed, (\d+) failed$/m.exec(output)?.map(Number) ?? [];
      const name = ['conformance', suite, ...args].join(' ');
      return { name, passed, failed: Math.max(failed, ok ? 0 : 1), report: output };
    });
  });
}
