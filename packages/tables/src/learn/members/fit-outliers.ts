import { RandomStream, type Seed } from '@tensorweave/host';
import { calibrate } from '../../queries/calibration.js';
import { OutlierScorer, type OutlierSpec, type SketchSpec } from '../../queries/outliers.js';
import type { ColumnSet } from '../../relations/link.js';
import type { ValueRows } from '../../relations/relations.js';
import { packComponents } from '../../structures/components.js';
import { firstRows } from '../row-sample.js';
import { ColumnGroups } from './column-groups.js';
import { Moments, pooledCovariance, standardGaussian } from './moments.js';

const SKETCH = { count: 24, rows: 64, columns: 32, components: 4 };
/** In squared standard deviations. Less than this sets no row apart. */
const BLUR = 0.3;
const ADDED_ROWS = { tables: 4, covariance: 3 };
const CALIBRATION = { rows: 1000, work: 2e5 };

export function fitOutliers(set: ColumnSet, sample: ValueRows, seed: Seed): OutlierSpec {
  const stream = new RandomStream(seed);
  const { rows } = sample.codes;
  const order = new Int32Array(rows).map((_, row) => row);
  const width = Math.min(SKETCH.columns, set.columns.length);
  // The columns are dealt out in turn, so that each is in as many sketches as any other.
  let deck: number[] = [];
  const sketches = Array.from({ length: Math.max(SKETCH.count, Math.ceil((2 * set.columns.length) / width)) }, () => {
    if (deck.length < width) deck = [...deck, ...stream.shuffle([...set.columns.keys()])];
    const chosen = [...new Set(deck.splice(0, width))].sort((a, b) => a - b).map((column) => set.columns[column]);
    const seen = stream.shuffle(order).slice(0, Math.min(SKETCH.rows, Math.ceil(rows / 2)));
    return sketch(new ColumnGroups(set, chosen, sample), [...seen]);
  });
  const judged = firstRows(sample, Math.min(CALIBRATION.rows, Math.ceil(CALIBRATION.work / sketches.length)));
  const { raws } = new OutlierScorer(set, { sketches, calibration: [] }).score(judged, 0);
  return { sketches, calibration: calibrate(raws) };
}

function sketch(groups: ColumnGroups, rows: readonly number[]): SketchSpec {
  const { numbers, categories } = groups;
  const guide = standardGaussian(numbers.length);
  const clusters = cluster(
    rows.map((row) => ({ row, place: groups.pointOf(row).values.map((x) => x || 0), codes: groups.codesOf(row) })),
  );
  const moments = clusters.map((members) => {
    const own = new Moments(numbers.length);
    for (const row of members) own.add(groups.pointOf(row), 1, guide);
    return own;
  });
  const pooled = pooledCovariance(moments);
  const components = clusters.map((members, k) => [
    [members.length / rows.length],
    moments[k].mean(),
    moments[k].factor(pooled, ADDED_ROWS.covariance, BLUR),
    groups.tablesOf(members).probabilities(ADDED_ROWS.tables),
  ]);
  return { numbers, categories, data: packComponents(components) };
}

interface Item {
  readonly row: number;
  readonly place: Float64Array;
  readonly codes: readonly number[];
}

/** A few rounds of k-means, in which a category that differs counts as a distance of 1. */
function cluster(items: readonly Item[]): number[][] {
  let clusters = items.slice(0, SKETCH.components).map((item) => [item]);
  for (let round = 0; round < 4; round++) {
    const distances = clusters.map((members) => {
      const mean = members[0].place.map(
        (_, axis) => members.reduce((sum, { place }) => sum + place[axis], 0) / members.length,
      );
      const shares = members[0].codes.map(() => new Map<number, number>());
      for (const { codes } of members)
        codes.forEach((code, i) => shares[i].set(code, (shares[i].get(code) ?? 0) + 1 / members.length));
      return items.map(
        ({ place, codes }) =>
          place.reduce((sum, value, axis) => sum + (value - mean[axis]) ** 2, 0) +
          codes.reduce((sum, code, i) => sum + 1 - (shares[i].get(code) ?? 0), 0),
      );
    });
    const nearest = items.map((_, i) =>
      distances.reduce((best, own, k) => (own[i] < distances[best][i] ? k : best), 0),
    );
    clusters = clusters.map((_, k) => items.filter((_, i) => nearest[i] === k)).filter(({ length }) => length > 0);
  }
  return clusters.map((members) => members.map(({ row }) => row));
}
