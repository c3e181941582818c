import { CircuitError, type Rows, show } from '@tensorweave/circuit-core/internal/inference';
import { countedVariable } from '../columns/category-model.js';
import { UNSEEN, type ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import { HAS } from '../features.js';
import { CalendarLink, describeCalendar, type CalendarSpec } from './calendar-link.js';
import { describeFormula, FormulaLink, type FormulaSpec } from './formula-link.js';
import { PlainLink, type ColumnSet, type Link, type Relation } from './link.js';
import { describeLookup, LookupLink, type LookupSpec } from './lookup-link.js';
import { describeOrder, describeWeekdays, orderRule, rangeRule, weekdaysRule } from './rules.js';
import type { OrderSpec, Rule, WeekdaysSpec } from './rules.js';

/** Whether the column is a gap depends on other columns, most of all on `other`, and so is a variable. */
export interface GapsSpec {
  readonly kind: 'gaps';
  readonly column: string;
  readonly other: string;
  /** Of values and of gaps. */
  readonly counts: readonly number[];
}

export type RelationSpec = FormulaSpec | LookupSpec | CalendarSpec | OrderSpec | WeekdaysSpec | GapsSpec;

/** Rows as values by column, with each column's own codes. */
export interface ValueRows {
  readonly values: readonly Float64Array[];
  readonly codes: Rows;
}

/** What a link made of one row. */
export interface Encoded {
  /** log p(value | codes, parents). */
  logShare: number;
  /** Whether training supports the value, which otherwise lives on a reserve. */
  isSupported: boolean;
}

/** The step from a model's columns to the variables of its circuit. Variable i stands for column i, and extra ones follow. */
export class Relations {
  readonly columns: readonly ColumnModel[];
  readonly variables: ColumnModel[];
  /** By column. */
  readonly links: Link[];
  /** By column, the positions of its link's variables. */
  readonly variablesOf: number[][];
  /** By column, the columns whose links read it. */
  readonly children: number[][];
  /** The columns, each after its parents. */
  readonly order: number[] = [];
  /** The columns that are not their own variables. */
  readonly linked: number[] = [];
  readonly rules: Rule[] = [];
  /** By column, the variable that is 1 for a gap. */
  readonly gapVariables = new Map<number, number>();
  readonly summaries: Relation[];
  /** The values of the variables that `encodeCell` last wrote. */
  readonly parts = new Float64Array(3);
  private readonly encoded: Encoded = { logShare: 0, isSupported: true };

  constructor(
    private readonly set: ColumnSet,
    readonly specs: readonly RelationSpec[],
  ) {
    const { columns } = set;
    this.columns = columns;
    this.variables = [...columns];
    this.links = columns.map((model, column) => new PlainLink(column, model));
    this.variablesOf = columns.map((_, column) => [column]);
    this.children = columns.map(() => []);
    this.summaries = specs.map((spec) => this.add(spec));
    const placed = new Set<number>();
    const visit = (column: number, depth: number): void => {
      if (placed.has(column)) return;
      if (depth > columns.length) throw new CircuitError('its relations form a circle.');
      for (const parent of this.links[column].parents) visit(parent, depth + 1);
      placed.add(column);
      this.order.push(column);
    };
    columns.forEach((_, column) => visit(column, 0));
  }

  /** Whether a column and its parents all have values. */
  isKnown(column: number, row: Float64Array): boolean {
    return row[column] === row[column] && this.hasParents(column, row);
  }

  hasParents(column: number, row: Float64Array): boolean {
    for (const parent of this.links[column].parents) if (this.isOpen(parent, row[parent])) return false;
    return true;
  }

  /** Whether a value is to be summed over. A key that training never saw counts as any one of those that it did. */
  isOpen(column: number, value: number): boolean {
    return value !== value || (value === UNSEEN && this.links[column].parents.length === 0);
  }

  /** Writes the codes of a known column's variables to the row of `codes` that starts at `at`. The result is lent. */
  encodeCell(column: number, row: Float64Array, codes: Float32Array, at: number, whole = false): Readonly<Encoded> {
    const { parts, encoded } = this;
    const link = this.links[column];
    encoded.logShare = link.split(row, parts);
    encoded.isSupported = link.holds?.(row) ?? true;
    for (let i = 0; i < link.variables.length; i++) {
      const model = link.variables[i];
      const code = model.codeOf(parts[i]);
      codes[at + this.variablesOf[column][i]] = code;
      encoded.logShare += model.logShare(parts[i], code, whole);
      encoded.isSupported &&= model.reserveBeyond(parts[i], code) === undefined;
    }
    return encoded;
  }

  /**
   * The codes of the variables that each row's values fix. A column whose parent is a gap fixes none. It adds
   * log p(values | codes) to `scores`, if given. A value shows that its cell is no gap. A gap only stands for
   * what is unknown, unless `withGaps`.
   */
  encode({ values, codes }: ValueRows, scores?: Float64Array, withGaps = false): Rows {
    const { columns, linked } = this;
    const { rows } = codes;
    if (scores) {
      columns.forEach((model, column) => {
        if (linked.includes(column)) return;
        model.addLogShares(values[column], codes.data.subarray(column), columns.length, scores);
      });
    }
    const width = this.variables.length;
    if (!(HAS.links || HAS.gapVariables) || (linked.length === 0 && width === columns.length)) return codes;
    const data = new Float32Array(rows * width).fill(NaN);
    const row = new Float64Array(columns.length);
    for (let i = 0; i < rows; i++) {
      for (let column = 0; column < columns.length; column++) {
        row[column] = values[column][i];
        data[i * width + column] = codes.data[i * columns.length + column];
      }
      for (const column of linked) {
        data[i * width + column] = NaN;
        if (!this.isKnown(column, row)) continue;
        const { logShare } = this.encodeCell(column, row, data, i * width);
        if (scores) scores[i] += logShare;
      }
      for (const [column, variable] of this.gapVariables)
        data[i * width + variable] = row[column] === row[column] ? 0 : withGaps ? 1 : NaN;
    }
    return { data, rows, columns: width };
  }

  private add(spec: RelationSpec): Relation {
    const { set } = this;
    if (HAS.formulas && (spec.kind === 'sum' || spec.kind === 'product' || spec.kind === 'ratio')) {
      this.link(new FormulaLink(spec, set));
      return describeFormula(spec);
    }
    if (HAS.lookups && spec.kind === 'lookup') {
      this.link(new LookupLink(spec, set));
      return describeLookup(spec);
    }
    if (HAS.calendars && spec.kind === 'calendar') {
      this.link(new CalendarLink(spec, set));
      return describeCalendar(spec);
    }
    if (HAS.rules && spec.kind === 'order') {
      this.rules.push(orderRule(spec, set));
      return describeOrder(spec);
    }
    if (HAS.rules && spec.kind === 'weekdays') {
      this.rules.push(weekdaysRule(spec, set));
      return describeWeekdays(spec);
    }
    if (HAS.gapVariables && spec.kind === 'gaps') {
      const { column, other, counts } = spec;
      this.gapVariables.set(set.variableOf(column), this.variables.length);
      this.variables.push(countedVariable(`${column}\0gap`, counts));
      const description = `the gaps of ${column} depend on ${other}`;
      return { kind: 'gaps', columns: [column, other], isLaw: false, description };
    }
    throw new CircuitError(`it has a relation of the unknown kind ${show(spec.kind)}.`);
  }

  private link(link: Link): void {
    const { column, variables } = link;
    this.links[column] = link;
    this.linked.push(column);
    this.variablesOf[column] = variables.map((model, i) => (i === 0 ? column : this.variables.push(model) - 1));
    if (variables.length > 0) this.variables[column] = variables[0];
    for (const parent of link.parents) this.children[parent].push(column);
    const model = this.columns[column];
    if (HAS.rules && isNumeric(model)) this.rules.push(rangeRule(column, model));
  }
}

/** One row of `values`, which are by column. */
export function rowOf(values: readonly Float64Array[], index: number): Float64Array {
  const row = new Float64Array(values.length);
  for (let column = 0; column < values.length; column++) row[column] = values[column][index];
  return row;
}
