import { CircuitError } from '@tensorweave/circuit-core/internal/inference';
import { Table, type Cell } from '@tensorweave/host';
import { checkOptions } from '../check-options.js';
import { UNSEEN, type ColumnModel } from '../columns/column-model.js';
import { TableModel as FittableModel } from '../fittable-model.js';
import type { TrainingRows } from '../learn/options.js';
import { pauseFor } from '../learn/pause.js';
import { sourceOf, type RowSource } from '../learn/read-rows.js';
import { eachRun } from '../learn/read-training.js';
import { firstRows, RowSampler, sampleRoom } from '../learn/row-sample.js';
import { resolveReading, type ReadingOptions } from '../notices.js';
import type { ValueRows } from '../relations/relations.js';
import type { Schema } from '../schema.js';
import { checkLevel, workings, type TableModel } from '../table-model.js';
import type { Copies, ReportCard, ReportOptions } from './card.js';
import { measureErrors, type Errors } from './errors.js';
import { plotOf } from './plots.js';
import { weaknessesOf } from './weaknesses.js';

const MOST_ROWS = 1000;
const MOST_CELLS = 200_000;
const HELD_OUT_SHARE = 0.2;
const EXAMPLES = 5;
/** The bins of a longer table come from some of its rows, so their counts do not tell it from another. */
const COUNTED_ROWS = 10_000;
/** Smoothing moves a few counts between neighbouring bins. */
const NEAR = 0.1;
const QUIET = /* @__PURE__ */ resolveReading({ onNotice: () => {} });

/** Rows in random order, and whether they come from the table that the model was fitted to. */
async function readRows(
  source: RowSource,
  schema: Schema,
  trainingRows: number,
  reading: Required<ReadingOptions>,
): Promise<{ sample: ValueRows; isTraining: boolean }> {
  const { columns } = schema;
  const sampler = new RowSampler(columns.length, sampleRoom(columns.length));
  const counts = columns.map(({ codes }) => new Float64Array(codes));
  const tally = (run: ValueRows): void => {
    sampler.add(run);
    run.codes.data.forEach((code, i) => code === code && counts[i % columns.length][code]++);
  };
  const rows = await eachRun(source, schema, tally, reading);
  const sample = sampler.finish();
  if (sample.codes.rows === 0) throw new CircuitError('The table has no row with a value to judge the model by.');
  return { sample, isTraining: rows === trainingRows && (rows > COUNTED_ROWS || areOwnCounts(columns, counts)) };
}

/** Whether the running counts of the codes lie far nearer to the model's than those of as many new rows would. */
function areOwnCounts(columns: readonly ColumnModel[], counts: readonly Float64Array[]): boolean {
  let [squares, ofNewRows] = [0, 0];
  columns.forEach(({ shares, count }, column) => {
    let [level, excess] = [0, 0];
    shares.forEach((share, code) => {
      level += share;
      excess += counts[column][code] - share * count;
      squares += (share * excess ** 2) / count;
      ofNewRows += 2 * share * level * (1 - level);
    });
  });
  return squares <= NEAR * ofNewRows + 1e-9;
}

function tableOf({ columns }: Schema, { values }: ValueRows): Table {
  const cellsOf = (column: number): Cell[] =>
    Array.from(values[column], (value) => (value > UNSEEN ? columns[column].cellOf(value) : null));
  return new Table(columns.map(({ name }, column) => [name, cellsOf(column)] as const));
}

/** The rows in one run, of which there may be many. */
function valuesOf(schema: Schema, table: Table): ValueRows {
  const sampler = new RowSampler(schema.columns.length, table.numRows);
  for (const run of schema.encode(table, { ...QUIET, unknown: 'ignore' })) sampler.add(run);
  return sampler.finish();
}

/** Fits a model like `model` to the rows after the first `held`, and gives its errors on those. */
async function errorsOfTwin(
  model: TableModel,
  table: Table,
  held: number,
  { level, seed, threads, onProgress, signal }: ReportOptions & { level: number },
): Promise<Errors[]> {
  const rest = table.slice(held);
  const hasValue = (name: string): boolean =>
    rest.column(name).values.some((cell: unknown) => cell !== null && cell === cell);
  const kept = model.columns.filter(({ name }) => hasValue(name));
  const { target } = model.training;
  const twin = await FittableModel.fit(rest.select(kept.map(({ name }) => name)), {
    types: Object.fromEntries(kept.map(({ name, kind }) => [name, kind])),
    target: target !== undefined && hasValue(target) ? target : undefined,
    relations: model.relations.length > 0,
    ...{ seed, threads, onProgress, signal, onNotice: QUIET.onNotice },
  });
  try {
    const inner = workings.get(twin)!;
    const errors = await measureErrors(inner, valuesOf(inner.schema, table.slice(0, held)), level, pauseFor(signal));
    const byName = new Map(inner.schema.names.map((name, column) => [name, errors[column]]));
    return model.columns.map(({ name }) => byName.get(name) ?? { cells: 0, error: NaN, baseline: NaN });
  } finally {
    twin.dispose();
  }
}

/** `own` is how often each real row is in the training rows for being one of them. */
async function countCopies(
  training: RowSource,
  schema: Schema,
  [sampled, real]: readonly ValueRows[],
  own: number,
  reading: Required<ReadingOptions>,
): Promise<Copies> {
  const keysOf = ({ values, codes }: ValueRows): string[] =>
    Array.from({ length: codes.rows }, (_, row) => values.map((column) => column[row]).join());
  const [sampledKeys, realKeys] = [sampled, real].map(keysOf);
  const counts = new Map([...sampledKeys, ...realKeys].map((key) => [key, 0]));
  const tally = (run: ValueRows): void => {
    for (const key of keysOf(run)) if (counts.has(key)) counts.set(key, counts.get(key)! + 1);
  };
  await eachRun(training, schema, tally, reading);
  return {
    samples: sampledKeys.filter((key) => counts.get(key)! > 0).length,
    realShare: realKeys.filter((key) => counts.get(key)! > own).length / realKeys.length,
  };
}

/**
 * Judges a model by up to 1,000 of the rows, which it should not have seen. Given the very table that it was fitted to,
 * this holds out a fifth, and takes the errors from a second model of the rest.
 *
 * @example
 * ```ts
 * import { TableModel } from '@tensorweave/tables';
 * import { reportCard, reportHtml } from '@tensorweave/tables/report';
 *
 * const pets = Array.from({ length: 60 }, (_, i) => (i % 2 ? { pet: 'cat', legs: 4 } : { pet: 'hen', legs: 2 }));
 * const model = await TableModel.fit(pets.slice(0, 40), { units: 2 });
 * console.log(reportHtml(await reportCard(model, pets.slice(40))).includes('legs')); // => true
 * ```
 */
export async function reportCard(
  model: TableModel,
  rows: TrainingRows,
  options: ReportOptions = {},
): Promise<ReportCard> {
  checkOptions('reportCard', options, ['training', 'level', 'seed', 'threads', 'onProgress', 'signal']);
  const inner = workings.get(model);
  if (!inner) throw new CircuitError('reportCard takes a TableModel first, and then the rows.');
  const { schema } = inner;
  const { seed, signal } = options;
  const [level, reading] = [checkLevel(options.level), resolveReading(options, inner.reading)];
  const source = sourceOf(rows, signal);
  const { sample, isTraining } = await readRows(source, schema, model.training.rows, reading);
  const refits = isTraining && options.training === undefined;
  if (refits && sample.codes.rows < 1 / HELD_OUT_SHARE) {
    throw new CircuitError('The table has too few rows to hold some out. Give rows that the model has not seen.');
  }

  const sampleCount = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / schema.columns.length));
  const heldOutRows = Math.min(sampleCount, Math.ceil(sample.codes.rows * (refits ? HELD_OUT_SHARE : 1)));
  const real = firstRows(sample, heldOutRows);
  const errors = refits
    ? await errorsOfTwin(model, tableOf(schema, sample), heldOutRows, { ...options, level })
    : await measureErrors(inner, real, level, pauseFor(signal));

  const drawn = Table.concat([...model.sampleBatches({ count: sampleCount, seed, gaps: true })]);
  const sampled = valuesOf(schema, drawn);
  const training = refits ? source : options.training && sourceOf(options.training, signal, 'Training rows');
  const card = {
    trainingRows: model.training.rows,
    heldOutRows,
    refittedRows: refits ? sample.codes.rows - heldOutRows : undefined,
    level,
    columns: schema.columns.map((column, i) => ({
      name: column.name,
      kind: column.kind,
      ...errors[i],
      plot: plotOf(column, sample.values[i], sampled.values[i]),
    })),
    ignored: model.ignored,
    relations: model.relations,
    sampleCount,
    copies: training && (await countCopies(training, schema, [sampled, real], refits ? 1 : 0, reading)),
    examples: {
      real: tableOf(schema, firstRows(real, EXAMPLES)).toRecords(),
      sampled: drawn.slice(0, EXAMPLES).toRecords(),
    },
  };
  const weaknesses = weaknessesOf(card);
  if (isTraining && !refits)
    weaknesses.unshift('The judged rows seem to be the training rows, which flatters the model.');
  return { ...card, weaknesses };
}
