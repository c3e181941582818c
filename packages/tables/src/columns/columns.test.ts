import { RandomStream, Table } from '@tensorweave/host';
import fc from 'fast-check';
import { chooseBins } from '../learn/choose-bins.js';
import { GapMarkers } from '../spelling/gap-markers.js';
import { NumberModel } from './number-model.js';

const modelOf = (values: number[]) =>
  new NumberModel({ name: 'x', kind: 'number', ...chooseBins(values, values.length) });

function encoded(model: NumberModel, value: number) {
  const [values, codes, scores] = [Float64Array.of(value), new Float32Array(1), new Float64Array(1)];
  model.encode(values, codes, 1);
  model.addLogShares(values, codes, 1, scores);
  return { code: codes[0], logShare: scores[0] };
}

function densityOf(model: NumberModel, value: number) {
  const { code, logShare } = encoded(model, value);
  return model.shares[code] * Math.exp(logShare);
}

function draws(count: number, draw: (stream: RandomStream) => number) {
  const stream = new RandomStream(1);
  return Array.from({ length: count }, () => draw(stream));
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

describe('the bins of a number', () => {
  it('give whole numbers masses that sum to 1, with gaps and tails', () => {
    const lists = fc.array(fc.oneof(fc.integer({ min: -3, max: 9 }), fc.integer({ min: -300, max: 300 })), {
      minLength: 1,
      maxLength: 200,
      size: 'max',
    });
    fc.assert(
      fc.property(lists, (values) => {
        const model = modelOf(values);
        let total = 0;
        for (let value = -8000; value <= 8000; value++) total += densityOf(model, value);
        expect(total).toBeCloseTo(1, 3);
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  it('single out round amounts that are too rare to fill a bin', () => {
    const amount = (s: RandomStream) => (s.uniform() < 0.06 ? 1000 * (1 + s.integer(19)) : s.integer(20_000));
    const model = modelOf(draws(4000, amount));
    const singles = model.stretches.filter(({ code }) => model.isSingle(code)).map(({ low }) => low + 0.5);
    expect(singles).toEqual(Array.from({ length: 19 }, (_, i) => 1000 * (i + 1)));
    expect(mean(singles.map((value) => densityOf(model, value))) / (0.06 / 19)).toBeCloseTo(1, 0);
  });

  it('give reals a density that integrates to 1, with the mass of a repeated value', () => {
    const values = draws(500, (s) => (s.uniform() < 0.6 ? 0 : s.uniform() < 0.5 ? 3 + s.normal() : 40 + s.uniform()));
    const model = modelOf(values);
    let total = densityOf(model, 0) * model.resolution;
    expect(total).toBeCloseTo(mean(values.map((value) => Number(value === 0))), 2);
    for (let x = -300.0001; x < 300; x += 0.001) total += 0.001 * densityOf(model, x);
    expect(total).toBeCloseTo(1, 3);
  });

  it('give a repeated value the same share of density in any unit', () => {
    const values = draws(2000, (s) => (s.uniform() < 0.6 ? 0 : Math.round(5000 * Math.exp(s.normal())) / 100));
    const converted = modelOf(values.map((value) => value / 3.7));
    expect(converted.spec.grid).toBeUndefined();
    expect(densityOf(converted, 0) / densityOf(modelOf(values), 0)).toBeCloseTo(3.7, 2);
  });

  it('take the last bits of equal quotients for no step', () => {
    const quotient = (s: RandomStream) => (0.1 * s.integer(40)) / (0.1 * (1 + s.integer(40)));
    expect(modelOf(draws(2000, quotient)).resolution).toBeGreaterThan(1e-6);
  });

  it('take no value for a spike where all are copied alike', () => {
    const model = modelOf(draws(300, (s) => s.normal()).flatMap((value) => [value, value, value]));
    expect(model.peak).toBe(0);
  });

  it('always hold every training value, in order, and score any finite value', () => {
    const number = fc.oneof(
      fc.double({ min: -1e100, max: 1e100, noNaN: true }),
      fc.constantFrom(0, 0.1, 0.1 + 0.2, 0.3, 1, 100),
      fc.float({ min: 0, max: 1, noNaN: true }),
    );
    fc.assert(
      fc.property(
        fc.array(number, { minLength: 1, maxLength: 60, size: 'max' }),
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        (values, other) => {
          const model = modelOf(values);
          const { low, high } = model.spec.bins;
          low.forEach((edge, bin) => expect(edge <= high[bin] && (bin === 0 || edge >= high[bin - 1])).toBe(true));
          for (const value of values) expect(model.reserveBeyond(value, encoded(model, value).code)).toBeUndefined();
          for (const value of [...values, other]) expect(Number.isFinite(encoded(model, value).logShare)).toBe(true);
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  it('keep the mean of a long tail', () => {
    const values = draws(5000, (s) => Math.exp(2 * s.normal()));
    const model = modelOf(values);
    expect((model.estimate(Float64Array.from(model.shares)) as number) / mean(values)).toBeCloseTo(1, 1);
  });

  it('keep draws to the signs, bounds and decimals of the data', () => {
    const model = modelOf(draws(80, (s) => Math.round(1 + 99 * s.uniform()) / 100));
    const stream = new RandomStream(2);
    for (let i = 0; i < 3000; i++) {
      const value = model.draw(i % model.codes, stream) as number;
      expect(value > 0 && value <= 1 && Number(value.toFixed(2)) === value).toBe(true);
    }
  });

  it('name the row and column of a cell that is no number', () => {
    const read = () => modelOf([1, 2]).read(new Table({ x: ['1', 'NA', '2 kg'] }), new GapMarkers());
    expect(read).toThrow('Row 3, column "x": "2 kg" is not a number');
  });
});
