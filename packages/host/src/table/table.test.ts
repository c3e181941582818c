import fc from 'fast-check';
import { Table } from './table.js';

describe('Table', () => {
  it('finds the narrowest exact type, and reads no gap as 0', () => {
    const table = Table.fromRecords([
      { n: 1, x: 0.5, ok: true, id: 2n ** 53n + 1n, at: new Date(0), mixed: 1 },
      { n: '', x: NaN, ok: null, id: 7, mixed: 'two', tags: ['a'] },
    ]);
    expect(
      table
        .entries()
        .map(([, column]) => column.type)
        .join(),
    ).toBe('integer,float,boolean,text,text,text,text');
    expect(table.toRecords()).toEqual([
      { n: 1, x: 0.5, ok: true, id: '9007199254740993', at: '1970-01-01T00:00:00.000Z', mixed: '1', tags: null },
      { n: null, x: null, ok: null, id: '7', at: null, mixed: 'two', tags: '["a"]' },
    ]);
  });

  it('keeps names that objects treat specially', () => {
    const table = new Table([
      ['b', [1]],
      ['2024', [2]],
      ['__proto__', [3]],
      ['length', [4]],
    ]);
    expect(table.names).toEqual(['b', '2024', '__proto__', 'length']);
    expect(Table.fromRecords(table.toRecords()).cell(0, '__proto__')).toBe(3);
  });

  it('joins parts into the table that their records make', () => {
    const cell = fc.oneof(fc.constant(null), fc.integer(), fc.boolean(), fc.constantFrom(0.5, 'a'));
    const records = fc.array(fc.record({ a: cell, b: cell }, { requiredKeys: [] }), { maxLength: 3 });
    const check = fc.property(records, records, (first, second) => {
      const joined = Table.concat([Table.fromRecords(first), Table.fromRecords(second)]);
      expect(joined.toRecords()).toEqual(Table.fromRecords([...first, ...second]).toRecords());
    });
    fc.assert(check, { seed: 1, numRuns: 300 });
  });

  it('follows rows back to their lines through a selection', () => {
    const table = new Table({ a: [1, 2, 3], b: ['x', 'y', 'z'] }, { origin: { source: 'f.csv', lines: [2, 5, 6] } });
    const picked = table
      .slice(-2)
      .take([1, 0])
      .select(['b'])
      .withColumns({ c: [true, false] });
    expect(picked.toRecords()).toEqual([
      { b: 'z', c: true },
      { b: 'y', c: false },
    ]);
    expect(picked.locate(1)).toBe('f.csv, line 5');
  });

  it("keeps the file's decimal mark with some of its rows", () => {
    const table = new Table(
      { mass: ['1.234 kg', '2 kg'] },
      { origin: { source: 'f.csv', lines: [2, 3], decimal: ',' } },
    );
    expect([table.take([0]), table.slice(1)].map(({ origin }) => origin?.decimal)).toEqual([',', ',']);
  });

  it('names the column or row at fault', () => {
    expect(() => new Table({ a: [1], b: [] })).toThrow("Column 'b' has 0 rows");
    expect(() => new Table({ a: [1] }).column('A')).toThrow("no column 'A'. It has: 'a'");
    expect(() => new Table({ a: [1] }).take([1])).toThrow('no row at index 1');
    expect(() => Table.fromRecords([{}, 3 as never])).toThrow('Row 2');
  });
});
