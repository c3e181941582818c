import type { RandomStream } from '@tensorweave/host';
import type { ColumnModel } from '../columns/column-model.js';

/** What `TableModel.relations` lists. */
export interface Relation {
  readonly kind: 'sum' | 'product' | 'ratio' | 'lookup' | 'calendar' | 'order' | 'weekdays' | 'gaps';
  /** The column that it tells about, and then those that it tells from. */
  readonly columns: readonly string[];
  /** Whether it held in every row, and so holds in every sample. */
  readonly isLaw: boolean;
  readonly description: string;
}

/** A column's value as `offset + scale ·` the value of its own variable. */
export interface Placement {
  offset: number;
  scale: number;
}

/** The columns of a model, as a relation finds them by name. */
export interface ColumnSet {
  readonly columns: readonly ColumnModel[];
  variableOf(name: string): number;
}

/**
 * A change of variables for one column: given the values of its parents, its value and those of its variables fix each
 * other. A `row` has a number for each column, and NaN for a gap.
 */
export interface Link {
  readonly column: number;
  readonly parents: readonly number[];
  /** The models of its variables. The first takes the column's place in the circuit. */
  readonly variables: readonly ColumnModel[];
  /** Whether the parents fix the value. */
  readonly isLaw: boolean;
  /** Whether the column's density is one over all real numbers, even if its values lie on a grid. */
  readonly isContinuous?: boolean;
  /** Writes the values of its variables, and gives the log of the factor from their density to the column's. */
  split(row: Float64Array, parts: Float64Array): number;
  /** Draws the column's value, given the codes of its variables. */
  draw(row: Float64Array, codes: ArrayLike<number>, stream: RandomStream): number;
  /** Where the parents leave one variable to tell the value, how. A scale of 0 leaves nothing to tell. */
  place(row: Float64Array): Placement | undefined;
  /** Whether no value of a parent beyond its outermost `cuts` explains the column. */
  readonly confines?: boolean;
  /** The values of `column`, its own or a parent, at which codes or densities change while the row's others stay. */
  cuts(row: Float64Array, column: number): number[];
  /** Without a grid, the column's values that have a probability of their own. */
  atoms?(row: Float64Array): number[];
  /** Whether the row keeps what the variables' codes do not show. */
  holds?(row: Float64Array): boolean;
  /** The value of a parent at which a law holds, if only one does. */
  solve?(row: Float64Array, parent: number): number;
}

export const edgesOf = ({ stretches }: ColumnModel): number[] => stretches.flatMap(({ low, high }) => [low, high]);

/** The values of a column without a grid that have a probability of their own. */
export const atomsOf = ({ stretches }: ColumnModel): number[] =>
  stretches.filter(({ low, high }) => low === high).map(({ low }) => low);

const SAME: Placement = { offset: 0, scale: 1 };

/** A column that is its own variable. */
export class PlainLink implements Link {
  readonly parents = [];
  readonly variables: readonly ColumnModel[];
  readonly isLaw = false;
  private edges?: number[];

  constructor(
    readonly column: number,
    model: ColumnModel,
  ) {
    this.variables = [model];
  }

  split(row: Float64Array, parts: Float64Array): number {
    parts[0] = row[this.column];
    return 0;
  }

  draw(_row: Float64Array, codes: ArrayLike<number>, stream: RandomStream): number {
    return this.variables[0].draw(codes[0], stream);
  }

  place(): Placement {
    return SAME;
  }

  cuts(): number[] {
    return (this.edges ??= edgesOf(this.variables[0]));
  }

  atoms(): number[] {
    return atomsOf(this.variables[0]);
  }
}
