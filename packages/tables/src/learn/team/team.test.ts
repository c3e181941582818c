import { RandomStream } from '@tensorweave/host';
import { TableModel, type TableFitProgress } from '../../index.js';
import { TableModel as InferenceModel } from '../../inference.js';
import { groupOf } from '../../testing/group.js';
import { mean, QUIET, sum } from '../../testing/shop.js';

const OPTIONS = { ...QUIET, epochs: 6, members: [], relations: false, threads: 1 };
const NAMES = [...'abcdefgh'];

/** Three kinds of row, each with its own values and its own pairs of equal columns. No one tree has all those pairs. */
function rowsOf(count: number, seed: number) {
  const stream = new RandomStream(seed);
  return Array.from({ length: count }, () => {
    const kind = stream.integer(3);
    const drawn = NAMES.map(() => stream.integer(5));
    return Object.fromEntries(NAMES.map((name, i) => [name, `${'xyz'[kind]}${drawn[Math.min(i, i ^ (1 << kind))]}`]));
  });
}

const [ROWS, NEW_ROWS] = [rowsOf(2000, 0), rowsOf(300, 1)];
const sharesOf = ({ circuit }: TableModel) => [...circuit.toOutline().values.get('mixture.weight')!];
const reports: TableFitProgress[] = [];
let model: TableModel;
beforeAll(async () => {
  model = await TableModel.fit(ROWS, { ...OPTIONS, onProgress: (report) => reports.push(report) });
});

test('specialists learn the pairs of each kind of row, which trees of all rows miss', async () => {
  const without = await TableModel.fit(ROWS, { ...OPTIONS, units: model.training.trees[0].units });
  expect(new Set(sharesOf(without)).size).toBe(1);
  expect(sum(sharesOf(model))).toBeCloseTo(1, 5);
  expect(mean(model.score(NEW_ROWS))).toBeGreaterThan(mean(without.score(NEW_ROWS)) + 0.3);
  expect(reports.every(({ fraction }, i) => i === 0 || fraction >= reports[i - 1].fraction)).toBe(true);
});

test('a stored model with a team sums out gaps as enumeration does', async () => {
  const stored = await InferenceModel.fromBytes(model.toBytes(), QUIET);
  const { a, b, ...given } = NEW_ROWS[0];
  const values = stored.columns[0].categories!;
  const densities = values.map((first) => stored.score(values.map((second) => ({ ...given, a: first, b: second }))));
  const byFirst = densities.map((logs) => sum([...logs].map(Math.exp)));
  expect(stored.score(given)[0]).toBeCloseTo(Math.log(sum(byFirst)), 3);
  expect(stored.probability({ a }, { given })).toBeCloseTo(byFirst[values.indexOf(a)] / sum(byFirst), 3);
  expect(stored.score({ a, b })).toEqual(model.score({ a, b }));
});

test('a team that adds nothing is left out', async () => {
  const stream = new RandomStream(2);
  const rows = ROWS.map(() => Object.fromEntries(NAMES.map((name) => [name, 'pq'[stream.integer(2)]])));
  expect(new Set(sharesOf(await TableModel.fit(rows, OPTIONS))).size).toBe(1);
});

test('a shared fit and a stream have a team too', async () => {
  const ranks = await Promise.all(groupOf(2).map((group) => TableModel.fit(ROWS, { ...OPTIONS, group })));
  expect(ranks[1].score(NEW_ROWS)).toEqual(ranks[0].score(NEW_ROWS));
  expect(mean(ranks[0].score(NEW_ROWS))).toBeCloseTo(mean(model.score(NEW_ROWS)), 1);
  const streamed = await TableModel.fit(() => [ROWS.slice(0, 700), ROWS.slice(700)], OPTIONS);
  expect(sharesOf(streamed)).toEqual(sharesOf(model));
});
