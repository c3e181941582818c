import { RandomStream, Table } from '@tensorweave/host';
import { describeColumns, TableModel } from '../index.js';
import { findWild } from './stray-values.js';

type Make = (row: number, stream: RandomStream) => unknown;

function tableOf(name: string, cell: Make, length = 300) {
  const stream = new RandomStream(1);
  return new Table({ [name]: Array.from({ length }, (_, row) => cell(row, stream)) });
}

/** The column's kind, and the notices about it. */
async function verdict(table: Table, options = {}) {
  const notices: string[] = [];
  const [column] = await describeColumns(table, { onNotice: ({ message }) => notices.push(message), ...options });
  expect(notices.length).toBeLessThanOrEqual(1);
  return ['kind' in column ? column.kind : 'ignored', ...notices].join(': ');
}

const fit = (table: Table, options = {}) => TableModel.fit(table, { units: 1, epochs: 1, onNotice() {}, ...options });
const code = (row: number) => 10_007 + (((row % 40) * 7919) % 80_000);
const day = (row: number) => new Date(Date.UTC(2024, 0, 1 + row)).toISOString().slice(0, 10);

it.each<[string, Make, RegExp]>([
  ['CUSTOMERID', code, /^category: .*codes/],
  ['store_no', (row) => row % 30, /^category: .*codes/],
  ['badge number', code, /^category: .*codes/],
  ['Unnamed: 0', (row) => row * 7, /^ignored/],
  ['Unnamed: 0', (row) => 1725 + row, /^number: .*years/],
  ['Unnamed: 0', (row) => 1990 + (row % 30), /^number: .*years/],
  ['Age (years)', (row) => row, /^number$/],
  ['row', (row) => row, /^ignored/],
  ['OrderDate', (row) => 45_000 + row, /^number: .*45000 looks like a spreadsheet's date/],
  ['sales to date', (row) => 45_000 + 3 * row, /^number$/],
  ['paid', code, /^number$/],
  ['salary', code, /^number$/],
  ['lines of code', (_, s) => s.integer(9000), /^number$/],
  ['education-num', (row) => 1 + (row % 16), /^number$/],
  ['phone', (_, s) => `6${10 + s.integer(89)} ${100 + s.integer(899)} 123`, /^ignored/],
  ['part', (row) => `TOP${row % 30}`, /^category$/],
  ['seat', (row) => `${1 + (row % 30)}${'ABCK'[row % 4]}`, /^category$/],
  ['term', (row) => ['36 months', '60 months'][row % 2], /^category$/],
  ['result', (row) => '1X2'[row % 3], /^category$/],
  ['picks', (row) => ['1,2', '1,2,3', '2', '3,4'][row % 4], /^category/],
  ['load', (row) => `${row % 50} ${row % 3 ? 'kg' : 'lb'}`, /^category: .*more than one unit/],
  ['price', (row) => `${row % 3 ? '$' : '€'}${row % 50}`, /^category: .*more than one unit/],
  ['rate', (row) => (row % 9 ? `$${row % 50}` : '***'), /^number: .*"\$\d+" for .*"\*\*\*" for a gap/],
  ['people', (row) => (row % 9 ? `${1 + (row % 70)}.${100 + row}` : '.'), /^number: .*"2.101" for 2.101.*"decimal"/],
  [
    'people',
    (row) => (row % 9 ? `${1 + (row % 70)}.${100 + row}` : `${100 + row}`),
    /^number: .*for \d+\. .*"decimal"/,
  ],
  ['flag', (row) => ['0', '1', '?'][row % 3], /^boolean: .*"\?" for a gap/],
  ['season', (row) => `${2003 + (row % 5)}-0${4 + (row % 5)}`, /^category: .*fiscal/],
  ['month', (row) => `2003-0${4 + (row % 5)}`, /^date$/],
  ['k', (row) => Number(day(row).replaceAll('-', '')), /^date: /],
  ['ozone', (row, s) => (row % 9 ? s.integer(60) : -200), /^number: .*-200.*left out.*"ozone=-200"/],
  ['days', (row, s) => (row % 3 ? s.integer(300) : -1), /^number: .*-1.*counts as a value/],
  ['answer', (row) => [1, 2, 3, 4, 5, 98, 99][row % 7], /^number: .*99, 98/],
  ['claim', (row, s) => (row % 3 ? 0 : 900 + s.integer(99)), /^number$/],
  ['price', (row) => [9, 19, 29, 39, 49, 199, 999][row % 7], /^number$/],
  ['change', (_, s) => Math.round(2 * s.normal()), /^number$/],
  ['score', (row, s) => (row % 5 ? 50 + s.integer(48) : 99), /^number$/],
  ['ends', (row) => (row % 5 ? day(row) : '9999-12-31'), /^date: .*"ends=9999-12-31"/],
  ['born', (row) => (row % 5 ? day(row) : '1900-01-01'), /^date: .*"born=1900-01-01"/],
  ['start', (row) => day(row % 5 ? row : 0), /^date$/],
])('judges %s (case %#)', async (name, cell, expected) => {
  expect(await verdict(tableOf(name, cell))).toMatch(expected);
});

it('counts all rows before it calls a column an identifier', async () => {
  expect(await verdict(tableOf('buyer', (row) => `c${row % 99_000}`, 297_000))).toBe('category');
});

it('points out a marker that matches nothing', async () => {
  const table = tableOf('age', (row) => row % 50);
  expect(await verdict(table, { missing: ['agee=9'] })).toMatch(/no column "agee".*"age"/);
  expect(await verdict(table, { missing: [-999] })).toMatch(/"-999" .* matches no cell/);
  expect(await verdict(table, { missing: ['age=9'] })).toBe('number');
});

it('gives the share of gaps, with the marks among them', async () => {
  const table = tableOf('x', (row) => [null, '..', '$1.50', '$2.50'][row % 4]);
  expect((await fit(table)).columns).toEqual([{ name: 'x', kind: 'number', spelling: 'as "$1.50"', gaps: 0.5 }]);
});

it('tells of a mark that training did not have, and refuses one as a condition', async () => {
  const model = await fit(tableOf('x', (row) => ['..', '1.5', '2.5'][row % 3]));
  const onNotice = jest.fn();
  expect([...model.score([{ x: '..' }, { x: 'NA' }, { x: '?' }], { onNotice })]).toEqual([0, 0, 0]);
  expect(onNotice.mock.calls).toEqual([[expect.objectContaining({ column: 'x', value: '?' })]]);
  expect(() => model.sample({ given: { x: '?' } })).toThrow('"?" is not a value');
});

describe('wild values', () => {
  const weights = tableOf('weight', (row, s) => (row === 41 ? 7e6 : row === 90 ? -800 : 80 + s.normal()));

  it('move no mean and score low, unless the type is given', async () => {
    const model = await fit(weights);
    expect(model.query('weight').mean).toBeCloseTo(80, 0);
    expect(model.score({ weight: 7e6 })[0]).toBeLessThan(-30);
    expect((await fit(weights, { types: { weight: 'number' } })).query('weight').mean).toBeGreaterThan(10_000);
  });

  it.each<[string, (stream: RandomStream) => number]>([
    ['a log-normal', (s) => Math.exp(2 * s.normal())],
    ['a Pareto', (s) => 1 / s.uniform()],
    ['a Cauchy', (s) => s.normal() / s.normal()],
    ['rare counts', (s) => Math.floor(s.uniform() ** -0.25) - 1],
  ])('are hardly ever found in %s', (_, draw) => {
    const stream = new RandomStream(2);
    const samples = Array.from({ length: 100 }, () => Float64Array.from({ length: 400 }, () => draw(stream)).sort());
    expect(samples.filter((sorted) => findWild(sorted).length > 0).length).toBeLessThanOrEqual(2);
  });
});

it('leaves a stand-in out of the means of all columns once one shows it beyond doubt', async () => {
  const rows = Array.from({ length: 300 }, (_, i) =>
    i % 5 ? { heat: i % 31, gas: 500 + 3 * i } : { heat: -200, gas: -200 },
  );
  const model = await TableModel.fit(rows, { units: 1, epochs: 1, onNotice() {} });
  expect(model.query('gas').mean).toBeCloseTo(950, -2);
});

it('keeps a stand-in for "never" in samples and out of means, also once saved', async () => {
  const table = tableOf('ends', (row) => (row % 5 ? day(row) : '9999-12-31'));
  const model = await TableModel.fromBytes((await fit(table)).toBytes());
  expect(model.impute({}).ends).toMatch(/^2024-0[56]/);
  const far = model.sample({ count: 500 }).filter(({ ends }) => !/^202[34]/.test(String(ends)));
  expect(new Set(far.map(({ ends }) => ends))).toEqual(new Set(['9999-12-31']));
  expect(far.length / 500).toBeCloseTo(0.2, 1);
});

it('fills a value that is all but surely in one tight cluster from that cluster alone', async () => {
  const stream = new RandomStream(1);
  const sites = [47.376, -33.868, 40.713];
  const rows = Array.from({ length: 450 }, (_, i) => ({
    site: `s${i % 3}`,
    at: sites[i % 3] + stream.normal() / 2000,
  }));
  const model = await TableModel.fit(rows, { units: 8, epochs: 20 });
  sites.forEach((at, site) => expect(model.impute({ site: `s${site}` }).at).toBeCloseTo(at, 3));
  expect(model.impute({}).at).toBeCloseTo(18.07, 0);
});

it('draws times of day within the day', async () => {
  const model = await fit(tableOf('at', (row, s) => `${row % 2 ? 23 : 0}:${10 + s.integer(50)}`, 30));
  for (const { at } of model.sample({ count: 500 })) expect(at).toMatch(/^([01]\d|2[0-3]):[0-5]\d:00$/);
});
