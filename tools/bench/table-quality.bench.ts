import { mean } from '#examples/lib/mean.js';
import type { Section } from './harness.js';
import { DEBD_NAMES, describeTrees, fitDebd, hasDebd, TARGETS } from './tables/debd.js';
import { penguinRatios, PENGUINS_TARGET } from './tables/penguins.js';

const SPLITS = 5;

async function penguins(): Promise<Section> {
  const splits: Map<string, number>[] = [];
  for (let seed = 0; seed < SPLITS; seed++) splits.push(await penguinRatios(seed));
  const summary = (column: string, ratios: number[]): Section['rows'][number] => ({
    column,
    mean: mean(ratios),
    least: Math.min(...ratios),
    most: Math.max(...ratios),
  });
  const columns = [...splits[0].keys()];
  const ratiosOf = (some: string[]): number[] => splits.map((split) => mean(some.map((name) => split.get(name)!)));
  return {
    title: `Penguins: RMSE of imputed numbers over that of the column mean, on ${SPLITS} splits (target ${PENGUINS_TARGET})`,
    rows: [...columns.map((name) => summary(name, ratiosOf([name]))), summary('all four', ratiosOf(columns))],
  };
}

export default async function tableQuality(): Promise<Section[]> {
  const sections = [await penguins()];
  if (!hasDebd()) return sections;
  const rows: Section['rows'] = [];
  for (const set of DEBD_NAMES) {
    const { model, test, seconds } = await fitDebd(set);
    const target = TARGETS[set].normal.toFixed(2);
    rows.push({ set, test: test.toFixed(3), target, 'trees × units': describeTrees(model), seconds });
    model.dispose();
  }
  return [...sections, { title: 'DEBD: mean test log-likelihood with the defaults', rows }];
}
