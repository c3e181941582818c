import { CircuitError, type Rows, show } from '@tensorweave/circuit-core/internal/inference';
import type { Table } from '@tensorweave/host';
import { closestName } from '@tensorweave/host/internal';
import { suggestName } from './column-names.js';
import type { CategorySpec } from './columns/category-model.js';
import { badCell, GIVEN, UNSEEN, type ColumnModel } from './columns/column-model.js';
import { reportNewMarks } from './columns/new-marks.js';
import { GapMarkers } from './spelling/gap-markers.js';
import { placed } from './input.js';
import type { ReadingOptions } from './notices.js';

/** A column of the training table that the model leaves out. */
export interface IgnoredColumn {
  readonly name: string;
  readonly reason: string;
}

/** Consecutive rows as the circuit takes them. */
export interface EncodedRows {
  /** The position of the first in the whole table. */
  readonly start: number;
  readonly table: Table;
  /** By variable, what its column model read. */
  readonly values: readonly Float64Array[];
  readonly codes: Rows;
}

/** Rows are encoded in runs of about this many cells, so that memory does not grow with the table. */
const RUN_CELLS = 2 ** 18;
const MOST_UNSEEN_REPORTS = 100;

/** The columns of a model. Column i is variable i of its circuit. */
export class Schema {
  readonly names: readonly string[];
  readonly runRows: number;
  private readonly variables: ReadonlyMap<string, number>;

  /** `missing` lists the spellings of a gap that the user declared. */
  constructor(
    readonly columns: readonly ColumnModel[],
    readonly ignored: readonly IgnoredColumn[],
    readonly missing: readonly string[],
  ) {
    this.names = columns.map(({ name }) => name);
    this.runRows = Math.max(256, Math.min(16_384, Math.ceil(RUN_CELLS / columns.length)));
    this.variables = new Map(this.names.map((name, variable) => [name, variable]));
  }

  variableOf(name: string): number {
    const variable = this.variables.get(name);
    if (variable !== undefined) return variable;
    const ignored = this.ignored.find((column) => column.name === name);
    if (ignored) throw new CircuitError(`The model leaves out column ${show(name)}: ${ignored.reason}.`);
    throw new CircuitError(`The model has no column ${show(name)}. ${suggestName(String(name), this.names)}`);
  }

  isIgnored(name: string): boolean {
    return this.ignored.some((column) => column.name === name);
  }

  /** Matches the columns by name, and gives the rows a run at a time. An absent column is all gaps. */
  *encode(table: Table, reading: Required<ReadingOptions>): Generator<EncodedRows> {
    this.checkNames(table, reading);
    const markers = new GapMarkers([...this.missing, ...reading.missing]);
    const reported = new Map<string, Set<string>>();
    const columns = this.columns.length;
    for (let start = 0; start < table.numRows; start += this.runRows) {
      const run = table.numRows <= this.runRows ? table : placed(table, '').slice(start, start + this.runRows);
      const rows = run.numRows;
      const data = new Float32Array(rows * columns);
      const values = this.columns.map((column, variable) => {
        const own = markers.of(column.name);
        const read = run.has(column.name) ? column.read(run, own) : new Float64Array(rows).fill(NaN);
        reportNewMarks(run, read, column, own, reading.onNotice);
        if (column.encode(read, data.subarray(variable), columns)) return read;
        for (let row = -1; (row = read.indexOf(UNSEEN, row + 1)) >= 0;) {
          reportUnseen(run, row, column, reading, reported);
        }
        return read;
      });
      yield { start, table: run, values, codes: { data, rows, columns } };
    }
  }

  private checkNames(table: Table, { unknown, onNotice }: Required<ReadingOptions>): void {
    const strangers = table.names.filter((name) => !this.variables.has(name) && !this.isIgnored(name));
    if (strangers.length === 0 || unknown === 'ignore') return;
    const absent = this.names.filter((name) => !table.has(name));
    const source = table.origin?.source ? `${table.origin.source}: the` : 'The';
    for (const column of strangers) {
      const problem = `${source} model has no column ${show(column)}`;
      if (closestName(column, absent) !== undefined) {
        throw new CircuitError(
          `${problem}. ${suggestName(column, absent)} If not, set the option "unknown" to ignore.`,
        );
      }
      if (unknown === 'error' || absent.length === this.names.length) {
        throw new CircuitError(`${problem}. ${suggestName(column, this.names)}`);
      }
      onNotice({ kind: 'unknown', column, message: `${problem}, so it is not used.` });
    }
  }
}

function reportUnseen(
  table: Table,
  row: number,
  { name: column, spec }: ColumnModel,
  { unseen, onNotice }: Required<ReadingOptions>,
  reported: Map<string, Set<string>>,
): void {
  const values = reported.get(column) ?? new Set();
  const value = String(table.cell(row, column));
  if (values.has(value) || values.size >= MOST_UNSEEN_REPORTS) return;
  const isGiven = table.origin?.source === GIVEN;
  const close = isGiven ? closestName(value, (spec as CategorySpec).categories.map(String)) : undefined;
  const hint = close === undefined ? '' : ` Did you mean ${show(close)}?`;
  if (unseen === 'error') throw badCell(table, row, column, `was not seen in training.${hint}`);
  reported.set(column, values.add(value));
  const effect = isGiven ? 'has no effect on the other columns' : 'gets a small probability';
  const { message } = badCell(table, row, column, `was not seen in training, so it ${effect}.${hint}`);
  onNotice({ kind: 'unseen', column, value, message });
}
