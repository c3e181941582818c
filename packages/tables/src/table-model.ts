import {
  checkBoolean,
  checkChoice,
  checkFinite,
  checkInteger,
  type Circuit,
  CircuitError,
  integrate,
  show,
} from '@tensorweave/circuit-core/internal/inference';
import { Table, type Cell } from '@tensorweave/host';
import { foldIn, key } from '@tensorweave/host/internal';
import { checkOptions } from './check-options.js';
import { UNSEEN, type SpellingOptions } from './columns/column-model.js';
import { summarise, type ColumnSummary } from './columns/column-summary.js';
import { HAS } from './features.js';
import { isRecord, toTable, type TableRows } from './input.js';
import { decodeModel, encodeModel, type ModelParts, type Training } from './model-file.js';
import { resolveReading, type ReadingOptions } from './notices.js';
import type { Anomaly } from './queries/anomaly.js';
import { regionsOf, type Conditions } from './queries/conditions.js';
import { readEvidence, type Evidence } from './queries/evidence.js';
import { boundRun, fillRun, type OnCell } from './queries/impute.js';
import { BUDGETS } from './queries/joint.js';
import type { Outlier } from './queries/outliers.js';
import { predictRun, type Prediction } from './queries/predict.js';
import { eventProbability, queryColumn, type Answer } from './queries/query.js';
import { drawRows } from './queries/sample.js';
import type * as Options from './query-options.js';
import type { Relation } from './relations/link.js';
import { RunningModel, type CompiledParts } from './running-model.js';
import type { EncodedRows, IgnoredColumn } from './schema.js';

/** A row with its gaps filled. Cells that were not gaps keep their values, whatever those were. */
export type FilledRow = Record<string, Cell>;

export interface Workings {
  readonly schema: ModelParts['schema'];
  readonly running: RunningModel;
  readonly reading: Required<ReadingOptions>;
}

/** What the report card needs of a model, and no entry point exports. */
export const workings = /* @__PURE__ */ new WeakMap<TableModel, Workings>();

function refuseFile(): never {
  throw new CircuitError('A compiled model has no file. Keep the one that it was made from.');
}

export function checkLevel(level: unknown = 0.9): number {
  if (typeof level === 'number' && level > 0 && level < 1) return level;
  throw new CircuitError(`level must lie between 0 and 1, such as 0.9, but got ${show(level)}.`);
}

/**
 * A probability distribution over the rows of a table, which answers in the table's own column names and values.
 * Methods take records, one record, a `Table` or a tensordict, and match columns by name.
 * `null`, `''`, NaN and absent fields are gaps.
 *
 * @example
 * ```ts
 * import { TableModel as Fitter } from '@tensorweave/tables';
 * import { TableModel } from '@tensorweave/tables/inference';
 *
 * const pets = Array.from({ length: 40 }, (_, i) => (i % 2 ? { pet: 'cat', legs: 4 } : { pet: 'hen', legs: 2 }));
 * const bytes = (await Fitter.fit(pets, { units: 2 })).toBytes();
 *
 * const model = await TableModel.fromBytes(bytes);
 * const [usual, odd] = model.score([{ pet: 'cat', legs: 4 }, { pet: 'cat', legs: 2 }]);
 * console.log(usual > odd); // => true
 * ```
 */
export class TableModel {
  readonly columns: readonly ColumnSummary[];
  /** The columns of the training table that are not modelled, such as identifiers. */
  readonly ignored: readonly IgnoredColumn[];
  /** The spellings of a gap that `fit` was given. */
  readonly missing: readonly string[];
  /** What `fit` found to hold between the columns. */
  readonly relations: readonly Relation[];
  readonly training: Training;
  /** The hidden trees. Variable i is the bin or category of `columns[i]`, or what a relation leaves to tell of it. */
  readonly circuit!: Circuit;
  // Private, so that neither tf.tidy nor console.log walks the engine.
  readonly #parts: ModelParts | CompiledParts;
  readonly #running: RunningModel;
  readonly #reading: Required<ReadingOptions>;

  /** Models come from `fit` and `fromBytes`. */
  constructor(parts: ModelParts | CompiledParts, options: Options.LoadOptions = {}) {
    if (!parts?.schema) throw new CircuitError('Make a TableModel with TableModel.fit or TableModel.fromBytes.');
    const { schema, training } = parts;
    this.columns = schema.columns.map((column) => summarise(column, training.rows));
    this.ignored = schema.ignored;
    this.missing = schema.missing;
    this.training = training;
    if (HAS.circuits && 'circuit' in parts) {
      const extras = parts.circuit.scope.filter((variable) => variable >= schema.columns.length);
      this.circuit = extras.length > 0 ? integrate(parts.circuit, { scope: extras }) : parts.circuit;
    }
    this.#parts = parts;
    this.#reading = resolveReading(options);
    checkBoolean('quickStart', options.quickStart ?? false);
    this.#running = new RunningModel(parts, { threads: options.threads });
    this.relations = this.#running.joint.relations.summaries;
    workings.set(this, { schema, running: this.#running, reading: this.#reading });
  }

  /** Opens what `toBytes` or `tensorweave fit` wrote. */
  static async fromBytes(bytes: Uint8Array | ArrayBuffer, options: Options.LoadOptions = {}): Promise<TableModel> {
    checkOptions('fromBytes', options, ['source', 'threads', 'quickStart']);
    return new this(HAS.circuits ? decodeModel(bytes, options.source) : refuseFile(), options);
  }

  /** One safetensors file with the whole model. */
  toBytes(): Uint8Array {
    return HAS.circuits && 'circuit' in this.#parts ? encodeModel(this.#parts) : refuseFile();
  }

  /** The model's columns as it reads them: numbers without their units, dates as ISO 8601 text, and `null` for gaps. */
  values(rows: TableRows | object, options: ReadingOptions = {}): Table {
    checkOptions('values', options);
    const table = toTable(rows);
    const { cells, put } = this.#blank(table);
    for (const run of this.#encode(table, options)) {
      this.#parts.schema.columns.forEach((model, column) => {
        run.values[column].forEach((value, row) => {
          if (Number.isNaN(value)) return;
          put(run.start + row, column, value === UNSEEN ? run.table.cell(row, model.name) : model.cellOf(value));
        });
      });
    }
    return this.#toTable(cells);
  }

  /** Each row's log-density in the table's own units, with its gaps summed out. A row of gaps scores 0. */
  score(rows: TableRows | object, options: ReadingOptions = {}): Float64Array {
    checkOptions('score', options);
    const table = toTable(rows);
    const scores = new Float64Array(table.numRows);
    for (const run of this.#encode(table, options)) scores.set(this.#running.joint.score(run), run.start);
    return scores;
  }

  /** Copies of the rows in which each gap has the mean of a number or date, or the most probable category. */
  impute(rows: TableRows, options?: Options.ImputeOptions): FilledRow[];
  impute(row: object, options?: Options.ImputeOptions): FilledRow;
  impute(rows: TableRows | object, options: Options.ImputeOptions = {}): FilledRow[] | FilledRow {
    const table = toTable(rows);
    const estimates = this.#fill(table, options);
    const records = isRecord(rows) ? [rows] : Array.isArray(rows) ? rows : table.toRecords();
    const filled = records.map((record: object, row) => {
      const fills = this.columns.map(({ name }, variable) => [name, estimates[variable][row]] as const);
      return { ...record, ...Object.fromEntries(fills.filter(([, cell]) => cell !== null)) };
    });
    return isRecord(rows) ? filled[0] : filled;
  }

  /** Only what `impute` adds: a table of the model's columns, with a value for each gap and a gap for each value. */
  imputations(rows: TableRows | object, options: Options.ImputeOptions = {}): Table {
    return this.#toTable(this.#fill(toTable(rows), options));
  }

  /** The ends of an interval for each missing number and date, in two tables like that of `imputations`. */
  intervals(rows: TableRows | object, options: Options.IntervalOptions = {}): { low: Table; high: Table } {
    checkOptions('intervals', options, ['level']);
    const [table, level] = [toTable(rows), checkLevel(options.level)];
    const [low, high] = [this.#blank(table), this.#blank(table)];
    for (const run of this.#encode(table, options)) boundRun(this.#running, run, level, [low.put, high.put]);
    return { low: this.#toTable(low.cells), high: this.#toTable(high.cells) };
  }

  /** For each row, one column as the others tell it, with an interval or the probability of each category. */
  predict(rows: TableRows | object, options: Options.PredictOptions = {}): Prediction[] {
    checkOptions('predict', options, ['target', 'level', 'reasons']);
    const { target: name = this.training.target } = options;
    if (name === undefined) throw new CircuitError('Say which column to predict, with the option "target".');
    const target = this.#parts.schema.variableOf(name);
    const request = {
      target,
      level: checkLevel(options.level),
      reasons: checkInteger('reasons', options.reasons ?? 0, 0),
    };
    const { joint, pool } = this.#running;
    const table = toTable(rows);
    // What the target's own cells hold must not matter, even if it is no value of the column.
    const others = table.has(name) ? table.withColumns({ [name]: new Array<Cell>(table.numRows).fill(null) }) : table;
    return Array.from(this.#encode(others, options), (run) => predictRun(joint, pool, run, request)).flat();
  }

  /** A function that writes the model's answers for a column as that column's own cells are written. */
  speller(column: string, options: SpellingOptions = {}): (cell: Cell) => string {
    checkOptions('speller', options, ['like', 'decimal']);
    const { schema } = this.#parts;
    const spell = schema.columns[schema.variableOf(column)].speller(options);
    return (cell) => (cell === null ? '' : spell(cell));
  }

  /** The exact distribution of one column, given values and ranges of others. Its own given value is passed over. */
  query(column: string, options: Options.QueryOptions = {}): Answer {
    checkOptions('query', options, ['given', 'where', 'quantiles']);
    const asked = this.#parts.schema.variableOf(column);
    const { run, regions } = this.#evidence(options, asked);
    return queryColumn(this.#running.joint, asked, run, regions, options.quantiles);
  }

  /** The chance that a row meets all the conditions of `event`, given values and ranges. */
  probability(event: Conditions, options: Options.EvidenceOptions = {}): number {
    checkOptions('probability', options, ['given', 'where']);
    const { run, regions } = this.#evidence(options);
    return eventProbability(this.#running.joint, run, regions, regionsOf(this.#parts.schema, 'The event', event));
  }

  /** New rows, drawn exactly from the model given some values and ranges. */
  sample(options: Options.SampleOptions = {}): Record<string, Cell>[] {
    return Array.from(this.sampleBatches(options), (table) => table.toRecords()).flat();
  }

  /** The rows of `sample` as a series of tables, for more than fit in memory. */
  *sampleBatches(options: Options.SampleOptions = {}): Generator<Table> {
    checkOptions('sample', options, ['count', 'seed', 'given', 'where', 'gaps']);
    const count = checkInteger('count', options.count ?? 1, 0);
    const { columns, runRows } = this.#parts.schema;
    const { joint, gapShares } = this.#running;
    const gaps = checkBoolean('gaps', options.gaps ?? false) ? gapShares : undefined;
    const { run, regions } = this.#evidence(options);
    for (let batch = 0; batch * runRows < count; batch++) {
      const sources = new Array<number>(Math.min(runRows, count - batch * runRows)).fill(0);
      const seed = foldIn(options.seed ?? 0, batch);
      const rows = drawRows(joint, run, sources, { budget: BUDGETS.question, seed, regions, gaps });
      yield this.#toTable(
        columns.map((model, column) => {
          const [given] = run.values[column];
          if (given === UNSEEN || (model.kind === 'date' && !Number.isNaN(given)))
            return rows.map(() => run.table.cell(0, model.name));
          return rows.map((row) => (Number.isNaN(row[column]) ? null : model.cellOf(row[column])));
        }),
      );
    }
  }

  /** For each row, how badly its cells fit each other on a scale that does not depend on its gaps, and which they are. */
  anomaly(rows: TableRows | object, options: Options.SurpriseOptions = {}): Anomaly[] {
    checkOptions('anomaly', options, ['fields', 'below']);
    const below = options.below === undefined ? Infinity : checkFinite('below', options.below);
    const shown = { fields: checkInteger('fields', options.fields ?? 3, 0), below };
    return Array.from(this.#encode(toTable(rows), options), (run) => {
      const { codes, scores: logProbs } = this.#running.joint.encodeAndScore(run);
      const { scores, findings } = this.#running.anomalies.score(run, shown, codes);
      return findings.map((found, row) => ({
        score: scores[row],
        logProb: logProbs[row],
        fields: found.map(({ column, expected, probability }) => {
          const { name, value, other } = this.#field(run, row, column, expected);
          return { column: name, value, expected: other, probability };
        }),
      }));
    }).flat();
  }

  /** For each row, how far it lies from the training rows, and in which fields. */
  outliers(rows: TableRows | object, options: Options.AnomalyOptions = {}): Outlier[] {
    checkOptions('outliers', options, ['fields']);
    const shown = checkInteger('fields', options.fields ?? 3, 0);
    const scorer = this.#running.outliers;
    return Array.from(this.#encode(toTable(rows), options), (run) => {
      const { scores, distances } = scorer.score(run, shown);
      return distances.map((found, row) => ({
        score: scores[row],
        fields: found.map(({ column, typical }) => {
          const { name, value, other } = this.#field(run, row, column, typical);
          return { column: name, value, typical: other };
        }),
      }));
    }).flat();
  }

  /** How many rows so far were too improbable for float32, and were evaluated again in the slower log domain. */
  get logDomainRows(): number {
    return this.#running.trees.logDomainRows;
  }

  /** Frees the engine's memory now. Garbage collection does so too. */
  dispose(): void {
    this.#running.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #encode(table: Table, options: ReadingOptions): Generator<EncodedRows> {
    return this.#parts.schema.encode(table, resolveReading(options, this.#reading));
  }

  #evidence(options: Options.EvidenceOptions, asked?: number): Evidence {
    return readEvidence(this.#parts.schema, options, resolveReading(options, this.#reading), asked);
  }

  #fill(table: Table, options: Options.ImputeOptions): Cell[][] {
    checkOptions('impute', options, ['estimate', 'seed', 'keepExpectedGaps', 'gaps']);
    const estimate = checkChoice('estimate', options.estimate ?? 'mean', ['mean', 'median', 'draw']);
    const keepExpectedGaps = checkBoolean('keepExpectedGaps', options.keepExpectedGaps ?? false);
    const gaps = checkBoolean('gaps', options.gaps ?? false);
    if (gaps && estimate !== 'draw') throw new CircuitError('The option "gaps" is for draws. Set "estimate" to draw.');
    const request = { estimate, keepExpectedGaps, gaps, seed: key(options.seed ?? 0) };
    const { cells, put } = this.#blank(table);
    for (const run of this.#encode(table, options)) fillRun(this.#running, run, request, put);
    return cells;
  }

  #blank({ numRows }: Table): { cells: Cell[][]; put: OnCell } {
    const cells = this.columns.map(() => new Array<Cell>(numRows).fill(null));
    return { cells, put: (row, column, cell) => (cells[column][row] = cell) };
  }

  /** A cell of a run, and another value of its column. */
  #field(run: EncodedRows, row: number, column: number, other: number): { name: string; value: Cell; other: Cell } {
    const model = this.#parts.schema.columns[column];
    const cell = Number.isNaN(other) ? null : model.cellOf(model.kind === 'number' ? other : model.snap(other));
    return { name: model.name, value: run.table.cell(row, model.name), other: cell };
  }

  #toTable(cells: readonly Cell[][]): Table {
    return new Table(this.columns.map(({ name }, variable) => [name, cells[variable]] as const));
  }
}
