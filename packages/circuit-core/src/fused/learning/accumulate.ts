import { CircuitError } from '../../errors.js';
import type { Evaluator } from '../evaluator.js';
import type { Tallies } from '../layers/learner.js';
import { checkRows, type Rows, sliceRows } from '../rows.js';
import { hasVanishingFactor } from './vanishing.js';

/** Kernels add up in float32, so their sums are handed over before they hold more rows than this. */
const ROWS_PER_SUM = 16_384;

export interface Batch {
  x: Rows;
  cotangent: number | Float64Array;
}

export interface AccumulateOptions {
  quantity: 'counts' | 'gradient';
  /** Gets parts of that quantity for the tensors that kernels train, to be added up. The values are lent. */
  receive(id: string, values: Float32Array): void;
  /** Lets the sums stay with the kernels if they are the whole story, so that an update can use them in place. */
  mayStay?: boolean;
  observedOnly?: boolean;
}

export interface Accumulated {
  /** What the kernels do not train, and what rows in the log domain added to any layer. */
  tallies: Tallies;
  /** The sum of the first batch's outputs. */
  sumOfLogs: number;
  stayed: boolean;
}

/** Takes batches forward and backward, and gathers what they leave for the parameters. */
export function accumulateSums(
  evaluator: Evaluator,
  batches: readonly Batch[],
  options: AccumulateOptions,
): Accumulated {
  const { quantity, receive, mayStay = false, observedOnly = false } = options;
  const { outputSize, simd: { bank } = {} } = evaluator;
  const result: Accumulated = {
    tallies: new Map(),
    sumOfLogs: 0,
    stayed: mayStay && batches[0].x.rows <= ROWS_PER_SUM,
  };
  const inLogDomain = quantity === 'gradient' && hasVanishingFactor(evaluator.host);
  const learning = { tallies: result.tallies, observedOnly };

  function handOver(): void {
    bank?.drain(result.tallies, observedOnly);
    result.stayed &&=
      bank !== undefined && ![...bank.trained.values()].some(({ position }) => result.tallies.has(position));
    if (result.stayed || !bank) return;
    bank.run([quantity, 'export'], { missingWeight: observedOnly ? 0 : 1 });
    for (const id of bank.trained.keys()) receive(id, bank.exchange(id));
  }

  try {
    bank?.refresh();
    for (const { x, cotangent } of batches) {
      checkRows(x, evaluator.circuit);
      for (let firstRow = 0; firstRow < x.rows; firstRow += ROWS_PER_SUM) {
        if (firstRow > 0) handOver();
        const logs = evaluator.sweep(sliceRows(x, firstRow, Math.min(x.rows, firstRow + ROWS_PER_SUM)), {
          purpose: 'learn',
          cotangent: typeof cotangent === 'number' ? cotangent : cotangent.subarray(firstRow * outputSize),
          learning,
          inLogDomain,
          firstRow,
        });
        if (x === batches[0].x) for (let i = 0; i < logs.length; i++) result.sumOfLogs += logs[i];
      }
    }
    handOver();
  } catch (error) {
    bank?.discardSums();
    throw error;
  }
  return result;
}

export function addInto(target: Float32Array | Float64Array, values: ArrayLike<number>): void {
  for (let i = 0; i < values.length; i++) target[i] += values[i];
}

export function requireRows({ rows }: Rows, method: string): void {
  if (rows === 0) throw new CircuitError(`${method} needs at least one row, but x has none.`);
}
