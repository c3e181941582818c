import fc from 'fast-check';
import { sum } from '../testing/shop.js';
import { borrowCounts } from './borrow-counts.js';

test('a state borrows what a walk to an entry, to another state and on to an entry gives', () => {
  const tables = fc
    .integer({ min: 1, max: 5 })
    .chain((width) => fc.array(fc.array(fc.nat(3), { minLength: width, maxLength: width }), { minLength: 1 }));
  fc.assert(
    fc.property(tables, (table) => {
      const toEntry = (row: number[], entry: number) => row[entry] / sum(row) || 0;
      const toState = (entry: number, row: number[]) => row[entry] / sum(table.map((each) => each[entry])) || 0;
      const walk = (row: number[], end: number) =>
        sum(
          row.flatMap((_, via) => table.map((other) => toEntry(row, via) * toState(via, other) * toEntry(other, end))),
        );
      const counts = Float64Array.from(table.flat());
      borrowCounts(counts, table[0].length, 2);
      const expected = table.flatMap((row) => row.map((count, entry) => count + 2 * walk(row, entry)));
      expected.forEach((count, i) => expect(counts[i]).toBeCloseTo(count, 9));
    }),
    { seed: 1, numRuns: 50 },
  );
});
