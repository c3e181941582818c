import { fileURLToPath } from 'node:url';
import { TableModel } from '@tensorweave/tables';
import { readTable } from '@tensorweave/io/tables';
import { recoverHidden, splitRows } from '#examples/demo/holdout.js';

export const PENGUINS_TARGET = 0.6;

/** With a fifth of the rows held out and 15% of their cells hidden: by number column, RMSE over that of its mean. */
export async function penguinRatios(seed: number): Promise<Map<string, number>> {
  const table = await readTable(fileURLToPath(new URL('../../../../examples/demo/data/penguins.csv', import.meta.url)));
  const { train, test } = splitRows(table, Math.round(table.numRows / 5), seed);
  const model = await TableModel.fit(train, { onNotice: () => {} });
  const numbers = recoverHidden(model, train, test, 20, seed).filter(({ numeric }) => numeric);
  model.dispose();
  return new Map(numbers.map(({ column, model, baseline }) => [column, model / baseline]));
}
