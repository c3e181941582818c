import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RandomStream, Table } from '@tensorweave/host';
import { formatCsv, readTable } from '@tensorweave/io/tables';
import { TableModel } from '@tensorweave/tables/inference';
import { runCommand as tensorweave } from './testing/command.js';

const folder = mkdtempSync(join(tmpdir(), 'tensorweave-questions-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, text: string) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

async function rowsOf(...argv: string[]) {
  const { status, stdout, stderr } = await tensorweave(...argv);
  expect([status, status ? stderr : '']).toEqual([0, '']);
  return (await readTable(file('out.csv', stdout), { header: true })).toRecords() as Record<string, any>[];
}

/** A house has no rent. The name `a>=b` holds an operator, and nothing tells its values. */
function homes(count: number, seed: number) {
  const stream = new RandomStream(seed);
  return Array.from({ length: count }, () => {
    const kind = ['flat', 'house', '<b>hut'][stream.integer(3)];
    const area = Math.round((kind === 'house' ? 140 : 60) + 8 * stream.normal());
    return { kind, area, rent: kind === 'house' ? null : 5 + stream.integer(4), 'a>=b': stream.integer(5) };
  });
}

const csvOf = (rows: object[]) => formatCsv(Table.fromRecords(rows));
const TRAIN = file('train.csv', csvOf(homes(400, 0)));
const MODEL = join(folder, 'homes.model');
let model: TableModel;

beforeAll(async () => {
  await tensorweave('fit', TRAIN, '--out', MODEL, '--target', 'area', '--units=8', '--epochs=8');
  model = await TableModel.fromBytes(readFileSync(MODEL));
});

it('lists the target and the relations', async () => {
  expect((await tensorweave('inspect', MODEL)).stdout).toMatch(
    /target +area[^]*Relations\n.*the gaps of rent depend on/,
  );
});

describe('conditions', () => {
  it('mean what the library does, also where a name holds an operator', async () => {
    const flags = ['a>=b>=2', 'kind=flat', 'kind == house'].flatMap((text) => ['--event', text]);
    const { stdout } = await tensorweave('probability', MODEL, ...flags, '--where', 'area < 140', '--where', 'a>=b!=4');
    const where = { area: { below: 140 }, 'a>=b': { noneOf: [4] } };
    expect(Number(stdout)).toBeCloseTo(
      model.probability({ 'a>=b': { atLeast: 2 }, kind: ['flat', 'house'] }, { where }),
      5,
    );
    expect((await rowsOf('sample', MODEL, '--count', '1', '--given', 'a>=b=3'))[0]['a>=b']).toBe(3);
  });

  it.each([
    [['--where', 'area'], /in quotes/],
    [['--where', 'area>'], /no value for column "area"/],
    [['--where', 'aera>3'], /no column "aera".*"area"/],
    [['--where', 'area>3', '--where', 'area>4'], /"area>" twice/],
    [['--given', 'area>=3'], /use --where/],
  ])('refuse %j', async (flags, message) => {
    expect((await tensorweave('query', MODEL, 'kind', ...flags)).stderr).toMatch(message);
  });

  it('come from a file, with other draws for equal rows', async () => {
    const conditions = file('kinds.csv', 'kind,row\nhouse,x\nhouse,y\nflat,z\n');
    const rows = await rowsOf('sample', MODEL, '--count', '50', '--conditions', conditions, '--gaps');
    expect(rows[51]).toMatchObject({ row_: 2, draw: 2, kind: 'house', row: 'y' });
    const [first, second, third] = [0, 50, 100].map((start) => rows.slice(start, start + 50));
    expect(first.map(({ area }) => area)).not.toEqual(second.map(({ area }) => area));
    expect(first.filter(({ rent, area }) => rent === null && area > 100).length).toBeGreaterThan(44);
    expect(third.filter(({ rent, area }) => rent !== null && area < 100).length).toBeGreaterThan(44);
  });
});

describe('predict', () => {
  it("takes the model's target, which the table need not have", async () => {
    const table = file('asked.csv', 'kind,rent,a>=b\nhouse,,1\n');
    expect((await tensorweave('predict', MODEL, table)).stderr).toBe('');
    const [row] = await rowsOf('predict', MODEL, table, '--level', '0.5', '--reasons', '1', '--keep', 'kind');
    const [{ prediction, low, high }] = model.predict({ kind: 'house', 'a>=b': 1 }, { level: 0.5 });
    const reasons = expect.stringMatching(/^kind: house \(\+[\d.]+\)$/);
    expect(row).toEqual({ kind: 'house', prediction: expect.closeTo(Number(prediction), 3), low, high, reasons });
  });

  it('gives the probability of each category', async () => {
    const [row] = await rowsOf('predict', MODEL, file('big.csv', 'area,kind\n141,flat\n'), '--target', 'kind');
    expect(row).toMatchObject({ prediction: 'house', probability: row.probability_house });
    expect(row.probability_house + row.probability_flat + row['probability_<b>hut']).toBeCloseTo(1, 5);
  });
});

describe('impute', () => {
  const table = file('gaps.csv', 'kind,area,rent,a>=b\nhouse,,,1\nflat,61,,1\n');

  it('gives intervals around the gaps that it fills', async () => {
    const [house, flat] = await rowsOf('impute', MODEL, table, '--intervals', '--keep-expected-gaps');
    expect(house.area_low < house.area && house.area < house.area_high).toBe(true);
    expect(house).toMatchObject({ rent: null, rent_low: null });
    expect(flat).toMatchObject({ area_low: null, rent_low: 5, rent_high: 8 });
  });

  it('draws by its seed, and never over the table itself', async () => {
    const draws = async (seed: string) =>
      (await tensorweave('impute', MODEL, table, '--draws=4', '--seed', seed)).stdout;
    expect(await draws('1')).toBe(await draws('1'));
    expect(await draws('1')).not.toBe(await draws('2'));
    expect((await tensorweave('impute', MODEL, table, '--draws=2', '--out', table)).stderr).toMatch(
      /replace its own table/,
    );
  });
});

it('screens a table with a model of itself, and tells large scores apart', async () => {
  const rows = homes(200, 1);
  Object.assign(rows[7], { kind: 'flat', area: 900, rent: 6 });
  Object.assign(rows[90], { kind: 'flat', area: 141, rent: 6 });
  const found = await rowsOf('screen', file('odd.csv', csvOf(rows)), '--top', '2', '--units=8', '--epochs=8');
  expect(found.map(({ row, line }) => [row, line])).toEqual([
    [8, 9],
    [91, 92],
  ]);
  expect(found[0].reason).toMatch(/area is 900, where the rest of the row suggests about/);
  const scores = await rowsOf('score', MODEL, file('far.csv', 'area\n1e4\n1e6\n'), '--anomaly', '--outliers');
  for (const name of ['anomaly', 'outlier']) expect(scores[1][name]).toBeGreaterThan(scores[0][name]);
});

it('refuses a flag for fitting where screen is given a model', async () => {
  const { stderr } = await tensorweave('screen', TRAIN, '--model', MODEL, '--units=4');
  expect(stderr).toContain('--units is for fitting');
});

describe('report', () => {
  const report = (table: string, ...flags: string[]) => tensorweave('report', MODEL, table, '--out', '-', ...flags);

  it('judges by new rows, counts copies and keeps text as text', async () => {
    const { stdout, stderr } = await report(file('new.csv', csvOf(homes(400, 2))), '--train', TRAIN);
    expect(stderr).toMatch(/^For .*"a>=b", the model does little or no better[^\n]*\nWrote/);
    const seen = new Set(homes(400, 0).map((row) => Object.values(row).join()));
    const copies = model.sample({ count: 1000, gaps: true }).filter((row) => seen.has(Object.values(row).join()));
    expect(stdout).toContain(`Of 1,000 samples, ${copies.length} copy a training row`);
    const truth = homes(400, 2);
    const squares = model.predict(truth).map(({ prediction }, i) => (Number(prediction) - truth[i].area) ** 2);
    const error = Math.sqrt(squares.reduce((sum, each) => sum + each) / 400);
    expect(stdout).toContain(`<td>area</td><td>number</td><td>400</td><td>${Number(error.toPrecision(4))}</td>`);
    expect(stdout).toContain('no guarantee of privacy');
    expect(stdout).not.toContain('<b>hut');
  });

  it("holds rows out of the model's own table", async () => {
    expect((await report(TRAIN)).stdout).toMatch(/80 of its rows were held out[^]*copy a training row in every cell/);
  });

  it('says where rows have drifted', async () => {
    const drifted = homes(400, 3).map((row) => ({ ...row, area: row.area + 20 }));
    const { stderr } = await report(file('drifted.csv', csvOf(drifted)));
    expect(stderr).toMatch(
      /add --train[^]*intervals of "area" are too narrow[^]*samples of "area" are distributed unlike/,
    );
  });
});
