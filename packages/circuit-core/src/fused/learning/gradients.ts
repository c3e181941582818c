import { CircuitError } from '../../errors.js';
import { backpropagateGraph } from '../../symbolic/evaluate.js';
import type { Evaluator } from '../evaluator.js';
import { emptyRow, type Rows } from '../rows.js';
import { addInto, type Batch, type Accumulated, accumulateSums } from './accumulate.js';

export type Gradients = Map<string, Float32Array>;

/** log f − log Z has the gradient of log f, less that of one empty row with the whole cotangent. */
export function withPartition(evaluator: Evaluator, batch: Batch, total: number): Batch[] {
  return evaluator.normalised ? [batch] : [batch, { x: emptyRow(batch.x.columns), cotangent: -total }];
}

/** The gradients by tensor id; where the sums stayed with the kernels, only of the tensors that they do not train. */
export function accumulateGradients(
  evaluator: Evaluator,
  batches: readonly Batch[],
  mayStay: boolean,
): Accumulated & { gradients: Gradients } {
  const { host } = evaluator;
  const gradients: Gradients = new Map();
  function receive(id: string, values: Float32Array | Float64Array): void {
    if (gradients.has(id)) addInto(gradients.get(id)!, values);
    else gradients.set(id, new Float32Array(values));
  }
  const result = accumulateSums(evaluator, batches, { quantity: 'gradient', receive, mayStay });
  for (const [position, tally] of result.tallies) {
    for (const [graph, cotangent] of host.learner(position).gradients(tally))
      backpropagateGraph(graph, host.readTensor, cotangent, receive);
  }
  return { ...result, gradients };
}

/** The gradient of Σ cotangent · result by every learnable tensor. */
export function gradientsOf(
  evaluator: Evaluator,
  x: Rows,
  given: ArrayLike<number>,
  of: 'forward' | 'logProb',
): Gradients {
  const cotangent = Float64Array.from(given);
  if (cotangent.length !== x.rows * evaluator.outputSize) {
    throw new CircuitError(
      `The result has ${x.rows * evaluator.outputSize} entries, but its cotangent has ${cotangent.length}.`,
    );
  }
  // The kernels take cotangents of at most 1.
  const total = cotangent.reduce((sum, value) => sum + value, 0);
  const size = cotangent.reduce(
    (most, value) => Math.max(most, Math.abs(value)),
    of === 'logProb' ? Math.abs(total) : 0,
  );
  const factor = size === 0 ? 1 : 2 ** Math.ceil(Math.log2(size));
  const batch = { x, cotangent: cotangent.map((value) => value / factor) };
  const { gradients } = accumulateGradients(
    evaluator,
    of === 'logProb' ? withPartition(evaluator, batch, total / factor) : [batch],
    false,
  );

  for (const { id, learnable } of evaluator.circuit.tensors.values()) {
    if (!learnable) continue;
    const gradient = gradients.get(id) ?? new Float32Array(evaluator.host.store.place(id).size);
    if (factor !== 1) for (let i = 0; i < gradient.length; i++) gradient[i] *= factor;
    gradients.set(id, gradient);
  }
  return gradients;
}
