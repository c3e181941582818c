import type { Section } from './harness.js';
import { DEBD_NAMES, describeTrees, fitDebd, hasDebd, TARGETS } from './tables/debd.js';

export default async function tableEffort(): Promise<Section[]> {
  if (!hasDebd()) return [];
  const rows: Section['rows'] = [];
  for (const set of DEBD_NAMES) {
    const [normal, high] = [await fitDebd(set, { threads: 1 }), await fitDebd(set, { threads: 1, effort: 'high' })];
    rows.push({
      set,
      normal: normal.test.toFixed(3),
      high: high.test.toFixed(3),
      target: TARGETS[set].high.toFixed(2),
      'trees × units': describeTrees(high.model),
      seconds: high.seconds,
      'times the wait': high.seconds / normal.seconds,
    });
    for (const { model } of [normal, high]) model.dispose();
  }
  return [{ title: 'DEBD: mean test log-likelihood with high effort, on one thread', rows }];
}
