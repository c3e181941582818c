import { encodeSafetensors, decodeSafetensors, RandomStream, Table } from '@tensorweave/host';
import { TableModel as InferenceModel } from './inference.js';
import { TableModel } from './index.js';
import { mean, QUIET, shopRows, sum } from './testing/shop.js';

let model: TableModel;
beforeAll(async () => {
  model = await TableModel.fit(shopRows(600), { ...QUIET, units: 16, epochs: 20 });
});

const range = (from: number, to: number, step: number) =>
  Array.from({ length: Math.round((to - from) / step) }, (_, i) => from + i * step);

/** p(column = value | given) for each value, from `score` alone. */
function byScoring(column: string, values: unknown[], given = {}) {
  const [base] = model.score([given]);
  return Array.from(model.score(values.map((value) => ({ ...given, [column]: value }))), (score) =>
    Math.exp(score - base),
  );
}

describe('score', () => {
  it('sums to 1 over each column, given others', () => {
    const given = { town: 'Bern' };
    expect(sum(byScoring('items', range(-200, 200, 1), given))).toBeCloseTo(1, 4);
    expect(sum(byScoring('refund', range(-3000, 5000, 1), given))).toBeCloseTo(1, 4);
    expect(sum(byScoring('weight', range(-40, 80, 0.01), given)) * 0.01).toBeCloseTo(1, 2);
    expect(sum(byScoring('member', [true, false], given))).toBeCloseTo(1, 4);
    expect(sum(byScoring('town', ['Aden', 'Bern', 'Cork', 'Oslo'], { items: 2 }))).toBeCloseTo(1, 5);
    const days = range(19_000, 21_000, 1).map((day) => new Date(day * 86_400_000));
    expect(sum(byScoring('day', days, given))).toBeCloseTo(1, 4);
  });

  it('comes close to the density that made the rows', () => {
    const rows = shopRows(2000, 1).map(({ town, weight }) => ({ town, weight }));
    const truth = -Math.log(3) - 0.5 * Math.log(2 * Math.PI * Math.E * 4);
    expect(mean(model.score(rows))).toBeGreaterThan(truth - 0.15);
    expect(mean(model.score(rows))).toBeLessThan(truth + 0.05);
  });

  it('takes every kind of gap alike, and never for 0', () => {
    const scores = model.score([null, '', NaN, undefined, 'NA', 0].map((refund) => ({ town: 'Cork', refund })));
    expect([...scores.slice(0, 5)]).toEqual(new Array(5).fill(model.score({ town: 'Cork' })[0]));
    expect(scores[5]).toBeLessThan(scores[0]);
    expect(model.score([{}])[0]).toBeCloseTo(0, 5);
  });

  it('stays finite, and falls, beyond the training range', () => {
    const scores = [...model.score([30, 60, 1e4, 1e300].map((weight) => ({ weight })))];
    expect(scores.every((score, i) => Number.isFinite(score) && (i === 0 || score < scores[i - 1]))).toBe(true);
    expect(model.score({ version: 4 })[0]).toBeLessThan(model.score({ version: 3 })[0] - 5);
  });

  it('reports an unseen category, or refuses it', () => {
    const onNotice = jest.fn();
    const [seen, unseen] = model.score([{ town: 'Aden' }, { town: 'Oslo' }, { town: 'Oslo' }], { onNotice });
    expect(unseen > -30 && unseen < seen - 5).toBe(true);
    expect(onNotice.mock.calls).toEqual([[expect.objectContaining({ kind: 'unseen', column: 'town', value: 'Oslo' })]]);
    expect(() => model.score([{ town: 'Oslo' }], { unseen: 'error' })).toThrow(
      'Row 1, column "town": "Oslo" was not seen',
    );
  });

  it('names a bad cell by its row in a long table, and a misspelt column or option', () => {
    const weight = new Array(20_000).fill(20).with(19_000, 'heavy');
    expect(() => model.score(new Table({ weight }))).toThrow('Row 19001, column "weight": "heavy" is not a number');
    expect(() => model.score({ weight: Infinity })).toThrow('Infinity is not a finite number');
    expect(() => model.score({ town: 'Aden', wieght: 3 })).toThrow('no column "wieght". Did you mean "weight"?');
    expect(() => model.score({ town: 'Aden', extra: 1 }, { unknown: 'error' })).toThrow('no column "extra"');
    expect(() => model.score([], { unsen: 'error' } as never)).toThrow('"unsen"');
  });
});

describe('query and impute', () => {
  const given = { price: 12, member: false };

  it('agree with enumeration', () => {
    const towns = ['Aden', 'Bern', 'Cork'];
    const { probabilities } = model.query('town', { given });
    byScoring('town', towns, given).forEach((chance, i) => expect(probabilities![towns[i]]).toBeCloseTo(chance, 3));

    const grid = range(0, 40, 0.002);
    const masses = byScoring('weight', grid, given).map((density) => density * 0.002);
    const average = sum(masses.map((mass, i) => mass * grid[i])) / sum(masses);
    const answer = model.query('weight', { given });
    expect(answer.mean).toBeCloseTo(average, 2);
    expect(answer.stddev).toBeCloseTo(Math.sqrt(sum(masses.map((mass, i) => mass * (grid[i] - average) ** 2))), 1);
    expect(sum(masses.filter((_, i) => grid[i] < (answer.quantiles![0.75] as number)))).toBeCloseTo(0.75, 2);
    expect(model.impute(given).weight).toBeCloseTo(answer.mean as number, 1);
  });

  it('fill only the gaps, and pass other fields through', () => {
    const row = Object.freeze({ order_id: 2n ** 60n, note: null, town: 'Oslo', weight: '30.50', member: null });
    const [filled] = model.impute([row], QUIET);
    expect(filled).toMatchObject({
      ...row,
      member: false,
      version: 3,
      day: expect.stringMatching(/^2024-0[78]-\d\d$/),
    });
    expect(filled.price).toBeGreaterThan(30);
  });

  it('name an unknown column', () => {
    expect(() => model.query('Town')).toThrow('no column "Town". Did you mean "town"?');
    expect(() => model.query('note')).toThrow('leaves out column "note": it looks like free text');
    expect(() => model.query('town', { given: { colour: 'red' } })).toThrow('no column "colour"');
    expect(() => model.query('town', { given: { items: 'x' } })).toThrow('The given values, column "items"');
  });
});

describe('sample', () => {
  it('looks like the data', () => {
    const rows = model.sample({ count: 4000, seed: 1 }) as any[];
    expect(rows.every(({ items, refund }) => [items, refund].every((n) => Number.isInteger(n) && n >= 0))).toBe(true);
    expect(rows.every(({ price, version }) => price > 0 && +price.toFixed(2) === price && version === 3)).toBe(true);
    expect(rows.every(({ member, day }) => typeof member === 'boolean' && /^202[34]-\d\d-\d\d$/.test(day))).toBe(true);
    expect(mean(rows.map(({ refund }) => Number(refund === 0)))).toBeCloseTo(0.85, 1);
  });

  it('follows the exact conditional, and its seed', () => {
    const given = { weight: 15.123, items: 1 };
    const rows = model.sample({ count: 4000, seed: 0, given });
    expect(rows[17]).toMatchObject(given);
    const share = mean(rows.map(({ town }) => Number(town === 'Aden')));
    expect(Math.abs(share - model.query('town', { given }).probabilities!.Aden)).toBeLessThan(0.03);
    expect(model.sample({ count: 3, seed: 5 })).toEqual(model.sample({ count: 3, seed: 5 }));
    expect(model.sample({ count: 3, seed: 5 })).not.toEqual(model.sample({ count: 3, seed: 6 }));
  });
});

describe('anomaly', () => {
  it('lists only the fields whose probability is below the one given', () => {
    const rows = shopRows(40);
    const all = model.anomaly(rows);
    const few = all.map((row) => ({ ...row, fields: row.fields.filter(({ probability }) => probability < 0.2) }));
    expect(few).not.toEqual(all);
    expect(model.anomaly(rows, { below: 0.2 })).toEqual(few);
  });

  it.each([0, 0.3, 0.6])('is calibrated with a share of %d missing', (missing) => {
    const stream = new RandomStream(3);
    const rows = shopRows(1000, 2).map((row) =>
      Object.fromEntries(Object.entries(row).filter(() => stream.uniform() >= missing)),
    );
    const scores = model.anomaly(rows).map(({ score }) => score);
    expect(Math.abs(mean(scores) - 0.5)).toBeLessThan(0.08);
    expect(Math.abs(mean(scores.map((score) => Number(score > 0.9))) - 0.1)).toBeLessThan(0.06);
  });

  it('takes a value just past the end of the data much as the last one, unless that end is a limit', async () => {
    const stream = new RandomStream(0);
    const rows = Array.from({ length: 400 }, () => ({ open: stream.normal(), share: Math.max(stream.normal(), 0) }));
    const fitted = await TableModel.fit(rows, { ...QUIET, units: 2, epochs: 2, members: [] });
    const chance = (row: Record<string, number>) => fitted.anomaly(row)[0].fields[0].probability;
    const least = Math.min(...rows.map(({ open }) => open));
    expect(chance({ open: least - 0.01 }) / chance({ open: least })).toBeGreaterThan(0.8);
    expect(chance({ open: least - 3 })).toBeLessThan(1e-3);
    expect(chance({ share: -0.01 })).toBeLessThan(1e-3);
  });

  it('is calibrated on a sorted stream that exceeds its memory', async () => {
    const stream = new RandomStream(0);
    const rows = Array.from({ length: 6000 }, () => ({ x: Math.exp(stream.normal()), y: stream.normal() }));
    rows.sort((a, b) => a.x - b.x);
    const fitted = await TableModel.fit(() => [rows], { ...QUIET, units: 2, epochs: 2, members: [], memory: 4 * 5100 });
    expect(Math.abs(mean(fitted.anomaly(rows).map(({ score }) => Number(score > 0.9))) - 0.1)).toBeLessThan(0.025);
  });

  it('names the field that contradicts the rest', () => {
    const row = { ...shopRows(20, 4).find(({ town }) => town === 'Aden')!, weight: 30 };
    const [{ score, logProb, fields }] = model.anomaly([row]);
    expect(score).toBeGreaterThan(0.97);
    expect(logProb).toBeCloseTo(model.score(row)[0], 4);
    expect(fields[0]).toMatchObject({ column: 'weight', value: 30 });
    expect(fields[0].expected).toBeLessThan(14);
  });
});

describe('the model file', () => {
  it('gives the same answers through the inference entry', async () => {
    const loaded = await InferenceModel.fromBytes(model.toBytes(), QUIET);
    expect(loaded.score(shopRows(50, 5))).toEqual(model.score(shopRows(50, 5)));
    expect(loaded.sample({ count: 5 })).toEqual(model.sample({ count: 5 }));
    expect(loaded.toBytes()).toEqual(model.toBytes());
    expect('fit' in InferenceModel).toBe(false);
  });

  it('is refused by name when cut off, foreign, newer or damaged', async () => {
    const bytes = model.toBytes();
    const { tensors, metadata } = decodeSafetensors(bytes);
    const open = (data: Uint8Array) => TableModel.fromBytes(data, { source: 'm.model' });
    await expect(open(bytes.subarray(0, -9))).rejects.toThrow(/^m.model .*cut off/);
    await expect(open(new TextEncoder().encode('a,b\n1,2\n3,4\n'))).rejects.toThrow(/^m.model is not a valid/);
    await expect(open(encodeSafetensors(tensors))).rejects.toThrow(/^m.model .*not a tensorweave-table-model/);
    await expect(open(encodeSafetensors(tensors, { ...metadata, version: '3' }))).rejects.toThrow(
      /^m.model .*version 3/,
    );
    await expect(open(bytes.slice().fill(0, -4000))).rejects.toThrow(/^m.model is damaged/);
  });
});
