// npm test [-- unit | conformance | docs [PAGE]]
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { conformanceChecks } from './conformance.js';
import { type Check, mapConcurrently, ROOT, type Tally } from './tally.js';

const [part, page] = process.argv.slice(2);
const width = Math.min(availableParallelism(), 8);

function unitTests(...only: string[]): Tally {
  const summary = join(ROOT, 'out/jest.json');
  mkdirSync(join(ROOT, 'out'), { recursive: true });
  rmSync(summary, { force: true });
  const args = ['node_modules/jest/bin/jest.js', `--maxWorkers=${width}`, '--json', `--outputFile=${summary}`];
  const { status } = spawnSync(process.execPath, [...args, ...only], { cwd: ROOT, stdio: 'inherit' });
  const { numPassedTests, numFailedTests, numPendingTests } = JSON.parse(readFileSync(summary, 'utf8'));
  const failed = Math.max(numFailedTests, status === 0 ? 0 : 1);
  return { name: 'unit tests', passed: numPassedTests, failed, skipped: numPendingTests, report: '' };
}

function announce(tally: Tally): Tally {
  console.log(tally.failed ? `FAIL ${tally.name}\n${tally.report}` : `PASS ${tally.name} (${tally.passed})`);
  return tally;
}

const wanted = (name: string): boolean => !part || part === name;
const tallies = wanted('unit') ? [announce(unitTests())] : [];
if (part === 'docs') tallies.push(announce(unitTests('tools/docs', ...(page ? ['-t', page.replace(/\W/g, '.')] : []))));
const checks: Check[] = wanted('conformance') ? conformanceChecks() : [];
tallies.push(...(await mapConcurrently(checks, width, async (check) => announce(await check()))));

const total = (key: 'passed' | 'failed' | 'skipped'): number => tallies.reduce((n, tally) => n + (tally[key] ?? 0), 0);
console.log(
  `${total('passed')} passed, ${total('failed')} failed${total('skipped') ? `, ${total('skipped')} skipped` : ''}`,
);
process.exitCode = total('failed') > 0 || total('passed') === 0 ? 1 : 0;
