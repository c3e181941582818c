// npm start [-- FILE]: fits the penguins table, or the user's own, and shows each kind of question.
import { readFile } from 'node:fs/promises';
import { parse, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { TableModel, type ColumnSummary, type EvidenceOptions, type TableFitProgress } from '@tensorweave/tables';
import { screen } from '@tensorweave/tables/report';
import type { Table } from '@tensorweave/host';
import { readTable, writeFileAtomic } from '@tensorweave/io/tables';
import { recoverHidden, splitRows } from './holdout.js';
import { readOptions, USAGE } from './options.js';
import { heading, oneLine, percent, printRows, show } from './print.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const MOST_ROWS = 50_000;
const SHOWN_COLUMNS = 15;

const withFlags = (message: string): string =>
  message.replace(/the option "(\w+?)s?"/g, (_, name: string) => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`);
const say = (message: string): void => console.log(withFlags(message));
const quoted = (word: string): string => (/^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const isSmallCategory = ({ categories = [] }: ColumnSummary): boolean =>
  categories.length > 1 && categories.length <= 12;

function showProgress({ fraction }: TableFitProgress): void {
  if (process.stderr.isTTY)
    process.stderr.write(fraction < 1 ? `\rFitting: ${Math.floor(100 * fraction)}%` : '\r\x1b[K');
}

function showImputation(model: TableModel, train: Table, test: Table): void {
  const recoveries = recoverHidden(model, train, test, Math.ceil(500 / test.numRows), 0).slice(0, SHOWN_COLUMNS);
  if (recoveries.length === 0) return;
  heading(
    'Fill gaps',
    `In ${test.numRows} rows that the model never saw, 15% of the cells were hidden and filled in again.`,
  );
  printRows([
    ['column', 'the model', 'always the mean or the commonest'],
    ...recoveries.map(({ column, numeric, model, baseline }) => [
      show(column),
      ...[model, baseline].map((value) =>
        numeric ? `off by ${show(Number(value.toPrecision(2)))}` : `${percent(value)} right`,
      ),
    ]),
  ]);
  if (recoveries.some(({ numeric }) => numeric)) console.log('\n  "Off by" is the root-mean-square error.');
}

function describeAnswer(model: TableModel, column: string, evidence: EvidenceOptions): string {
  const answer = model.query(column, evidence);
  if (answer.probabilities) {
    const likeliest = Object.entries(answer.probabilities).sort((a, b) => b[1] - a[1]);
    return likeliest
      .slice(0, 3)
      .map(([category, chance]) => `${show(category)} ${percent(chance)}`)
      .join(', ');
  }
  return `about ${show(answer.mean)}, and 90% between ${show(answer.quantiles[0.05])} and ${show(answer.quantiles[0.95])}`;
}

/** Asks about a category and about a number, given first nothing and then the values of their neighbours in the tree. */
function showQueries(model: TableModel, train: Table): string[] {
  heading('Ask about a column', 'Any column can be predicted from any others. The answers are exact under the model.');
  const { columns, training } = model;
  const { parents } = training.trees[0];
  const [example] = model.impute(train.slice(0, 1));
  const category = columns.findIndex(isSmallCategory);
  const targets = [category, columns.findLastIndex(({ kind }) => kind === 'number')].filter((index) => index >= 0);
  return (targets.length > 0 ? targets : [0]).map((target) => {
    const { name } = columns[target];
    const neighbours = columns.filter((_, other) => parents[other] === target || parents[target] === other);
    const conditions = neighbours.slice(0, 2).map((other) => [other.name, example[other.name]] as const);
    console.log(`  ${show(name)}`);
    printRows(
      Array.from({ length: conditions.length + 1 }, (_, known) => [
        known === 0
          ? '  knowing nothing'
          : `  ${known > 1 ? 'and' : 'given'} ${conditions[known - 1].map(show).join(' = ')}`,
        describeAnswer(model, name, { given: Object.fromEntries(conditions.slice(0, known)) }),
      ]),
    );
    return [quoted(name), ...conditions.slice(0, 1).map((pair) => `--given ${quoted(pair.join('='))}`)].join(' ');
  });
}

/** The chance of a high value of the last number, and what that tells of a category. */
function showRanges(model: TableModel): void {
  const number = model.columns.findLast(({ kind }) => kind === 'number');
  if (!number) return;
  heading('Ask about ranges', 'A range or a set of values can be the question, or the evidence.');
  const bound = model.query(number.name, { quantiles: [0.75] }).quantiles![0.75];
  const [where, words] = [{ [number.name]: { atLeast: bound } }, `${show(number.name)} >= ${show(bound)}`];
  const category = model.columns.find(isSmallCategory)?.name;
  printRows([
    [`the chance of ${words}`, percent(model.probability(where))],
    ...(category ? [[`${show(category)} where ${words}`, describeAnswer(model, category, { where })]] : []),
  ]);
}

function showPredictions(model: TableModel, test: Table): void {
  const { name: target } = model.columns.findLast(({ kind }) => kind === 'number') ?? model.columns.at(-1)!;
  const rows = test.slice(0, 4);
  heading('Predict a column', `${show(target)}, in rows that the model never saw:`);
  printRows([
    ['truth', 'prediction', 'how sure', 'moved most by'],
    ...model
      .predict(rows, { target, reasons: 1 })
      .map(({ prediction, probability, low, high, reasons = [] }, row) => [
        show(rows.cell(row, target)),
        show(prediction),
        probability === undefined ? `90% between ${show(low)} and ${show(high)}` : percent(probability),
        reasons.map(({ column, value }) => `${show(column)} = ${show(value)}`).join(),
      ]),
  ]);
}

function showRelations({ relations }: TableModel): void {
  if (relations.length === 0) return;
  heading('Relations', 'Found between the columns. Samples and fills keep the laws.');
  printRows(
    relations
      .slice(0, SHOWN_COLUMNS)
      .map(({ isLaw, description }) => [isLaw ? 'law' : 'tendency', oneLine(description)]),
  );
}

function showOddRows(model: TableModel, table: Table): void {
  heading(
    'Find odd rows',
    '"anomaly" is for a cell that does not fit its row, and "outlier" for a row far from the others.\n' +
      'Each runs from 0 to 1, and about 1% of ordinary rows pass 0.99.',
  );
  for (const { row, anomaly, outlier, reason } of screen(model, table.slice(0, 5000), { top: 3 })) {
    const place = table.locate(row).replace(/^.*, /, '');
    console.log(`  ${place}: anomaly ${anomaly.toFixed(4)}, outlier ${outlier.toFixed(4)}`);
    console.log(`    ${oneLine(reason)}`);
  }
}

function showSamples(model: TableModel): void {
  const rows = model.sample({ count: 5 });
  let width = 0;
  const columns = model.columns
    .map(({ name }) => [show(name), ...rows.map((row) => show(row[name]))])
    .filter((cells, index) => (width += 2 + Math.max(...cells.map((cell) => cell.length))) <= 118 || index === 0);
  const cut = columns.length < model.columns.length ? ` (the first ${columns.length} columns)` : '';
  heading('Make new rows', `Drawn from the model${cut}:`);
  printRows(columns[0].map((_, line) => columns.map((cells) => cells[line])));
}

async function main(): Promise<void> {
  const { file: given, help, reading, readingFlags, missing, types } = readOptions(process.argv.slice(2));
  if (help) return console.log(USAGE);
  const home = process.env.INIT_CWD ?? process.cwd();
  const file = given ?? resolve(ROOT, 'examples/demo/data/penguins.csv');
  const path = relative(process.cwd(), resolve(home, file)).startsWith('..')
    ? resolve(home, file)
    : relative(process.cwd(), resolve(home, file));

  const table = await readTable(path, { ...reading, missing, rows: [0, MOST_ROWS], onNotice: say });
  const size = `${table.numRows === MOST_ROWS ? 'the first ' : ''}${table.numRows} rows of ${table.names.length} columns`;
  console.log(`${path}: ${size}.`);
  if (given === undefined)
    console.log('Palmer penguins, collected by Dr. Kristen Gorman and the Palmer Station LTER (CC0).');

  const { train, test } = splitRows(table, table.numRows < 25 ? 0 : Math.min(1000, Math.round(table.numRows / 5)), 0);
  const started = performance.now();
  const fitted = await TableModel.fit(table.numRows < 25 ? table : train, {
    types,
    missing,
    decimal: reading.decimal,
    onNotice: ({ message }) => say(message),
    onProgress: showProgress,
  });
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  const saved = resolve(ROOT, 'out', `${parse(path).name}.model`);
  await writeFileAtomic(saved, fitted.toBytes());
  const model = await TableModel.fromBytes(await readFile(saved), { onNotice: () => {} });
  console.log(
    `Fitted a probabilistic circuit to ${train.numRows} of them in ${seconds} s, and saved it as ${relative(home, saved)}.`,
  );

  showRelations(model);
  if (test.numRows > 0) showImputation(model, train, test);
  const [question] = showQueries(model, train);
  showRanges(model);
  if (test.numRows > 0) showPredictions(model, test);
  showOddRows(model, table);
  showSamples(model);

  heading('Next', 'Run "npm start -- FILE" on your own table, or use the command:');
  const [data, stored] = [given ?? relative(home, file), relative(home, saved)].map(quoted);
  const flags = readingFlags.map((word) => ` ${quoted(word)}`).join('');
  const settings = [
    ...Object.entries(types).map((pair) => ` --type ${quoted(pair.join('='))}`),
    ...missing.map((marker) => ` --missing ${quoted(marker)}`),
  ];
  console.log(`  npx tensorweave fit ${data} --out ${stored}${flags}${settings.join('')}`);
  console.log(`  npx tensorweave impute ${stored} ${data}${flags}`);
  console.log(`  npx tensorweave query ${stored} ${question}`);
  console.log(`  npx tensorweave screen ${data}${flags}${settings.join('')}`);
  console.log(`  npx tensorweave report ${stored} ${data} --out report.html${flags}`);
}

await main().catch((error: Error) => {
  console.error(withFlags(error.message));
  process.exitCode = 1;
});
