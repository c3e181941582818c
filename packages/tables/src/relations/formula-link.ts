import type { RandomStream } from '@tensorweave/host';
import { NumberModel, type NumberSpec } from '../columns/number-model.js';
import { edgesOf, type ColumnSet, type Link, type Placement, type Relation } from './link.js';

/**
 * A `sum` is `constant` + Σ weight · parent, and a `product` is `constant` · Π parent^weight. The column is that, rounded
 * to its grid, plus a residual in steps of the grid. With `ratio` it is the product times the residual.
 */
export interface Formula {
  readonly kind: 'sum' | 'product' | 'ratio';
  readonly weights: readonly number[];
  readonly constant: number;
  /** Of a ratio, the least value that each parent counts as. */
  readonly floors?: readonly number[];
}

export interface FormulaSpec extends Formula {
  readonly column: string;
  readonly parents: readonly string[];
  readonly isLaw: boolean;
  readonly residual: Pick<NumberSpec, 'bins' | 'grid'>;
}

/** The formula's value for `row`, without the parent at position `without`. */
export function evaluate(formula: Formula, parents: readonly number[], row: ArrayLike<number>, without = -1): number {
  const { kind, weights, floors } = formula;
  let result = formula.constant;
  for (let i = 0; i < parents.length; i++) {
    if (i === without) continue;
    const value = floors ? Math.max(row[parents[i]], floors[i]) : row[parents[i]];
    if (kind === 'sum') result += weights[i] * value;
    else result *= weights[i] === 1 ? value : value ** weights[i];
  }
  return result;
}

/** Keeps what a division by 0 or a huge parent gives within the numbers that a histogram can score. */
const bounded = (value: number): number => Math.max(-1e150, Math.min(1e150, value)) || 0;

/** How a residual gives the column's value, where the formula has this `result`. */
export function placementOf({ kind }: Formula, column: NumberModel, result: number): Placement {
  if (kind === 'ratio') return { offset: 0, scale: Math.max(bounded(result), 1e-150) };
  return { offset: column.snap(bounded(result)), scale: column.unit };
}

export function residualOf(
  { kind }: Formula,
  column: NumberModel,
  { offset, scale }: Placement,
  value: number,
): number {
  const residual = bounded((value - offset) / scale);
  return kind === 'ratio' || !column.step ? residual : Math.round(residual) + 0;
}

/** A number that a formula of other numbers gives, exactly or nearly. */
export class FormulaLink implements Link {
  readonly column: number;
  readonly parents: readonly number[];
  readonly variables: readonly [NumberModel];
  readonly isLaw: boolean;
  readonly isContinuous: boolean;
  readonly confines: boolean;
  private readonly model: NumberModel;
  private readonly edges: readonly number[];

  constructor(
    private readonly spec: FormulaSpec,
    set: ColumnSet,
  ) {
    this.column = set.variableOf(spec.column);
    this.parents = spec.parents.map((name) => set.variableOf(name));
    this.model = set.columns[this.column] as NumberModel;
    this.variables = [new NumberModel({ name: spec.column, kind: 'number', ...spec.residual })];
    this.isLaw = spec.isLaw;
    this.isContinuous = spec.kind === 'ratio';
    this.confines = spec.kind === 'sum';
    this.edges = [...new Set(edgesOf(this.variables[0]))];
  }

  place(row: Float64Array): Placement {
    return placementOf(this.spec, this.model, evaluate(this.spec, this.parents, row));
  }

  split(row: Float64Array, parts: Float64Array): number {
    const placement = this.place(row);
    parts[0] = residualOf(this.spec, this.model, placement, row[this.column]);
    return -Math.log(placement.scale);
  }

  draw(row: Float64Array, codes: ArrayLike<number>, stream: RandomStream): number {
    const { offset, scale } = this.place(row);
    return this.model.snap(this.isLaw ? offset : offset + scale * this.variables[0].draw(codes[0], stream));
  }

  cuts(row: Float64Array, column: number): number[] {
    if (column === this.column) {
      const { offset, scale } = this.place(row);
      return this.edges.map((edge) => offset + scale * edge);
    }
    const [value, invert] = [row[this.column], this.inverse(row, column)];
    const cuts = this.edges.map((edge) => invert(this.isContinuous ? value / edge : value - this.model.unit * edge));
    return cuts.filter(Number.isFinite);
  }

  solve(row: Float64Array, parent: number): number {
    return this.inverse(row, parent)(row[this.column]);
  }

  /** Gives the value of `parent` at which the formula has a result. */
  private inverse(row: Float64Array, parent: number): (result: number) => number {
    const position = this.parents.indexOf(parent);
    const [rest, weight] = [evaluate(this.spec, this.parents, row, position), this.spec.weights[position]];
    return this.spec.kind === 'sum'
      ? (result) => (result - rest) / weight
      : (result) => (result / rest) ** (1 / weight);
  }
}

const short = (value: number): number => Number(value.toPrecision(4));

export function describeFormula({ kind, column, parents, weights, constant, isLaw }: FormulaSpec): Relation {
  const sign = (value: number): string => (value < 0 ? '−' : '+');
  const times = (value: number): string => (value === 1 ? '' : `${short(value)} × `);
  const terms = parents.map((name, i) => {
    if (kind === 'sum') return `${sign(weights[i])} ${times(Math.abs(weights[i]))}${name}`;
    const power = short(Math.abs(weights[i]));
    return `${weights[i] < 0 ? '/' : '×'} ${name}${power === 1 ? '' : `^${power}`}`;
  });
  const formula =
    kind === 'sum'
      ? [...terms, ...(constant ? [`${sign(constant)} ${short(Math.abs(constant))}`] : [])]
          .join(' ')
          .replace(/^\+ /, '')
      : [short(constant), ...terms].join(' ').replace(/^1 × /, '');
  return { kind, columns: [column, ...parents], isLaw, description: `${column} ${isLaw ? '=' : 'follows'} ${formula}` };
}
