import type { ColumnModel } from '../../columns/column-model.js';
import { isNumeric } from '../../columns/number-model.js';
import { Standardiser } from '../../estimators/standardiser.js';
import type { ColumnSet } from '../../relations/link.js';
import type { ValueRows } from '../../relations/relations.js';
import type { Point } from '../../structures/gaussian.js';
import { CategoryCounts } from './category-counts.js';

/** Some columns of some rows as a component sees them: numbers in standard deviations, and the codes of categories. */
export class ColumnGroups {
  readonly numbers: readonly string[];
  readonly categories: readonly string[];
  readonly standardiser: Standardiser;
  readonly categoryColumns: readonly number[];
  readonly priors: readonly (readonly number[])[];
  private readonly row: Float64Array;

  constructor(
    set: ColumnSet,
    chosen: readonly ColumnModel[],
    private readonly rows: ValueRows,
  ) {
    const categories = chosen.filter((model) => !isNumeric(model));
    this.numbers = chosen.filter(isNumeric).map(({ name }) => name);
    this.categories = categories.map(({ name }) => name);
    this.standardiser = new Standardiser(set, this.numbers);
    this.categoryColumns = this.categories.map((name) => set.variableOf(name));
    this.priors = categories.map(({ shares }) => shares);
    this.row = new Float64Array(set.columns.length);
  }

  /** It is lent. */
  pointOf(row: number): Point {
    for (const column of this.standardiser.columns) this.row[column] = this.rows.values[column][row];
    return this.standardiser.read(this.row);
  }

  codesOf(row: number): number[] {
    const { data, columns } = this.rows.codes;
    return this.categoryColumns.map((column) => data[row * columns + column]);
  }

  tablesOf(rows: Iterable<number>): CategoryCounts {
    const tables = new CategoryCounts(this.priors);
    for (const row of rows) tables.add(this.codesOf(row), 0, 1);
    return tables;
  }
}
