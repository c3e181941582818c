import { type DataMatrix, type Matrix, toMatrix } from '../matrix.js';
import { chowLiuTree } from '../regions/chow-liu.js';
import { fullyFactorized, linearTree, randomBinaryTree, treeRegions } from '../regions/variable-regions.js';
import { checkChoice, checkObject } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { checkInputCount, type Inputs } from './inputs.js';
import { regionCircuit, type RegionCircuitOptions } from './region-circuit.js';

const REGION_GRAPHS = ['chow-liu', 'random-binary-tree', 'linear-tree', 'fully-factorized'] as const;

/** The bins that a continuous column is cut into when it is compared with discrete ones. */
const BINS = 8;

export interface TableCircuitOptions extends RegionCircuitOptions {
  /** Default `chow-liu`, which is learned from the data. */
  regionGraph?: (typeof REGION_GRAPHS)[number];
}

/**
 * A circuit over the columns of a numeric [rows, variables] matrix in which NaN is a gap. It is not fitted yet.
 *
 * @example
 * ```ts
 * import { tableCircuit } from '@tensorweave/circuits';
 *
 * const rows = [[0.1, 1.2], [0.9, NaN], [1.1, 2.3], [-0.4, 0.2]];
 * console.log(tableCircuit(rows, { units: 4, input: { type: 'gaussian' } }).scope); // => [0, 1]
 * ```
 */
export function tableCircuit(x: DataMatrix, options: TableCircuitOptions): Circuit {
  checkObject('The options of tableCircuit', options);
  const { regionGraph = 'chow-liu', ...rest } = options;
  const matrix = toMatrix(x);
  checkInputCount(options.input, matrix.columns);
  const graphs = {
    'chow-liu': () => treeRegions(learnTree(matrix, options.input)),
    'random-binary-tree': () => randomBinaryTree(matrix.columns, { seed: options.seed }),
    'linear-tree': () => linearTree(matrix.columns),
    'fully-factorized': () => fullyFactorized(matrix.columns),
  };
  return regionCircuit(graphs[checkChoice('regionGraph', regionGraph, REGION_GRAPHS)](), rest);
}

function learnTree({ data, rows, columns }: Matrix, input: Inputs): number[] {
  const specs: readonly { type?: string; categories?: number }[] = Array.isArray(input)
    ? input
    : new Array(columns).fill(input);
  const categories = specs.map((spec) => spec?.categories);
  if (specs.every((spec) => spec?.type === 'gaussian')) {
    return chowLiuTree({ data, rows, columns }, { input: 'gaussian' });
  }
  const binned = Float64Array.from(data);
  categories.forEach(
    (count, variable) => count === undefined && binByQuantile({ data: binned, rows, columns }, variable),
  );
  return chowLiuTree(
    { data: binned, rows, columns },
    { input: 'categorical', categories: categories.map((count) => count ?? BINS) },
  );
}

function binByQuantile({ data, rows, columns }: Matrix & { data: Float64Array }, variable: number): void {
  const column = Float64Array.from({ length: rows }, (_, row) => data[row * columns + variable]);
  const sorted = column.filter((value) => !Number.isNaN(value)).sort();
  const cuts = Array.from({ length: BINS - 1 }, (_, n) => sorted[Math.floor(((n + 1) * sorted.length) / BINS)]);
  column.forEach((value, row) => {
    if (!Number.isNaN(value)) data[row * columns + variable] = cuts.filter((cut) => cut < value).length;
  });
}
