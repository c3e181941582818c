// npm test [-- unit | conformance | docs [PAGE]]: runs jest and the conformance suites, and adds up their counts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { runConformance } from './conformance.js';
import { ROOT } from './root.js';

const [part, page] = process.argv.slice(2);
const width = Math.min(availableParallelism(), 8);

async function runJest(...only: string[]): Promise<{ passed: number; failed: number; skipped: number }> {
  const summary = join(ROOT, 'out/jest.json');
  mkdirSync(join(ROOT, 'out'), { recursive: true });
  rmSync(summary, { force: true });
  const args = ['node_modules/jest/bin/jest.js', `--maxWorkers=${width}`, '--json', `--outputFile=${summary}`, ...only];
  const [status] = await once(spawn(process.execPath, args, { cwd: ROOT, stdio: 'inherit' }), 'close');
  const { numPassedTests, numFailedTests, numPendingTests } = JSON.parse(readFileSync(summary, 'utf8'));
  return { passed: numPassedTests, failed: Math.max(numFailedTests, Number(status !== 0)), skipped: numPendingTests };
}

const only = part === 'docs' ? ['tools/docs', ...(page ? ['-t', page.replace(/\W/g, '.')] : [])] : [];
const [unit, suites] = await Promise.all([
  !part || part === 'unit' || part === 'docs' ? runJest(...only) : { passed: 0, failed: 0, skipped: 0 },
  !part || part === 'conformance' ? runConformance(width) : [],
]);

let { passed, failed } = unit;
for (const run of suites) {
  console.log(run.failed ? `FAIL ${run.name}\n${run.output}` : `PASS ${run.name} (${run.passed})`);
  [passed, failed] = [passed + run.passed, failed + run.failed];
}
console.log(`${passed} passed, ${failed} failed${unit.skipped ? `, ${unit.skipped} skipped` : ''}`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
