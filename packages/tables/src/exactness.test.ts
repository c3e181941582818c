import { RandomStream } from '@tensorweave/host';
import { TableModel, type TableFitOptions } from './index.js';
import { TableModel as InferenceModel } from './inference.js';
import { decodeModel } from './model-file.js';
import { compareWithEnumeration, range, type Errors, type Row, type Space } from './testing/enumeration.js';
import { QUIET } from './testing/shop.js';

interface Case extends Space {
  row(stream: RandomStream): Row;
  /** The kinds of relation that the fit must find, with a mark on each law. */
  relations: string[];
  options?: TableFitOptions;
  /** Where an answer is not exact. */
  tolerance?: Partial<Errors>;
}

/** Scores count the reserve for values that training never had, and other answers leave it out. */
const EXACT: Errors = { score: 0.001, probability: 0.001, quantile: 0.001, mean: 0.001, fill: 0.001, draws: 4 };
const ROWS = 1200;

const day = (offset: number) => new Date(Date.UTC(2024, 0, 1 + offset)).toISOString().slice(0, 10);
const isWeekend = (date: unknown) => new Date(String(date)).getUTCDay() % 6 === 0;
const within = (low: number, high: number, value: number) => Math.max(low, Math.min(high, Math.round(value)));
const pick = (stream: RandomStream, letters: string) => letters[stream.integer(letters.length)];

const sumLaw: Case = {
  row(stream) {
    const a = stream.integer(8);
    const b = stream.uniform() < 0.3 ? a : stream.integer(9);
    return { a, b, total: a + b };
  },
  domains: { a: range(0, 7), b: range(0, 8), total: range(0, 15) },
  relations: ['sum!'],
  // Fills keep the law, so the total is rounded to its grid, and may take a part along.
  tolerance: { fill: 0.22 },
};

const CASES: Record<string, Case> = {
  'hidden trees alone': {
    row(stream) {
      const kind = pick(stream, 'xxyz');
      return {
        kind,
        size: stream.integer(4) + (kind === 'x' ? 2 : 0),
        shade: pick(stream, kind === 'z' ? 'pqq' : 'ppr'),
      };
    },
    domains: { kind: [...'xyz'], size: range(0, 5), shade: [...'pqr'] },
    relations: [],
  },
  'a lookup': {
    row(stream) {
      const code = stream.integer(6);
      return { code: 'abcdef'[code], group: 'xxyyyz'[code], size: stream.integer(4) + (code % 2) };
    },
    domains: { code: [...'abcdef'], group: [...'xyz'], size: range(0, 4) },
    relations: ['lookup!'],
  },
  'a sum': sumLaw,
  'a sum, fitted to a stream that does not fit in memory': { ...sumLaw, options: { memory: 2000 } },
  'a product': {
    row(stream) {
      const [count, price] = [1 + stream.integer(6), 2 + stream.integer(8)];
      return { count, price, cost: count * price };
    },
    domains: { count: range(1, 6), price: range(2, 9), cost: range(2, 54) },
    relations: ['product!'],
    // The product of two means is not the mean product, so one of them gives way.
    tolerance: { fill: 0.15 },
  },
  'a sum that holds roughly': {
    row(stream) {
      const [a, b] = [stream.integer(14), stream.integer(14)];
      return { a, b, about: a + b + [-1, 0, 0, 1][stream.integer(4)] };
    },
    domains: { a: range(-2, 15), b: range(-2, 15), about: range(-3, 29) },
    relations: ['sum'],
    // With both parents missing, a fill rests on 16 pairs of their values.
    tolerance: { fill: 0.2 },
  },
  'a sum of numbers without a grid': {
    row(stream) {
      const x = 10 * stream.uniform();
      return { x, y: 2 * x + 2 * stream.uniform() };
    },
    domains: { x: { low: -1, high: 11 }, y: { low: -1, high: 23 } },
    relations: ['sum'],
    tolerance: { score: 0.04, probability: 0.01, quantile: 0.02, mean: 0.01, fill: 0.04 },
  },
  'a ratio': {
    row(stream) {
      const x = Math.exp(3 * stream.uniform());
      return { x, y: x * (1.8 + 0.6 * stream.uniform()) };
    },
    domains: { x: { low: 0.5, high: 27 }, y: { low: 1, high: 50 } },
    relations: ['ratio'],
    tolerance: { score: 0.04, probability: 0.03, quantile: 0.07, mean: 0.03, fill: 0.04 },
  },
  'a ratio on a grid': {
    row(stream) {
      const x = Math.round(5 * Math.exp(2.5 * stream.uniform()));
      return { x, y: Math.round(x * (2.6 + 0.8 * stream.uniform())) };
    },
    domains: { x: range(2, 82), y: range(8, 220) },
    relations: ['ratio'],
    // A score is the density at the value itself, where other answers integrate over its step.
    tolerance: { score: 0.2, probability: 0.05, quantile: 0.03, mean: 0.03, fill: 0.15 },
  },
  'an order': {
    row(stream) {
      const [a, b] = [stream.integer(12), stream.integer(12)];
      return { low: Math.min(a, b), high: Math.max(a, b), kind: pick(stream, a + b > 10 ? 'xxy' : 'xyy') };
    },
    domains: { low: range(0, 11), high: range(0, 11), kind: [...'xy'] },
    keeps: ({ low, high }) => low <= high,
    relations: ['order!'],
  },
  'a calendar': {
    row(stream) {
      const date = day(stream.integer(140));
      return { date, crowd: pick(stream, isWeekend(date) ? 'xxxxy' : 'xyyyy') };
    },
    domains: { date: range(0, 139).map(day), crowd: [...'xy'] },
    relations: ['calendar'],
    // A fill rests on 24 of the days.
    tolerance: { fill: 0.06 },
  },
  'gaps that depend on a column': {
    row(stream) {
      const [kind, age] = [pick(stream, 'xy'), stream.integer(6)];
      return {
        kind,
        age,
        partner: kind === 'x' || stream.uniform() < 0.1 ? null : within(0, 5, age + stream.normal()),
      };
    },
    domains: { kind: [...'xy'], age: range(0, 5), partner: range(0, 5) },
    present: 'partner',
    relations: ['gaps'],
  },
  'a Gaussian mixture': {
    row(stream) {
      const [kind, u] = [pick(stream, 'xy'), stream.normal()];
      const v = (kind === 'x' ? 0.8 : -0.6) * u + 0.6 * stream.normal();
      return { kind, u: within(0, 59, 30 + 14 * u), v: within(0, 59, 30 + 14 * v) };
    },
    domains: { kind: [...'xy'], u: range(0, 59), v: range(0, 59) },
    relations: [],
    options: { members: ['gaussians'], units: 2 },
    tolerance: { score: 0.005, probability: 0.005, mean: 0.01 },
  },
};

describe.each(Object.entries(CASES))('with %s', (_, { row, relations, options, tolerance, ...space }) => {
  it('every answer of the stored model agrees with enumeration', async () => {
    const stream = new RandomStream(1);
    const rows = Array.from({ length: ROWS }, () => row(stream));
    const batches = () => [rows.slice(0, 500), rows.slice(500)];
    const fitted = await TableModel.fit(batches, {
      ...QUIET,
      units: 8,
      epochs: 4,
      members: [],
      threads: 1,
      ...options,
    });
    const bytes = fitted.toBytes();
    const model = await InferenceModel.fromBytes(bytes, { ...QUIET, threads: 1 });
    const complete = rows.filter((each) => !Object.values(each).includes(null)).slice(0, 5);
    expect(model.score(complete)).toEqual(fitted.score(complete));
    const errors = compareWithEnumeration(model, space, complete);
    expect(model.relations.map(({ kind, isLaw }) => kind + (isLaw ? '!' : ''))).toEqual(
      expect.arrayContaining(relations),
    );
    expect(decodeModel(bytes).members.gaussians !== undefined).toBe(options?.members !== undefined);
    const limits = { ...EXACT, ...tolerance };
    expect(Object.entries(errors).filter(([kind, error]) => !(error <= limits[kind as keyof Errors]))).toEqual([]);
  });
});
