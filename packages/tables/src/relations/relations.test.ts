// Answers about related columns, against what the rows were made from.
import { RandomStream } from '@tensorweave/host';
import { TableModel, type TableFitOptions } from '../index.js';
import { mean, QUIET, sum } from '../testing/shop.js';

const cents = (value: number) => Math.round(100 * value) / 100;

function rowsOf<Row>(count: number, row: (stream: RandomStream) => Row, seed = 0) {
  const stream = new RandomStream(seed);
  return Array.from({ length: count }, () => row(stream));
}

const fit = (rows: object[], options?: TableFitOptions) =>
  TableModel.fit(rows, { ...QUIET, units: 8, epochs: 4, members: [], threads: 1, ...options });

describe('a total of three alike parts', () => {
  const part = (stream: RandomStream) => cents(-30 * Math.log(stream.uniform() * stream.uniform()));
  const rows = rowsOf(2000, (stream) => {
    const [a, b, c] = [part(stream), part(stream), part(stream)];
    return { a, b, c, total: cents(a + b + c) };
  });
  const fitted = fit(rows);

  it('has the distribution of the data while no part is known', async () => {
    const model = await fitted;
    for (const atMost of [100, 200]) {
      const share = mean(rows.map(({ total }) => +(total <= atMost)));
      expect(Math.abs(model.probability({ total: { atMost } }) - share)).toBeLessThan(0.03);
    }
    expect(Math.abs(Number(model.impute({}).total) - mean(rows.map(({ total }) => total)))).toBeLessThan(8);
  });

  it('can be held to a narrow range', async () => {
    const [model, where] = [await fitted, { total: { atLeast: 150, atMost: 150.05 } }];
    expect(model.probability(where) / (6 * 0.01 * Math.exp(model.score({ total: 150 })[0]))).toBeCloseTo(1, 0);
    expect(new Set(model.sample({ count: 50, where }).map(({ a }) => a)).size).toBeGreaterThan(40);
  });

  it('is shared out evenly, and in full', async () => {
    const model = await fitted;
    for (const total of [120, 220, 300]) {
      const { a, b, c } = model.impute({ total }) as Record<string, number>;
      expect(a + b + c).toBeCloseTo(total, 1);
      for (const each of [a, b, c]) expect(Math.abs(each / total - 1 / 3)).toBeLessThan(0.15);
    }
  });
});

describe('orders with a rounded tax', () => {
  const rows = rowsOf(1500, (stream) => {
    const [price, count] = [2 + 0.25 * stream.integer(40), 1 + stream.integer(6)];
    const goods = price * count;
    // A tie goes up, or down.
    const [tax, postage] = [
      cents(0.0825 * goods + (stream.uniform() - 0.5) * 1e-9),
      [0, 4.99, 9.99][stream.integer(3)],
    ];
    return { price, count, goods, tax, postage, total: cents(goods + tax + postage) };
  });
  const fitted = fit(rows);

  it('have the tax as a law', async () => {
    const laws = (await fitted).relations.filter(({ isLaw }) => isLaw).map(({ description }) => description);
    expect(laws).toContain('tax = 0.0825 × goods');
  });

  it('are drawn from their totals alone', async () => {
    const totals = rows.slice(0, 10).map(({ total }) => ({ total }));
    for (const row of (await fitted).impute(totals, { estimate: 'draw' }) as Record<string, number>[]) {
      expect([0, 4.99, 9.99]).toContain(row.postage);
      expect(row.goods + row.tax + row.postage).toBeCloseTo(row.total);
    }
  });
});

it('intervals hold the value of a formula that is mostly exact, though other members move the mean', async () => {
  const row = (stream: RandomStream) => {
    const [a, b] = [cents(100 * stream.uniform()), cents(50 * stream.uniform())];
    return { a, b, c: cents(a + b + (stream.uniform() < 0.97 ? 0 : 20 * stream.normal())) };
  };
  const [model, fresh] = [await fit(rowsOf(1000, row), { target: 'c', members: ['forests'] }), rowsOf(100, row, 1)];
  const covered = model.predict(fresh).map(({ low, high }, i) => +(+low! <= fresh[i].c && fresh[i].c <= +high!));
  expect(mean(covered)).toBeGreaterThan(0.85);
});

it('a value tells that its cell is no gap, and a gap tells nothing', async () => {
  const rows = rowsOf(1500, (stream) => {
    const married = stream.uniform() < 0.4 ? 'yes' : 'no';
    return { married, age: 20 + stream.integer(50), spouse: married === 'yes' ? 20 + stream.integer(50) : null };
  });
  const model = await fit(rows);
  const married = (evidence: object) => model.query('married', evidence).probabilities!.yes;
  expect(married({ given: { spouse: 50 } })).toBeGreaterThan(0.97);
  expect(married({ where: { spouse: { above: 50 } } })).toBeGreaterThan(0.97);
  expect(married({})).toBeCloseTo(mean(rows.map((row) => +(row.married === 'yes'))), 1);
  expect(model.probability({ spouse: { above: 50 } }) + model.probability({ spouse: { atMost: 50 } })).toBeCloseTo(
    1,
    4,
  );
});

it('a date stands for its whole day in a condition on times', async () => {
  const time = (stream: RandomStream) => new Date(Date.UTC(2024, 0, 1) + 1000 * stream.integer(10 * 86_400));
  const model = await fit(rowsOf(600, (stream) => ({ at: time(stream).toISOString().slice(0, 19) })));
  const chance = (at: string | object) => model.probability({ at });
  expect(chance('2024-01-04')).toBeCloseTo(chance({ atLeast: '2024-01-04T00:00:00', below: '2024-01-05T00:00:00' }), 6);
  expect(chance({ atMost: '2024-01-04' })).toBeCloseTo(chance({ below: '2024-01-05' }), 6);
  expect(chance({ noneOf: ['2024-01-04', '2024-01-04T12:00:00'] })).toBeCloseTo(1 - chance('2024-01-04'), 6);
});

/** The share of the rows whose `target` lies in the interval that is predicted from the column `known` alone. */
function coverage(model: TableModel, rows: Record<string, number>[], known: string, target: string) {
  const intervals = model.predict(
    rows.map((row) => ({ [known]: row[known] })),
    { target },
  );
  return mean(intervals.map(({ low, high }, i) => +(+low! <= rows[i][target] && rows[i][target] <= +high!)));
}

it('a small part of a known sum gets an interval that holds it', async () => {
  const row = (stream: RandomStream) => {
    const open = cents(Math.exp(4 + stream.normal()));
    const change = cents(0.03 * open * stream.normal());
    return { open, change, close: cents(open + change) };
  };
  const model = await fit(rowsOf(2000, row));
  expect(model.relations.map(({ kind }) => kind)).toContain('sum');
  expect(coverage(model, rowsOf(60, row, 1), 'close', 'change')).toBeGreaterThan(0.75);
});

describe('two laws in a chain', () => {
  const row = (stream: RandomStream) => {
    const [wins, losses] = [1 + stream.integer(150), 1 + stream.integer(150)];
    return { wins, losses, games: wins + losses, rate: Math.round((1000 * wins) / (wins + losses)) / 1000 };
  };
  const fitted = fit(rowsOf(2000, row));

  it('leave open what the end of the chain does not tell', async () => {
    const model = await fitted;
    expect(model.relations.filter(({ kind, isLaw }) => isLaw && kind !== 'order')).toHaveLength(2);
    expect(coverage(model, rowsOf(40, row, 1), 'rate', 'games')).toBeGreaterThan(0.75);
    // A rate of a half comes with any even number of games from 2 to 300.
    expect(Math.abs(model.query('games', { given: { rate: 0.5 } }).stddev! - 86.6)).toBeLessThan(10);
  });

  it('fill what it does', async () => {
    expect((await fitted).impute({ wins: 30, rate: 0.25 })).toEqual({ wins: 30, losses: 90, games: 120, rate: 0.25 });
  });
});

describe('cities, states and countries', () => {
  const rows = rowsOf(800, (stream) => {
    const city = stream.integer(24);
    return { city: `c${city}`, state: `s${city >> 1}`, country: `k${city >> 3}`, heat: (city >> 1) + stream.normal() };
  });

  it('follow the state, though the city is new', async () => {
    const [model, given] = [await fit(rows, { units: 16, epochs: 12 }), { city: 'new', state: 's10' }];
    expect(model.query('country', { given }).probabilities!.k2).toBeGreaterThan(0.99);
    expect(model.query('heat', { given }).mean).toBeGreaterThan(9);
    expect(model.score(given)[0]).toBeLessThan(model.score({ state: 's10' })[0] - 3);
  });

  it('keep a country that has no states', async () => {
    const model = await fit(
      rows.map(({ city, ...row }) => ({ ...row, state: row.country === 'k0' ? null : row.state })),
    );
    expect(model.query('country').probabilities!.k0).toBeCloseTo(1 / 3, 1);
  });
});

it('a product with few results holds for a new pair of factors', async () => {
  const rows = rowsOf(600, (stream) => {
    const [price, count] = [[4.99, 12.5, 23.3, 41.2][stream.integer(4)], 1 + stream.integer(5)];
    return { price, count, total: cents(price * count) };
  });
  const model = await fit(rows.filter(({ price, count }) => price !== 23.3 || count !== 5));
  expect(model.impute({ price: 23.3, count: 5 }).total).toBeCloseTo(116.5);
});

it('a notice tells of a law that often leaves the range of its column', async () => {
  const rows = rowsOf(1000, (stream) => {
    const sizes = Array.from({ length: 7 }, () => -Math.log(stream.uniform()));
    const shares = sizes.slice(1).map((size) => Math.floor((1000 * size) / sum(sizes)));
    return Object.fromEntries([...shares, 1000 - sum(shares)].map((share, i) => [`s${i}`, share]));
  });
  const messages: string[] = [];
  await fit(rows, { onNotice: ({ message }) => messages.push(message) });
  expect(messages).toEqual([expect.stringMatching(/formula for column "s\d" leaves its range/)]);
});
