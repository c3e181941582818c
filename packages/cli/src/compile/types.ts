// The text of model.d.ts, which imports nothing.
import { LOAD_OPTIONS_TYPE } from '@tensorweave/kernels/internal';

const COMMON = `// Written by "tensorweave compile".
${LOAD_OPTIONS_TYPE}

/** An integer, or the two words of a random key. */
export type Seed = number | readonly [number, number];

/** What a bad question throws. */
export declare class CircuitError extends Error {
  readonly code: 'TW_CIRCUIT';
}
`;

export const CIRCUIT_TYPES = `${COMMON}
/** Column v is variable v. NaN, null and undefined sum it out. */
export type Cells = ArrayLike<number | null | undefined>;
export type Rows = readonly Cells[] | { data: Cells; rows: number; columns: number };

/** Results are flat and row-major. */
export interface Model {
  /** The logs of the outputs, [rows, outputs, units]. */
  forward(x: Rows): Float64Array;
  logProb(x: Rows): Float64Array;
  /** [rows, columns, categories]. */
  marginals(x: Rows): { data: Float32Array; categories: number };
  /** x with its gaps filled along the largest terms. */
  mpe(x: Rows): Float32Array;
  /** x with an exact draw in each gap. */
  complete(x: Rows, options?: { seed?: Seed }): Float32Array;
  sample(options?: { seed?: Seed; count?: number; evidence?: Cells }): Float32Array;
}

export declare function load(options?: ModuleOption): Promise<Model>;
`;

const TABLE_TYPES = `
export type Column = keyof Values;
/** Absent fields and null are gaps. */
export type Row = { [C in Column]?: Values[C] | null };
export type Rows = Row | readonly Row[];
export type Bounds<Value> = { atLeast?: Value; atMost?: Value; above?: Value; below?: Value };
export type Sets<Value> = { oneOf?: readonly Value[]; noneOf?: readonly Value[] };
export type Conditions = {
  [C in Column]?: Values[C] | readonly Values[C][] | (Sets<Values[C]> & (C extends Category ? {} : Bounds<Values[C]>));
};

export interface ReadingOptions {
  unseen?: 'report' | 'error';
  unknown?: 'report' | 'ignore' | 'error';
  missing?: readonly (string | number)[];
  onNotice?: (notice: { kind: string; column: string; value?: string; message: string }) => void;
}
export interface EvidenceOptions extends ReadingOptions {
  given?: Row;
  where?: Conditions;
}
export interface ImputeOptions extends ReadingOptions {
  estimate?: 'mean' | 'median' | 'draw';
  seed?: Seed;
  keepExpectedGaps?: boolean;
  gaps?: boolean;
}

export type Probabilities<C extends Column> = Record<\`\${Values[C]}\`, number>;
export type Answer<C extends Column> = C extends Category
  ? { kind: 'category' | 'boolean'; probabilities: Probabilities<C>; mostProbable: Values[C] }
  : {
      kind: 'number' | 'date';
      mean: Values[C];
      stddev: number;
      quantiles: Record<number, Values[C]>;
      bins: { low: Values[C]; high: Values[C]; probability: number }[];
    };
export type Field<More> = { [C in Column]: { column: C; value: Values[C] | null } & More }[Column];
export type Prediction<C extends Column> = { prediction: Values[C]; reasons?: Field<{ effect: number }>[] } & (
  C extends Category ? { probability: number; probabilities: Probabilities<C> } : { low: Values[C]; high: Values[C] }
);
export interface Table {
  readonly names: readonly Column[];
  readonly numRows: number;
  cell<C extends Column>(row: number, column: C): Values[C] | null;
  toRecords(): Row[];
}
export type SampleOptions = EvidenceOptions & { count?: number; seed?: Seed; gaps?: boolean };

/** A TableModel's description and its questions. */
export interface Model {
  readonly columns: readonly {
    name: Column;
    kind: 'number' | 'date' | 'category' | 'boolean';
    categories?: readonly Values[Category][];
    spelling?: string;
    gaps?: number;
  }[];
  readonly ignored: readonly { name: string; reason: string }[];
  readonly missing: readonly string[];
  readonly relations: readonly { kind: string; columns: readonly Column[]; isLaw: boolean; description: string }[];
  readonly training: { rows: number; columns: readonly string[]; valid?: number; target?: Column };
  /** The cells as the model reads them, from any spelling. */
  values(rows: object | readonly object[], options?: ReadingOptions): Table;
  /** Writes answers as the column's own cells are written. */
  speller<C extends Column>(
    column: C,
    options?: { like?: readonly (string | null)[]; decimal?: '.' | ',' },
  ): (cell: Values[C] | null) => string;
  /** Each row's log-density, with its gaps summed out. */
  score(rows: Rows, options?: ReadingOptions): Float64Array;
  impute(rows: readonly Row[], options?: ImputeOptions & { keepExpectedGaps?: false; gaps?: false }): Values[];
  impute(rows: readonly Row[], options: ImputeOptions): Row[];
  impute(row: Row, options?: ImputeOptions & { keepExpectedGaps?: false; gaps?: false }): Values;
  impute(row: Row, options: ImputeOptions): Row;
  imputations(rows: Rows, options?: ImputeOptions): Table;
  intervals(rows: Rows, options?: ReadingOptions & { level?: number }): { low: Table; high: Table };
  predict<C extends Column>(
    rows: Rows,
    options?: ReadingOptions & { target?: C; level?: number; reasons?: number },
  ): Prediction<C>[];
  query<C extends Column>(column: C, options?: EvidenceOptions & { quantiles?: readonly number[] }): Answer<C>;
  probability(event: Conditions, options?: EvidenceOptions): number;
  sample(options?: SampleOptions & { gaps?: false }): Values[];
  sample(options: SampleOptions): Row[];
  sampleBatches(options?: SampleOptions): Iterable<Table>;
  anomaly(
    rows: Rows,
    options?: ReadingOptions & { fields?: number; below?: number },
  ): { score: number; logProb: number; fields: Field<{ expected: Values[Column] | null; probability: number }>[] }[];
  outliers(
    rows: Rows,
    options?: ReadingOptions & { fields?: number },
  ): { score: number; fields: Field<{ typical: Values[Column] | null }>[] }[];
}

export declare function load(options?: ModuleOption & ReadingOptions): Promise<Model>;
`;

interface ColumnSpec {
  readonly name: string;
  readonly kind: string;
  readonly categories?: readonly unknown[];
}

/** A longer union slows the compiler down, and helps nobody. */
const MOST_LITERALS = 1000;

const unionOf = (values: readonly unknown[]): string =>
  values.map((value) => JSON.stringify(value)).join(' | ') || 'never';

function typeOf({ kind, categories }: ColumnSpec): string {
  if (!categories) return kind === 'date' ? 'string' : 'number';
  if (categories.length <= MOST_LITERALS) return unionOf(categories);
  return [...new Set(categories.map((each) => typeof each))].join(' | ');
}

export function tableTypes(columns: readonly ColumnSpec[]): string {
  const fields = columns.map((column) => `  ${JSON.stringify(column.name)}: ${typeOf(column)};\n`).join('');
  const categorical = unionOf(columns.filter(({ categories }) => categories).map(({ name }) => name));
  return `${COMMON}
/** A row without gaps. Dates are text. */
export interface Values {\n${fields}}
export type Category = ${categorical};${TABLE_TYPES}`;
}
