import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Table } from '@tensorweave/host';
import type { TableModel } from '@tensorweave/tables';
import { DEBD_NAMES, fitDebd, TARGETS } from './debd.js';

/** The probability of every row of 0 and 1 together. A good score means nothing unless this is 1. */
function totalProbability(model: TableModel): number {
  const rows = new Float64Array(2 ** model.columns.length);
  const all = new Table(model.columns.map(({ name }, bit) => [name, rows.map((_, row) => (row >> bit) & 1)] as const));
  return model.score(all).reduce((sum, score) => sum + Math.exp(score), 0);
}

for (const name of DEBD_NAMES) {
  test(`${name}: the test log-likelihood is at least ${TARGETS[name].normal}`, async (t) => {
    const { model, test: score } = await fitDebd(name);
    t.diagnostic(`It is ${score}.`);
    assert(score >= TARGETS[name].normal);
    if (name === 'nltcs') assert(Math.abs(totalProbability(model) - 1) < 1e-4, 'The probabilities do not add up to 1.');
  });
}
