// The part of the table benchmarks that is quick enough for CI. It times nothing.
import type { TableModel } from '@tensorweave/tables';
import { Table } from '@tensorweave/host';
import { mean } from '#examples/lib/mean.js';
import { DEBD_NAMES, fitDebd, hasDebd, TARGETS } from './debd.js';
import { penguinRatios, PENGUINS_TARGET } from './penguins.js';

const tally = { passed: 0, failed: 0 };

function check(what: string, value: number, holds: boolean): void {
  console.log(`${holds ? 'ok' : 'FAILED'}: ${what}: ${value.toFixed(5)}`);
  tally[holds ? 'passed' : 'failed']++;
}

/** The probability of every row of 0 and 1 together. A good score means nothing unless this is 1. */
function totalProbability(model: TableModel): number {
  const rows = new Float64Array(2 ** model.columns.length);
  const all = new Table(model.columns.map(({ name }, bit) => [name, rows.map((_, row) => (row >> bit) & 1)] as const));
  return model.score(all).reduce((sum, score) => sum + Math.exp(score), 0);
}

const ratio = mean([...(await penguinRatios(0)).values()]);
check(`penguins, RMSE over that of the mean is at most ${PENGUINS_TARGET}`, ratio, ratio <= PENGUINS_TARGET);

for (const name of hasDebd() ? DEBD_NAMES : []) {
  const { model, test } = await fitDebd(name);
  check(`${name}, test log-likelihood is at least ${TARGETS[name].normal}`, test, test >= TARGETS[name].normal);
  if (name !== 'nltcs') continue;
  const total = totalProbability(model);
  check('nltcs, all 65,536 rows have probability 1', total, Math.abs(total - 1) < 1e-4);
}

console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exitCode = Number(tally.failed > 0);
