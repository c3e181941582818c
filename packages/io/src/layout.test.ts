import fc from 'fast-check';
import { Table } from '@tensorweave/host';
import { formatCsv, parseCsv, parseTable, replaceCells } from './text.js';

const RECORDS = Array.from({ length: 12 }, (_, i) => ({
  town: ['New York', 'Köln', 'Oslo'][i % 3],
  year: 1990 + i,
  rate: i === 4 ? null : 100.5 - 3 * i,
}));
const HEADER = 'town,year,rate\n';
const BODY = RECORDS.map((row) => `${Object.values(row).join()}\n`).join('');
const lineUp = (cells) => `${cells[0].padEnd(10)}${cells[1].padStart(6)}${cells[2].padStart(8)}\n`;

async function read(text, options = {}) {
  const notices: string[] = [];
  const table = await parseTable(text, { source: 'a', onNotice: (notice) => notices.push(notice), ...options });
  return { rows: table.toRecords(), names: table.names, notices: notices.join('\n') };
}

describe('the table in a file', () => {
  it.each([
    ['notes of two cells', `Source,Census\n\nUpdated,2024-05-02\n\n${HEADER}${BODY}`, /line 1: .*"skip"/],
    ['padded notes', `Source,Census,\nUpdated,2024,\n${HEADER}${BODY}`, /start on line 3/],
    ['a title with more commas than the table', `Rates, by town, by year, 2024\n${HEADER}${BODY}`, /line 1/],
    ['forty comments', `${'# a, b, c\n'.repeat(40)}${HEADER}${BODY}`, /start on line 41/],
    ['units', `${HEADER},-,%\n${BODY}`, /lines 1 to 2 .*names on line 1/],
    ['a group above the names', `,Values,Values\n${HEADER}${BODY}`, /names on line 2/],
    ['footnotes', `${HEADER}${BODY}_____\n"Until 1995:\nold borders"\nPrinted today`, /line 14: skipped 3 rows/],
    ['padded footnotes', `${HEADER}${BODY},,\nSource:,Census,\nFigures are provisional,,\n`, /line 15/],
    ['a note over two rows', `${HEADER}${BODY}Towns,,\n,as they were in 1990,\n`, /line 14: skipped 2 rows/],
    ['a row of sums', `${HEADER}${BODY}Total,,919.5\nSource: us\n`, /line 14: .*'Total', sums the others.* to 1\./],
    ['a Markdown fence', `\`\`\`csv\n${HEADER}${BODY}\`\`\`\n`, /line 15: skipped 1 row/],
    ['a note with commas', `${HEADER}${BODY}Source: towns, counties, states, and more\n`, /line 14/],
    ['a comma after each line', (HEADER + BODY).replaceAll('\n', ',\n'), /^$/],
    ['a comma after each row', HEADER + BODY.replaceAll('\n', ',\n'), /^$/],
    ['a short row', HEADER + BODY.replace(',\n', '\n'), /line 6: this row stops/],
    [
      'lined-up columns',
      `Rates\n\n${(HEADER + BODY).replace(/(.*)\n/g, (_, line) => lineUp(line.split(',')))}`,
      /lined up/,
    ],
  ])('is found beside %s', async (_, text, notice) => {
    expect(await read(text)).toMatchObject({ rows: RECORDS, notices: expect.stringMatching(notice) });
  });

  it('has its footnotes found when they start a chunk', async () => {
    const body = 'a,1\n'.repeat(65_534);
    expect((await parseCsv(`id,n\n${body}Source: us\nand others\n`, { onNotice() {} })).numRows).toBe(65_534);
  });

  it.each([
    ['a last row of gaps', `${HEADER}${BODY}Bern,,\n`, 13, 3],
    ['a last row of gaps above a source', `${HEADER}${BODY}Bern,,\nSource: us\n`, 13, 3],
    ['a town called Total', `${HEADER}${BODY}Total,2002,64.5\n`, 13, 3],
    ['a word for a gap in the first row', `${HEADER}Bern,unknown,unknown\n${BODY}`, 13, 3],
    ['years as names', `town,1990,1991\n${BODY}`, 12, 3],
    ['one column of amounts', `net weight\n${'12 kg\n7 kg\n'.repeat(6)}`, 12, 1],
    ['one column of phone numbers', `phone\n${'555 12 4567\n'.repeat(12)}`, 12, 1],
    ['one column of grouped numbers', `total sales\n${'12 345\n'.repeat(12)}`, 12, 1],
    ['an unnamed column with a late value', `a,\n${'1,\n'.repeat(200_000)}2,3\n`, 200_001, 2],
  ])('keeps %s', async (_, text, rows, columns) => {
    const table = await parseCsv(text, { onNotice() {} });
    expect([table.numRows, table.names.length]).toEqual([rows, columns]);
  });

  it('takes a first row like the others for data, unless told', async () => {
    expect(await read(BODY)).toMatchObject({ names: ['0', '1', '2'], notices: expect.stringContaining('--header') });
    expect(await read(BODY, { header: true })).toMatchObject({ names: ['New York', '1990', '100.5'], notices: '' });
  });

  it.each([
    ['10,20,30', '12,25,11\n31,9,28\n17,22,36\n', '10'],
    ['5,25,50', '12.5,25,11\n3.1,9,58\n17,22,36.5\n', '5'],
    ['1,3,5', '2,3,4\n5,1,1\n1,4,5\n', '0'],
    ['12,20,30', '12,25,11\n31,9,28\n17,22,36\n', '0'],
  ])('tells the marks of a scale from data in %s', async (first, body, name) => {
    const { names, notices } = await read(`${first}\n${body.repeat(3)}`);
    expect([names[0], notices]).toEqual([name, expect.stringContaining('-header')]);
  });

  it('joins a header whose rows name no column alone', async () => {
    const text = `,Men,,Women,\nyear,n,rate,n,rate\n${'1990,1,2.5,3,4.5\n'.repeat(6)}`;
    expect((await read(text)).names).toEqual(['year', 'Men n', 'Men rate', 'Women n', 'Women rate']);
  });

  it('skips what the options say, and nothing else', async () => {
    const text = `An "open quote\n"x" y\n${HEADER}${BODY}Total,1,2\n`;
    expect(await read(text, { skip: 2, skipFooter: 1 })).toMatchObject({ rows: RECORDS, notices: '' });
    expect((await read(`${HEADER}${BODY}Source: us\n`, { skipFooter: 0 })).rows).toHaveLength(13);
    await expect(parseCsv(text, { colums: [] } as never)).rejects.toThrow('Did you mean "columns"?');
  });

  it('names a guessed encoding, and the line that a given one cannot read', async () => {
    const bytes = Buffer.from('city\nOslo\n\xa3\xf3d\x9f\n', 'latin1');
    expect((await read(bytes)).notices).toMatch(/line 3: .*windows-1252.*"encoding"/);
    expect((await read(bytes, { encoding: 'cp1250' })).rows[1]).toEqual({ city: 'Łódź' });
    await expect(read(bytes, { encoding: 'utf-8' })).rejects.toThrow('line 3');
  });

  it('reads back what was escaped for spreadsheets', () => {
    const cell = fc.string({ unit: fc.constantFrom(..."'=+-@1a"), minLength: 1 });
    const survives = async (a: string[]) => {
      const table = await parseCsv(formatCsv(new Table({ '=a': a })), { text: true, header: true });
      expect(table.column('=a').values).toEqual(a);
    };
    return fc.assert(fc.asyncProperty(fc.array(cell), survives), { seed: 1, numRuns: 60 });
  });
});

it('reads ARFF, dense and sparse, and names the line of a fault', async () => {
  const head = "% c\n@relation r\n@attribute 'a b' {1,'it\\'s, x'}\n@attribute n numeric\n@data\n";
  expect((await read(`${head}'it\\'s, x', 2.5 % why\n?,?\n\n{1 7}\n1,3,{0.5}\n`)).rows.map(Object.values)).toEqual([
    ["it's, x", 2.5],
    [null, null],
    ['1', 7],
    ['1', 3],
  ]);
  await expect(read(`${head}1,2\n1\n`)).rejects.toThrow('line 7');
});

describe('replaceCells', () => {
  const encodings = {
    utf8: (text) => Buffer.from(`\ufeff${text}`),
    latin1: (text) => Buffer.from(text, 'latin1'),
    utf16: (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  };

  it.each(Object.entries(encodings))('changes the cells and no other byte of %s', async (_, encode) => {
    const file = (a, b, c, d) =>
      encode(`Köln\r\nwhat;n;m\r\n"x\ny";1,5;2\r\n"${a}"; ${b} ;3\r\n+/-;2,5${c}\r\n${d};4,5;5\r\n\r\nSource: us`);
    const table = await parseCsv(file('', 'NA', '', ''), { onNotice() {} });
    const cells = { what: [null, 'é"', null, '+/-'], n: [null, 2.25, null, null], m: [null, null, 7, null] };
    const changed = await replaceCells(file('', 'NA', '', ''), new Table(cells, table));
    expect(Buffer.from(changed)).toEqual(file('é""', '2,25', ';7', '+/-'));
  });

  it('escapes a formula that is new to its column, and refuses what the encoding lacks', async () => {
    const bytes = Buffer.from('a,b\né,1\n,2\n', 'latin1');
    const table = await parseCsv(bytes, { onNotice() {} });
    const change = (text) => replaceCells(bytes, new Table({ a: [null, text] }, table));
    expect(Buffer.from(await change('=1,2')).toString('latin1')).toBe(`a,b\né,1\n"'=1,2",2\n`);
    await expect(change('Łódź')).rejects.toThrow(/line 3: windows-1252 cannot hold/);
  });
});
