import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '#examples/lib/mean.js';
import { penguinRatios, PENGUINS_TARGET } from './penguins.js';

test(`penguins: the RMSE over that of the mean is at most ${PENGUINS_TARGET}`, async (t) => {
  const ratio = mean([...(await penguinRatios(0)).values()]);
  t.diagnostic(`It is ${ratio}.`);
  assert(ratio <= PENGUINS_TARGET);
});
