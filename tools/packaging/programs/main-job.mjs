// The main job, in a project that has installed the root package. The command has fitted penguins.model before.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { readTable, TableModel } from 'tensorweave';
import * as inference from 'tensorweave/circuits/inference';

const fitted = await TableModel.fit(await readTable('penguins.parquet'), { units: 8 });
for (const model of [fitted, await inference.TableModel.fromBytes(readFileSync('penguins.model'))]) {
  // In the table, Torgersen has only Adelies, and Gentoos weigh 5076 g on average.
  assert.equal(model.query('Species', { given: { Island: 'Torgersen' } }).mostProbable, 'Adelie');
  assert(Math.abs(model.impute({ Species: 'Gentoo' })['Body Mass (g)'] - 5076) < 200);
  const [usual, odd] = model.score(['Biscoe', 'Dream'].map((Island) => ({ Species: 'Gentoo', Island })));
  assert(usual > odd + 2);
  assert.equal(model.sample({ count: 5 }).length, 5);
}
