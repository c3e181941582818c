import { RandomStream, Table } from '@tensorweave/host';
import { TableModel, type TableFitProgress } from './index.js';
import { groupOf } from './testing/group.js';
import { mean, QUIET, shopRows } from './testing/shop.js';

const QUICK = { ...QUIET, units: 4, epochs: 3 };

/** The kind of a column made of `cell(row)`, next to one of numbers, with the notices about it. */
async function kindOf(name: string, cell: (row: number) => unknown, options = {}) {
  const notices: string[] = [];
  const rows = Array.from({ length: 60 }, (_, row) => ({ x: Math.sin(row), [name]: cell(row) }));
  const model = await TableModel.fit(rows, {
    units: 2,
    epochs: 1,
    onNotice: ({ message }) => notices.push(message),
    ...options,
  });
  return [model.columns[1]?.kind ?? 'ignored', ...notices].join(': ');
}

describe('column types', () => {
  it.each<[string, (row: number) => unknown, RegExp]>([
    ['size', (row) => `${row % 7}.5`, /^number$/],
    ['size', (row) => (row % 9 ? row % 7 : 'NA'), /^number$/],
    ['cost', (row) => `$${1 + (row % 7)},250.50`, /^number: .*"\$1,250.50" for 1250.5/],
    ['year', (row) => 1950 + row, /^number$/],
    ['flag', (row) => row % 2, /^boolean$/],
    ['when', (row) => new Date(1e12 + row * 3.6e6), /^date$/],
    ['when', (row) => `${1 + (row % 28)}/02/2024`, /^date$/],
    ['line', (row) => row + 1, /^ignored: .*identifier/],
    ['userId', (row) => row * row, /^ignored: .*identifier/],
    ['big', (row) => 2n ** 60n + BigInt(row), /^ignored: .*identifiers/],
    ['store_id', (row) => row % 5, /^category: .*codes/],
    ['postal', (row) => `0${row % 4}501`, /^category$/],
    ['doors', (row) => ['2', '3', '4+'][row % 3], /^category: .*"4\+" among its numbers/],
    ['sex', (row) => ['f', 'm', 'NA'][row % 3], /^category: .*keeps "NA"/],
    ['size', (row) => (row % 9 ? row % 7 : 'n/a'), /^number$/],
    ['loss', (row) => (row % 2 ? `(${row}.5)` : `${row}.5`), /^number: .*"\(1.5\)" for -1.5/],
    ['loss', (row) => `${row}.5-`, /^number: .*"0.5-" for -0.5/],
    ['load', (row) => `${row}.5 kg`, /^number: .*"0.5 kg" for 0.5/],
    ['town', (row) => (row === 7 ? 'york.' : ['York', 'Bath'][row % 2]), /^category: .*"York" and "york." apart/],
    ['load', (row) => (row === 7 ? 'kaputt' : `${row % 19},5`), /^category: .*"kaputt" among numbers such as "0,5"/],
    ['day', (row) => 20240101 + (row % 28), /^date: .*20240101/],
    ['flag', (row) => ['n/a', 'True', 'false'][row % 3], /^boolean$/],
    ['blank', () => null, /^ignored: .*no values/],
    ['__proto__', (row) => ['constructor', '__proto__'][row % 2], /^category$/],
  ])('infers %s (case %#)', async (name, cell, expected) => {
    expect(await kindOf(name, cell)).toMatch(expected);
  });

  it('refuses a stray word among numbers until told what it is', async () => {
    const cell = (row: number) => (row === 41 ? 'about 3' : row % 11);
    await expect(kindOf('n', cell)).rejects.toThrow('Row 42, column "n": "about 3" is not a number');
    expect(await kindOf('n', cell, { missing: ['about 3'] })).toBe('number');
    expect(await kindOf('n', cell, { types: { n: 'category' } })).toBe('category');
    await expect(kindOf('n', cell, { types: { m: 'number' } })).rejects.toThrow('no column "m"');
  });

  it.each([
    ['-999.0', -999],
    [-999, '-999.00'],
    [-999.9, Math.fround(-999.9)],
    ['-inf', -Infinity],
  ])('takes the marker %p to mean the cell %p too', async (marker, cell) => {
    const rows = Array.from({ length: 30 }, (_, row) => ({ x: row % 3 ? 1.5 + (row % 2) : cell }));
    const model = await TableModel.fit(rows, { ...QUICK, missing: [marker] });
    expect(model.impute({ x: cell }).x).toBeCloseTo(2, 1);
  });

  it('keeps 0 and 1 as they are when the first cell is a word for a gap', async () => {
    const rows = Array.from({ length: 30 }, (_, row) => ({ flag: row ? row % 2 : 'n/a' }));
    expect((await TableModel.fit(rows, QUICK)).columns[0].categories).toEqual([0, 1]);
  });

  it('reads 20240131 as a date when told to', async () => {
    const rows = Array.from({ length: 30 }, (_, row) => ({ day: row % 2 ? 20240131 : 20240202 }));
    expect((await TableModel.fit(rows, { ...QUICK, types: { day: 'date' } })).query('day').mean).toBe('2024-02-01');
  });

  it('gives very small numbers their spread', async () => {
    const rows = Array.from({ length: 30 }, (_, row) => ({ x: row % 2 ? 1e-200 : 3e-200 }));
    expect((await TableModel.fit(rows, QUICK)).query('x').stddev! * 1e200).toBeCloseTo(1, 1);
  });

  it('does not take an object of columns for one row', async () => {
    await expect(TableModel.fit({ a: [1, 2], b: [3, 4] })).rejects.toThrow('new Table(columns)');
  });

  it('does not guess the order of day and month', async () => {
    const cell = (row: number) => `0${1 + (row % 9)}/02/2024`;
    await expect(kindOf('d', cell)).rejects.toThrow(/Column "d": .* day or its month first/);
    expect(await kindOf('d', cell, { types: { d: 'date-mdy' } })).toBe('date');
  });

  it('takes both codings of an accent for one category', async () => {
    const rows = Array.from({ length: 40 }, (_, row) => ({ town: ['Zu\u0308rich', 'Z\u00fcrich', 'Bern'][row % 3] }));
    const model = await TableModel.fit(rows, { ...QUICK, unseen: 'error' });
    expect(model.columns[0].categories).toEqual(['Z\u00fcrich', 'Bern']);
    expect(model.score(rows[0])).toEqual(model.score(rows[1]));
  });

  it('keeps each of a thousand categories apart', async () => {
    const rows = Array.from({ length: 4000 }, (_, row) => ({ item: `c${row < 3000 ? row % 1000 : 7}`, odd: row % 2 }));
    const { probabilities } = (await TableModel.fit(rows, QUICK)).query('item');
    expect(Object.keys(probabilities!)).toHaveLength(1000);
    expect(probabilities!.c999 * 4000).toBeCloseTo(3, 0);
  });
});

describe('fit', () => {
  it('refuses a table with nothing in it, and fits a single row', async () => {
    await expect(TableModel.fit([])).rejects.toThrow('no rows');
    await expect(TableModel.fit([{ a: null }], QUIET)).rejects.toThrow('no column to model');
    await expect(TableModel.fit(shopRows(9), { ...QUICK, valid: [] })).rejects.toThrow('validation');
    const model = await TableModel.fit([{ a: 1.5, b: 'x' }]);
    expect(model.impute({})).toEqual({ a: 1.5, b: 'x' });
  });

  it("scores in the table's own units", async () => {
    const rows = shopRows(100).map(({ town, weight, price }) => ({ town, weight, price }));
    const scaled = rows.map((row) => ({ ...row, price: Math.round(row.price * 1000) }));
    const [a, b] = await Promise.all(
      [rows, scaled].map(async (each) => mean((await TableModel.fit(each, QUICK)).score(each))),
    );
    expect(a - b).toBeCloseTo(Math.log(1000), 2);
  });

  it('gives one file for one seed, from records, a table or a stream', async () => {
    const rows = shopRows(90);
    const stream = async function* () {
      for (let start = 0; start < 90; start += 25) yield rows.slice(start, start + 25);
    };
    const bytes = async (data: any, seed: number) =>
      Buffer.from((await TableModel.fit(data, { ...QUICK, seed })).toBytes());
    const expected = await bytes(rows, 1);
    for (const data of [Table.fromRecords(rows), stream, () => rows])
      expect((await bytes(data, 1)).equals(expected)).toBe(true);
    expect((await bytes(rows, 2)).equals(expected)).toBe(false);
  });

  it('learns the same whatever the order of the columns', async () => {
    const rows = shopRows(90);
    const reversed = rows.map((row) => Object.fromEntries(Object.entries(row).reverse()));
    const [a, b] = [await TableModel.fit(rows, QUICK), await TableModel.fit(reversed, QUICK)];
    expect(b.columns).toEqual(a.columns.toReversed());
    const expected = a.score(rows);
    b.score(rows).forEach((score, row) => expect(score).toBeCloseTo(expected[row], 4));
  });

  it('learns from every row of a stream that is larger than its memory', async () => {
    const stream = new RandomStream(0);
    const rows = Array.from({ length: 6000 }, () => stream.integer(12)).map((a) => ({
      a: `a${a}`,
      b: `b${(a + stream.integer(4)) % 12}`,
    }));
    const open = jest.fn(() => [rows]);
    const model = await TableModel.fit(open, { units: 16, memory: 4 * 300 });
    expect(open.mock.calls.length).toBeGreaterThan(2);
    expect(mean(model.score(rows))).toBeGreaterThan(-Math.log(48) - 0.04);
  });

  it('reports progress up to 1, and stops when a timer aborts it', async () => {
    const reports: TableFitProgress[] = [];
    await TableModel.fit(shopRows(60), { ...QUICK, onProgress: (report) => reports.push(report) });
    expect(reports.every(({ fraction }, i) => i === 0 || fraction >= reports[i - 1].fraction)).toBe(true);
    expect(reports.at(-1)).toMatchObject({ fraction: 1, units: 4, epochs: 2 });
    const signal = AbortSignal.timeout(30);
    await expect(TableModel.fit(shopRows(2000), { ...QUIET, epochs: 1e6, signal })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });

  it('gives the same model on a group of three as alone', async () => {
    const rows = shopRows(200);
    const alone = await TableModel.fit(rows, QUICK);
    const ranks = await Promise.all(groupOf(3).map((group) => TableModel.fit(rows, { ...QUICK, group })));
    expect(ranks[1].score(rows)).toEqual(ranks[0].score(rows));
    ranks[2].score(rows).forEach((score, row) => expect(score).toBeCloseTo(alone.score(rows[row])[0], 3));
  });
});
