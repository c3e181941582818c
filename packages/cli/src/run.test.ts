import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readTable } from '@tensorweave/io/tables';
import { TableModel } from '@tensorweave/tables/inference';
import { runCommand } from './testing/command.js';

const PENGUINS = join(__dirname, '../../../examples/demo/data/penguins.csv');
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-cli-'));
const MODEL = join(folder, 'penguins.model');
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, text: string) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

async function tensorweave(...argv: string[]) {
  const result = await runCommand(...argv);
  return { ...result, lines: result.stdout.trimEnd().split('\n') };
}

async function fitted(name: string, csv: string, ...flags: string[]) {
  const model = join(folder, `${name}.model`);
  const { status } = await tensorweave(
    'fit',
    file(name, csv),
    '--out',
    model,
    '--units',
    '4',
    '--epochs',
    '5',
    ...flags,
  );
  expect(status).toBe(0);
  return model;
}

beforeAll(async () => {
  const { status, stdout, stderr } = await tensorweave('fit', PENGUINS, '--out', MODEL, '--units=8', '--epochs=8');
  expect([status, stdout]).toEqual([0, '']);
  expect(stderr).toMatch(/^Fitted 344 rows and 7 columns/);
});

describe('score', () => {
  it('matches columns by name, keeps a row of gaps and agrees with the library', async () => {
    const table = file('some.csv', 'tag,Sex,Body Mass (g)\na,MALE,4000\n,,\nc,ROBOT,\n');
    const { lines, stderr } = await tensorweave('score', MODEL, table, '--keep', 'tag');
    const [expected] = (await TableModel.fromBytes(readFileSync(MODEL))).score({ 'Body Mass (g)': 4000, Sex: 'MALE' });
    expect(lines).toEqual(['tag,log_prob', `a,${+expected.toFixed(6)}`, ',0.0', expect.stringMatching(/^c,-\d/)]);
    expect(stderr).toContain('some.csv, line 4, column "Sex": "ROBOT" was not seen');
    expect(stderr).toContain('no column "tag"');
  });

  it('names the surprising field with --anomaly', async () => {
    const table = file('odd.csv', 'Species,Flipper Length (mm),Body Mass (g)\nGentoo,220,52000\n');
    const { lines } = await tensorweave('score', MODEL, table, '--anomaly');
    expect(lines[0]).toBe('log_prob,anomaly,surprising_fields');
    expect(lines[1]).toMatch(/^-[\d.]+,(0\.999\d*|1\.0),Body Mass \(g\): 52000 \(expected [45]\d\d\d\)/);
  });

  it('takes a category for a category, whatever else is in the file', async () => {
    const model = await fitted(
      'damage.csv',
      `damage,code\n${'None,1.10\nMinor,x\nNone,1.1\nMinor,y\nNone,z\n'.repeat(6)}`,
    );
    const { lines } = await tensorweave('score', model, file('none.csv', 'damage\nNone\n'));
    expect(Math.exp(Number(lines[1]))).toBeCloseTo(0.6, 1);
  });
});

describe('impute', () => {
  it('fills the gaps and leaves every other cell as it was spelled', async () => {
    const table = file('gaps.csv', 'id,Beak Length (mm),Body Mass (g),Species\n007,39.10,NA,Adelie\n,4.9e1,5600,\n');
    const { lines } = await tensorweave('impute', MODEL, table);
    expect(lines[0]).toMatch(/^id,Beak Length \(mm\),Body Mass \(g\),Species,Island,/);
    expect(lines[1]).toMatch(/^007,39\.10,3\d\d\d(\.\d)?,Adelie,/);
    expect(lines[2]).toMatch(/^,4\.9e1,5600,Gentoo,Biscoe,/);
  });

  it('keeps decimal commas', async () => {
    const { lines } = await tensorweave(
      'impute',
      MODEL,
      file('de.csv', 'Beak Length (mm);Species\n39,1;Adelie\n;Gentoo\n'),
    );
    expect(lines[1]).toMatch(/^"?39,1"?;Adelie;/);
    expect(lines[2]).toMatch(/^"?4\d,\d+"?;Gentoo;/);
  });

  it('reads decimal commas beside a declared gap', async () => {
    const csv = `a;b\n${'1,100;0,5\n1,300;-9,9\n'.repeat(10)}?;-9,9\n`;
    const model = await fitted('marked.csv', csv, '--missing', '?', '--missing', '-9,9');
    const { lines } = await tensorweave('impute', model, join(folder, 'marked.csv'));
    expect(lines.at(-1)).toMatch(/^"?1,[12]\d*"?;"?0,5"?$/);
  });

  it('spells a boolean as its column does, and fills a CSV in place', async () => {
    const model = await fitted('truths.csv', `a,b,c\n${'yes,TRUE,-5%\n'.repeat(9)},,-5%\n`, '--type', 'a=boolean');
    const table = join(folder, 'truths.csv');
    await tensorweave('impute', model, table, '--out', table);
    expect(readFileSync(table, 'utf8')).toBe(`a,b,c\n${'yes,TRUE,-5%\n'.repeat(10)}`);
  });

  it('escapes formulas unless told not to, and leaves negative numbers', async () => {
    const model = await fitted('formulas.csv', `what,x\n${'=1+1,-2\n'.repeat(9)}`);
    const table = file('formula-gaps.csv', 'what,x\n,-2\n=1+1,\n');
    expect((await tensorweave('impute', model, table)).lines).toEqual(['what,x', "'=1+1,-2", "'=1+1,-2"]);
    expect((await tensorweave('sample', model, '--count', '1', '--no-escape')).lines).toEqual(['what,x', '=1+1,-2']);
  });

  it('scores its own escaped samples as the categories that they were', async () => {
    const model = await fitted('signs.csv', `test,x\n${'+ve,1\n-ve,2\n'.repeat(9)}`);
    const { stdout } = await tensorweave('sample', model, '--count', '5');
    expect(stdout).toMatch(/'[+-]ve/);
    expect((await tensorweave('score', model, file('drawn.csv', stdout), '--unseen', 'error')).status).toBe(0);
  });

  it('keeps the format of lined-up columns without a header, and writes numbers to a workbook', async () => {
    const rows = 'a   2   5\nb   2   6\n'.repeat(9);
    const model = await fitted('lined.data', rows);
    const table = file('lined-gaps.data', `${rows}b   ?   6\n`);
    expect((await tensorweave('impute', model, table, '--keep-format')).stdout).toBe(`${rows}b   2   6\n`);
    await tensorweave('impute', model, table, '--out', join(folder, 'filled.xlsx'));
    const filled = await readTable(join(folder, 'filled.xlsx'));
    expect(filled.toRecords().at(-1)).toEqual({ 0: 'b', 1: 2, 2: 6 });
  });

  it('gives a file without a header none', async () => {
    const model = await fitted('bare.csv', 'a,1\nb,0\n'.repeat(20), '--no-header');
    const table = file('bare-gaps.csv', 'a,\n,0\n');
    expect((await tensorweave('impute', model, table, '--no-header')).lines).toEqual(['a,1', 'b,0']);
    expect((await tensorweave('impute', model, table)).stderr).toContain('add --no-header');
  });
});

it('answers a query, and samples under a condition', async () => {
  const species = await tensorweave('query', MODEL, 'Species', '--given', 'Flipper Length (mm)=225');
  expect(species.lines.slice(0, 2)).toEqual(['Species,probability', expect.stringMatching(/^Gentoo,0\.9/)]);
  const mass = await tensorweave('query', MODEL, 'Body Mass (g)', '--quantile', '0.5');
  expect(mass.stdout).toMatch(/^statistic,value\nmean,4[12]\d\d.*\nstddev,[78]\d\d.*\nquantile_0.5,[34]\d\d\d\n$/);
  const { lines } = await tensorweave('sample', MODEL, '--count', '20', '--given', 'Island=Dream', '--seed', '-1');
  expect(lines.slice(1).map((line) => line.split(',')[1])).toEqual(new Array(20).fill('Dream'));
});

it('says that an unseen condition has no effect', async () => {
  const { stderr } = await tensorweave('query', MODEL, 'Species', '--given', 'Sex=male');
  expect(stderr).toMatch(/"male" was not seen .* no effect on the other columns. Did you mean "MALE"\?/);
});

it('writes to stdout for --out -, and with tabs to a .tsv', async () => {
  const { stdout } = await tensorweave('sample', MODEL, '--count', '2', '--out', '-');
  await tensorweave('sample', MODEL, '--count', '2', '--out', join(folder, 'drawn.tsv'));
  expect(readFileSync(join(folder, 'drawn.tsv'), 'utf8')).toBe(stdout.replaceAll(',', '\t'));
});

it('takes the columns of an npy array in order with --no-header', async () => {
  const model = await fitted('plain.csv', '1,2\n3,4\n'.repeat(9), '--no-header');
  const array = join(folder, 'plain.npy');
  await tensorweave('convert', file('plain.jsonl', '{"x":[1,2]}\n{"x":[3,2]}\n'), array);
  const { lines } = await tensorweave('score', model, array, '--no-header');
  expect(lines).toEqual((await tensorweave('score', model, file('two.csv', '1,2\n3,2\n'), '--no-header')).lines);
  expect(lines).toHaveLength(3);
});

it('converts a table, and describes it and the model', async () => {
  const copy = join(folder, 'penguins.jsonl');
  await tensorweave('convert', PENGUINS, copy, '--rows', ':100');
  expect((await tensorweave('inspect', copy)).lines[0]).toMatch(/: jsonl, .* 100 rows, 7 columns$/);
  expect((await tensorweave('score', MODEL, copy)).lines).toEqual(
    (await tensorweave('score', MODEL, PENGUINS)).lines.slice(0, 101),
  );
  const { stdout } = await tensorweave('inspect', MODEL);
  expect(stdout).toMatch(/Species +category +no gaps +Adelie, Gentoo, Chinstrap\n[^]*└─ /);
});

it('draws names as text', async () => {
  const model = await fitted('names.csv', `<b>&amp;\\N,"a""]; b"\n${'1,x\n2,y\n'.repeat(5)}`);
  const { stdout } = await tensorweave('inspect', '--svg', model);
  expect(stdout).toContain('>&lt;b&gt;&amp;amp;\\N</text>');
  expect(stdout).toContain('>a&quot;]; b</text>');
});

describe('a failure is one line, and leaves the old model', () => {
  const stray = `x,y\n${'1.5,a\n2,b\n'.repeat(5)}two,a\n`;
  it.each<[() => string[], number, RegExp]>([
    [() => ['fit', file('empty.csv', ''), '--out', MODEL], 1, /empty\.csv/],
    [() => ['fit', file('head.csv', 'a,b\n'), '--out', MODEL], 1, /head\.csv has no rows/],
    [
      () => ['fit', file('stray.csv', stray), '--out', MODEL],
      1,
      /stray\.csv, line 12, column "x": "two" .*--missing.*--type/,
    ],
    [() => ['fit', PENGUINS, '--out', MODEL, '--type', 'sex=category'], 1, /no column "sex".*"Sex"/],
    [() => ['fit', MODEL, '--out', MODEL], 1, /would replace its own table/],
    [() => ['fit', PENGUINS, '--out', join(MODEL, 'inner')], 1, /inner: no file can be made there/],
    [() => ['fit', PENGUINS], 2, /--out MODEL is missing/],
    [() => ['fit', PENGUINS, '--out', MODEL, '--units', 'many'], 2, /--units must be a whole number/],
    [() => ['score', MODEL, file('other.csv', 'a,b\n1,2\n')], 1, /other\.csv: the model has no column "a"/],
    [() => ['score', PENGUINS, MODEL], 1, /penguins\.csv: it is a table, but a model is needed/],
    [() => ['score', MODEL, file('typo.csv', 'Island,Specis\nDream,x\n')], 1, /"Species"\? If not, set --unknown/],
    [() => ['score', MODEL, PENGUINS, '--out', MODEL], 1, /would replace its own model/],
    [() => ['score', MODEL, file('own.csv', 'Sex\nMALE\n'), '--out', join(folder, 'own.csv')], 1, /its own table/],
    [() => ['impute', MODEL, PENGUINS, '--out', MODEL], 1, /would replace its own model/],
    [() => ['sample', MODEL, '--count', '1', '--out', MODEL], 1, /would replace its own model/],
    [() => ['inspect', MODEL, '--svg', MODEL], 1, /would replace its own model/],
    [() => ['sample', MODEL, '--count', '1', '--given', 'Sex='], 2, /no value for column "Sex"/],
    [() => ['query', MODEL, 'Sex', '--given', 'Body Mass (g)=big'], 1, /"big" is not a number\.\n/],
    [() => ['convert', PENGUINS, '-'], 2, /OUT must name a file/],
    [() => ['score', MODEL, PENGUINS, '--out', join(folder, 'x.parquet')], 2, /writes CSV/],
    [() => ['query', MODEL, 'Species', '--given', 'Isle=Dream'], 1, /no column "Isle"/],
    [() => ['sample', MODEL, '--count', '1', '--sed', '1'], 2, /no flag --sed/],
    [() => ['train'], 2, /no command "train"/],
  ])('case %#', async (argv, expected, message) => {
    const before = readFileSync(MODEL);
    const { status, stdout, stderr } = await tensorweave(...argv());
    expect([status, stdout, stderr.split('\n').length]).toEqual([expected, '', 2]);
    expect(stderr).toMatch(message);
    expect(readFileSync(MODEL).equals(before)).toBe(true);
  });
});

it('fails when the last write to stdout does not fit in its file', () => {
  const bin = join(__dirname, '../bin/tensorweave.js');
  const script = 'ulimit -f 1; "$0" "$1" sample "$2" --count 100 > "$3"';
  const { status, stderr } = spawnSync('sh', ['-c', script, process.execPath, bin, MODEL, join(folder, 'cut.csv')]);
  expect([status, String(stderr)]).toEqual([1, expect.stringContaining('cannot write the output')]);
});
