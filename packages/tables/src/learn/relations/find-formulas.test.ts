import { RandomStream } from '@tensorweave/host';
import { NumberModel } from '../../columns/number-model.js';
import { chooseBins } from '../choose-bins.js';
import { FormulaSearch } from './find-formulas.js';

const stream = new RandomStream(0);
const extra = () => (stream.uniform() < 0.7 ? 0 : stream.integer(100) - 30);

/** The columns that formulas tell. */
function toldIn(row: () => Record<string, number>, taken: string[] = []) {
  const rows = Array.from({ length: 600 }, row);
  const numbers = Object.keys(rows[0]).map((name) => {
    const values = Float64Array.from(rows, (each) => each[name]);
    const known = values.filter(Number.isFinite);
    return { values, model: new NumberModel({ name, kind: 'number', ...chooseBins(known, known.length) }) };
  });
  return new FormulaSearch(numbers, [], () => 0).run(new Set(taken)).map(({ column }) => column);
}

it('a formula leaves alone a column that is often 0', () => {
  const withZeros = (share: number) => () => {
    const finished = stream.uniform() < share ? 0 : stream.integer(9000);
    const rest = stream.integer(3000);
    return { finished, rest, floor: finished + rest + extra() };
  };
  expect(toldIn(withZeros(0), ['floor', 'rest'])).toEqual(['finished']);
  expect(toldIn(withZeros(0.2), ['floor', 'rest'])).toEqual([]);
});

it('of two columns that follow each other, the one without gaps is the parent', () => {
  const row = () => {
    const shed = stream.integer(900);
    return { built: shed + extra(), shed: stream.integer(3) ? shed : NaN };
  };
  expect(toldIn(row)).toEqual(['shed']);
});

it('a column that often equals another follows it, however far off its other values are', () => {
  const amount = () => Math.round(100 * Math.exp(5 + stream.normal())) / 100;
  const withEqual = (share: number) => () => {
    const due = amount();
    return { due, paid: stream.uniform() < share ? due : 3 * amount() };
  };
  expect(toldIn(withEqual(0.6), ['due'])).toEqual(['paid']);
  expect(toldIn(withEqual(0), ['due'])).toEqual([]);
});
